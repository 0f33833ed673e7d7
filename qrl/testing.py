"""Contract tests for plugin authors. Each `check_…` raises AssertionError, naming the promise that is broken."""

import math
from collections.abc import Sequence
from typing import Any

from qrl.core.jobs import RewardContext
from qrl.core.types import Corpus, FormatError, Hits, Record, Request, Rewrite, Sample, Score, SideName, Unscorable
from qrl.hooks.backend import Backend
from qrl.hooks.base import Plugin
from qrl.hooks.dataset import Dataset
from qrl.hooks.generator import Generator
from qrl.hooks.registry import Registry
from qrl.hooks.reward import Reward
from qrl.io.hashing import digest

ITEMS = [
    Record(key, title, {"title": title, "text": text})
    for key, title, text in (("1", "oak desk", "for writing"), ("2", "pine desk", "small"), ("3", "lamp", "of brass"))
]
QUERIES = [Record(key, text, {"query": text}, answers=(text,)) for key, text in (("a", "desk"), ("b", "lamp"))]
JUDGMENTS = {"a": {"1": 2, "2": 1}, "b": {"3": 1}}
ODD_TEXTS = ("", " \n", "((", '"', "a AND", "{text} {0} %s", "<answer>", "é中\x00", "', 1); --", "x " * 5000)


def _corpus(records: Sequence[Record]) -> Corpus:
    keywords = {record.id: tuple(record.text.split()) for record in records}
    return Corpus(lambda: records, lambda: digest(map(repr, records)), keywords)


CORPUS = _corpus(ITEMS)


def installed(kind: str, name: str, /, **options: Any) -> Any:
    """The plugin as a recipe would find it."""
    registry = Registry()
    assert name in registry.plugins[kind], f"no {kind} '{name}' is installed. Failed to load: {registry.broken}"
    return registry.plugins[kind][name](**options)


def grade(reward: Reward, hits: Sequence[str], relevant: Sequence[str], rewrite: Rewrite = "desk") -> float | None:
    """A query-side reward's value for one search of `ITEMS`. None if it is unscorable."""
    sample = Sample(
        QUERIES[0], rewrite, Hits(hits), dict.fromkeys(relevant, 1), lambda: {each.id: each for each in ITEMS}
    )
    return _value(reward.prepare(_stage("query"))([sample])[0])


def check_reward(reward: Reward) -> None:
    _check_options(reward)
    for side in reward.sides:
        stage, language = _stage(side), (reward.languages or ("keywords", "text"))[0]
        others = {record.id: record for record in stage.corpus.read()}
        wanted = JUDGMENTS if side == "query" else {item: {q: 1} for q in JUDGMENTS for item in JUDGMENTS[q]}
        samples = [
            Sample(record, _rewrite(text, language), hits, relevant, others.copy)
            for record in stage.inputs
            for text in ("desk", "")
            for hits in (Hits(), Hits(rejected="refused"), Hits(list(others)), Hits(list(others)[:1], 1000))
            for relevant in (wanted[record.id], {})
        ]
        graded = reward.prepare(stage)
        values = [_value(each) for each in graded(samples)]
        assert len(values) == len(samples), f"it gave {len(values)} values for {len(samples)} samples"
        assert all(each is None or math.isfinite(each) for each in values), "every value must be finite"
        alone = [_value(graded([sample])[0]) for sample in reversed(samples)]
        assert values == alone[::-1], "a sample's value must not depend on its batch, or on earlier calls"


def check_backend(backend: Backend, corpus: Corpus = CORPUS, findable: str = "desk") -> None:
    """`findable` is a word that some record of the corpus, or of the backend's service, has."""
    _check_options(backend)
    search = backend.open(corpus)
    assert list(search([])) == [], "no requests must give no results"
    for language in backend.languages:
        requests = [Request(Record("q", "?"), _rewrite(text, language)) for text in (findable, *ODD_TEXTS, findable)]
        found = list(search(requests))
        assert len(found) == len(requests), f"it gave {len(found)} results for {len(requests)} requests"
        for hits in found:
            assert isinstance(hits, Hits), f"a query's own faults are Hits(rejected=…), but it gave {hits!r}"
            assert all(isinstance(key, str) for key in hits.ids), "ids must be strings"
            assert len(set(hits.ids)) == len(hits.ids) <= hits.total, "ids must be distinct, and no more than the total"
            assert set(hits.members) == set(hits.ids), "members must be the ids"
        first, last = (list(hits.ids) for hits in (found[0], found[-1]) if isinstance(hits, Hits))
        assert first, f"it found nothing for '{findable}'"
        assert first == last, "the same request must give the same hits"


def check_generator(generator: Generator) -> None:
    _check_options(generator)
    for record in QUERIES:
        assert record.text in generator.render(record, "query").messages()[-1]["content"], (
            "the prompt must show the input"
        )
        for rewrite in (generator.original(record), _rewrite(record.text, generator.language)):
            assert generator.parse(generator.write(rewrite)) == rewrite, (
                f"parse must read what write wrote: {rewrite!r}"
            )
    for text in ODD_TEXTS:
        parsed = generator.parse(text)
        assert isinstance(parsed, str | tuple | FormatError), (
            f"parse gave {parsed!r}, which is no rewrite or FormatError"
        )


def check_dataset(dataset: Dataset) -> None:
    _check_options(dataset)
    queries, items = dataset.queries(), list(dataset.items())
    for records in (queries.train, queries.eval, items):
        assert all(isinstance(record.id, str) for record in records), "ids must be strings"
        assert len({record.id for record in records}) == len(records), "ids must be distinct"
    assert not {each.id for each in queries.train} & {each.id for each in queries.eval}, "the splits must not overlap"
    assert all(grade > 0 for each in queries.judgments.values() for grade in each.values()), "grades must be positive"
    assert (dataset.queries(), list(dataset.items())) == (queries, items), "reading again must give the same"


def _check_options(plugin: Plugin) -> None:
    options = plugin.model_dump(mode="json")
    del options["type"]
    again = type(plugin).model_validate(options)
    assert again.model_dump() == plugin.model_dump(), "its options must survive being saved in a run's recipe"


def _stage(side: SideName) -> RewardContext:
    inputs, others = (QUERIES, ITEMS) if side == "query" else (ITEMS, QUERIES)

    def search(requests: Sequence[Request]) -> list[Hits]:
        return [Hits([each.id for each in others if set(each.text.split()) & set(rewrite)]) for _, rewrite in requests]

    return RewardContext(side, inputs, _corpus(inputs).rewrites, _corpus(others), search, JUDGMENTS)


def _rewrite(text: str, language: str) -> Rewrite:
    return tuple(filter(None, [text])) if language == "keywords" else text


def _value(graded: float | Score | Unscorable) -> float | None:
    return None if isinstance(graded, Unscorable) else graded.value if isinstance(graded, Score) else float(graded)
