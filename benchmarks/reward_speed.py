"""CoGR's two rewards at the paper's scale, against the paper's incremental method on Python sets."""

import argparse
import ctypes
import gc
import re
import time
from collections import Counter, defaultdict
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np

from qrl.api import Dataset, Queries, Record, hookimpl, normalize
from qrl.hooks.registry import Registry
from qrl.recipe.schema import Recipe
from qrl.task.scoring import Scorer
from qrl.task.task import OTHER, Task
from report import case, finish

QUERIES, ITEMS, RELEVANT = 13_500, 39_600, 1000
BATCH = {"query": 512, "item": 256}
EPOCHS = {"query": 10, "item": 5}
GROUP = 8


@lru_cache(1)
def world(scale: int, skew: float):
    """Keywords are drawn from one Zipf law. With more items, there are as many more keywords, and as many relevant."""
    rng, items = np.random.default_rng(0), ITEMS * scale
    vocabulary = [f"kw {n}" for n in range(50_000 * scale)]
    chances = np.cumsum(1 / (np.arange(len(vocabulary)) + 10.0 * scale) ** skew)

    def keywords(count: int) -> tuple[str, ...]:
        return tuple(dict.fromkeys(vocabulary[n] for n in chances.searchsorted(rng.random(count) * chances[-1])))

    records = {"query": [Record(f"q{n}", f"query {n}") for n in range(QUERIES)]}
    records["item"] = [Record(f"i{n}", f"item {n}") for n in range(items)]
    ids = np.array([item.id for item in records["item"]], dtype=object)
    judgments = {
        query.id: dict.fromkeys(ids[rng.choice(items, RELEVANT, replace=False)], 1) for query in records["query"]
    }
    sizes = {"query": 15, "item": 10}
    rewrites = {side: {each.id: keywords(sizes[side]) for each in records[side]} for side in sizes}

    def batch(side: str) -> list[tuple[str, str]]:
        """New samples of the same inputs, as in each epoch of a stage. One keeps about half of its input's keywords."""
        return [
            (
                key,
                ", ".join([word for word in rewrites[side][key] if rng.random() < 0.5] + [*keywords(sizes[side] // 2)]),
            )
            for key in (each.id for each in records[side][: BATCH[side]])
            for _ in range(GROUP)
        ]

    return records, judgments, rewrites, batch


def make_task(records, judgments) -> Task:
    class Made(Dataset):
        name = "made"

        def queries(self):
            return Queries(records["query"], [], judgments)

        def items(self):
            return records["item"]

    registry = Registry(type("Module", (), {"qrl_datasets": hookimpl(lambda self: [Made])})())
    sides = {
        "query": {"generator": "keywords", "reward": "f1"},
        "item": {"generator": "keywords", "reward": "marginal_f1"},
    }
    keys = {"model": "none", "data": "made", "backend": "keywords", "validation": 0, "sides": sides}
    return Task(Recipe.model_validate(keys, context={"registry": registry}))


class Sets:
    """The paper's method: an inverted index of Python sets, with `ret`, `tp` and `rel` counts for each query."""

    def __init__(self, side, records, judgments, rewrites):
        self.side, self.texts = side, {each.id: each.text for listed in records.values() for each in listed}
        self.relevant = {query: set(grades) for query, grades in judgments.items()}
        self.postings = defaultdict(set)
        for key, keywords in rewrites["item" if side == "query" else "query"].items():
            for keyword in (*keywords, self.texts[key]):
                self.postings[keyword].add(key)
        self.ret, self.tp, self.rewrites = Counter(), Counter(), rewrites
        for item, keywords in rewrites["item"].items() if side == "item" else ():
            queries = self.find(item, keywords)
            self.ret.update(queries)
            self.tp.update(query for query in queries if item in self.relevant[query])

    def find(self, key, keywords):
        return set().union(*(self.postings.get(keyword, ()) for keyword in (*keywords, self.texts[key])))

    def __call__(self, pairs):
        rewards, before = [], cache(lambda item: self.find(item, self.rewrites["item"][item]))
        for key, completion in pairs:
            found = self.find(key, {normalize(keyword) for keyword in completion.split(",")})
            if self.side == "query":
                rewards.append(2 * len(found & self.relevant[key]) / (len(found) + len(self.relevant[key])))
                continue
            total = 0.0
            for step, moved in ((1, found - before(key)), (-1, before(key) - found)):
                for query in moved:
                    tp, wanted = self.tp[query], self.relevant[query]
                    size = self.ret[query] + len(wanted)
                    total += 2 * (tp + step * (key in wanted)) / (size + step) - 2 * tp / size
            rewards.append(total)
        return rewards


def timed(work, *arguments):
    """The result, and the CPU seconds that it took."""
    began = time.process_time()
    return work(*arguments), time.process_time() - began


def over_batches(score, batches: list) -> tuple[list, float]:
    """Each batch's rewards, and the mean CPU seconds of a batch."""
    gc.collect()
    rewards, seconds = timed(list, map(score, batches))
    return rewards, seconds / len(batches)


def rewards_of(scorer: Scorer, pairs: list[tuple[str, str]]) -> list[float]:
    return [outcome.value for outcome in scorer.score_completions(pairs)]


def open_scorer(task: Task, side: str, rewrites: dict) -> Scorer:
    """A backend opens on first use. Building its index is part of the set-up, as it is for the peer."""
    task.searcher(OTHER[side], rewrites[OTHER[side]]).open()
    return Scorer(task, side, rewrites)


def set_up(scale: int, skew: float, side: str) -> tuple[Scorer, dict]:
    """Memory is how far the set-up raises the process's peak above the data, as Linux counts it."""
    records, judgments, rewrites, _ = world(scale, skew)
    task = make_task(records, judgments)
    task.require_trainable()
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_bytes()
    scorer, seconds = timed(open_scorer, task, side, rewrites)
    grown = peak_bytes() - before
    return scorer, {
        "setup_seconds": round(seconds, 2),
        "setup_gb": round(grown / 1e9, 2),
        "data_gb": round(before / 1e9, 2),
    }


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--skew", type=float, default=1.0, help="the exponent of the keywords' Zipf law")
    parser.add_argument("--scale", type=int, help="also time the set-up and a batch with this many times the items")
    options = parser.parse_args()
    records, judgments, rewrites, batch = world(1, options.skew)
    cases, larger = [], {}
    for side in BATCH:
        scorer, cost = set_up(1, options.skew, side)
        batches = [batch(side) for _ in range(EPOCHS[side])]
        rewards, ours = over_batches(partial(rewards_of, scorer), batches)
        # The two are never in memory together, since the garbage collector would charge each for walking the other.
        del scorer
        peer = Sets(side, records, judgments, rewrites)
        expected, theirs = over_batches(peer, batches)
        np.testing.assert_allclose(rewards, expected, atol=1e-9)
        hits = np.mean([len(peer.find(key, rewrites[side][key])) for key, _ in batches[-1][::GROUP]])
        cases.append(case(side, ours, theirs, mean_hits=round(hits), **cost))
        del peer
    del records, judgments, rewrites, batch
    for side in BATCH if options.scale else ():
        scorer, larger[side] = set_up(options.scale, options.skew, side)
        batches = [world(options.scale, options.skew)[3](side) for _ in range(EPOCHS[side])]
        larger[side]["batch_seconds"] = round(over_batches(partial(rewards_of, scorer), batches)[1], 3)
        del scorer
    finish(cases, options.json, larger=larger)


if __name__ == "__main__":
    main()
