"""Scoring a selector's samples of weighted terms, against bm25s and tantivy called directly on the same samples."""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from functools import cache
from math import log
from pathlib import Path

import numpy as np

from qrl.api import Group, Record, Request
from qrl.hooks.registry import Registry
from qrl.recipe.schema import Recipe
from qrl.task.scoring import Scorer
from qrl.task.task import Task
from qrl_plugins.search.boolean.fields import indexed_values
from qrl_plugins.search.boolean.schema import STEMS, WORDS
from qrl_plugins.search.words import content_words
from report import case, finish
from select_peers import DirectBm25s, DirectTantivy

GROUPS, SAMPLES, PARTS, MAX_TERMS = 32, 32, 96, 32
NOISE, LEAST_WEIGHT = 0.6, 0.035
EXPANSION_WEIGHTS = 0.4, 0.002
"""The mean weights of the best and the worst expansion. About a third of the parts then have no weight in a group."""
EPOCHS = 4
"""The inputs come this many times with new samples, after a first epoch that is timed apart."""
ROUNDS = 3
"""The engines take turns at those epochs this many times, and each one's best time counts. None keeps a result."""
PEERS = {"bm25s": DirectBm25s, "tantivy": DirectTantivy}


def open_task(data: dict) -> Task:
    side = {"generator": "terms", "reward": "ndcg", "format_reward": 0, "warm_start": "none"}
    keys = {"model": "none", "data": data, "backend": "local", "validation": 0, "sides": {"query": side}}
    return Task(Recipe.model_validate(keys, context={"registry": Registry()}))


def candidates(task: Task, texts: dict[str, str], count: int) -> Iterator[tuple[Record, list[str], np.ndarray]]:
    """Training queries, each with its words at the weight 1 and the best words of its first hits."""
    words = cache(lambda key: WORDS.analyze(texts[key]))
    frequency = Counter(stem for text in texts.values() for stem in set(STEMS.analyze(text)))
    stem_of = cache(lambda word: STEMS.analyze(word)[0])
    search, queries = task.searcher("item"), task.splits.with_relevant(task.splits.train)
    for row in np.random.default_rng(0).permutation(len(queries))[:count]:
        query = queries[row]
        own = content_words(query.text)[:MAX_TERMS]
        salience, spelling = Counter(), {}
        for key in search([Request(query, " ".join(own))])[0].ids[:10]:
            for word in words(key):
                if word.isalpha() and len(word) > 2 and frequency[stem := stem_of(word)] <= 0.3 * len(texts):
                    salience[stem] += log(len(texts) / frequency[stem]) / len(words(key))
                    spelling.setdefault(stem, word)
        for stem in STEMS.analyze(" ".join(own)):
            del salience[stem]
        added = salience.most_common(PARTS - len(own))
        means = [1.0] * len(own) + np.geomspace(*EXPANSION_WEIGHTS, len(added)).tolist()
        yield query, [*own, *(spelling[stem] for stem, _ in added)], np.array(means)


def sample(means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    weights = means * np.exp(NOISE * rng.standard_normal((SAMPLES, len(means))))
    weights /= weights.max(axis=1, keepdims=True)
    np.put_along_axis(weights, np.argsort(-weights, axis=1)[:, MAX_TERMS:], 0, axis=1)
    return np.where(weights < LEAST_WEIGHT, 0, weights.round(2))


def timed(score, steps: list[list[Group]]) -> tuple[np.ndarray, float]:
    """The rewards, and the CPU seconds of a step."""
    began = time.process_time()
    rewards = [score(groups) for groups in steps]
    return np.concatenate(rewards), (time.process_time() - began) / len(steps)


def race(prefix: str, data: dict, batches: int) -> Iterator[dict]:
    with open_task(data) as task:
        # The peers get the items in qrl's order, which tantivy too follows where scores tie.
        items = sorted(task.items.all, key=lambda item: -int(item.id.rpartition("-")[2]))
        fields = {item.id: indexed_values(item) for item in items}
        texts = {key: "\n".join([*own["title"], *own.get("text", ())]) for key, own in fields.items()}
        inputs, rng = list(candidates(task, texts, batches * GROUPS)), np.random.default_rng(0)
        steps = [
            [Group(query.id, parts, sample(means, rng)) for query, parts, means in inputs[start : start + GROUPS]]
            for _ in range(1 + EPOCHS)
            for start in range(0, len(inputs), GROUPS)
        ]
        scorer = Scorer(task, "query", {})
        engines = {"qrl": lambda groups: scorer.score_groups(groups).rewards}
        first_epoch = timed(engines["qrl"], steps[:batches])[1]
        for name, kind in PEERS.items():
            engines[name] = kind(list(texts), list(texts.values()), task.splits.judgments)
        rounds = [{name: timed(score, steps[batches:]) for name, score in engines.items()} for _ in range(ROUNDS)]
    seconds = {name: min(results[name][1] for results in rounds) for name in engines}
    terms = np.mean([(group.weights > 0).sum(axis=1) for groups in steps for group in groups])
    ours = rounds[0]["qrl"][0]
    for name in PEERS:
        theirs = rounds[0][name][0]
        # bm25s counts a record's words exactly where tantivy rounds them, and it orders ties arbitrarily.
        assert abs(theirs.mean() - ours.mean()) < 0.02 and np.corrcoef(theirs, ours)[0, 1] > 0.95
        yield case(
            f"{prefix}-{name}",
            seconds["qrl"],
            seconds[name],
            first_epoch=round(first_epoch, 4),
            items=len(items),
            terms=round(float(terms), 1),
            ndcg=round(float(ours.mean()), 4),
            mean_difference=round(float(np.abs(theirs - ours).mean()), 5),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    options = parser.parse_args()
    tables = {name: options.data / "homedepot" / f"{name}.csv.gz" for name in ("items", "queries", "judgments")}
    cases = list(race("terms", {"type": "beir", "path": options.data / "nfcorpus"}, batches=4))
    cases += race("homedepot", {"type": "table", **tables, "threshold": 2}, batches=2)
    finish(cases, options.json)


if __name__ == "__main__":
    main()
