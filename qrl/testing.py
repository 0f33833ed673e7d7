"""Contract tests for plugin authors. Each `check_…` raises AssertionError, naming the promise that is broken."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from qrl.core.jobs import RewardContext
from qrl.core.types import (
    Corpus,
    FormatError,
    Hits,
    Judgments,
    Record,
    Request,
    Rewrite,
    Sample,
    Score,
    Search,
    SideName,
    Suggest,
    Unscorable,
)
from qrl.encoding.encoder import Encoder
from qrl.hooks.backend import Backend
from qrl.hooks.base import Plugin
from qrl.hooks.baseline import Baseline, BaselineJob
from qrl.hooks.dataset import Dataset
from qrl.hooks.generator import Generator
from qrl.hooks.language import Language
from qrl.hooks.policy import DEFAULT_SUGGESTIONS
from qrl.hooks.registry import Registry
from qrl.hooks.reward import Reward
from qrl.hooks.suggester import Annotating, FitJob, Suggester, SuggesterContext
from qrl.io.hashing import digest
from qrl.task.searchers import OpenBackend

ITEMS = [
    Record(key, title, {"title": title, "text": text})
    for key, title, text in (("1", "oak desk", "for writing"), ("2", "pine desk", "small"), ("3", "lamp", "of brass"))
]
QUERIES = [Record(key, text, {"query": text}, answers=(text,)) for key, text in (("a", "desk"), ("b", "lamp"))]
JUDGMENTS = {"a": {"1": 2, "2": 1}, "b": {"3": 1}}
ODD_TEXTS = ("", " \n", "((", '"', "a AND", "{text} {0} %s", "<answer>", "é中\x00", "', 1); --", "x " * 5000)


def _corpus(records: Sequence[Record]) -> Corpus:
    words = {record.id: tuple(record.text.split()) for record in records}
    return Corpus(lambda: records, lambda: digest(map(repr, records)), words)


CORPUS = _corpus(ITEMS)

# Plugins that learn need more data. Each query here shares words and relevant items with some of the others.
_TITLES = [f"{material} {kind}" for kind in ("desk", "lamp", "sofa") for material in ("oak", "pine", "brass", "steel")]
_SHOP = [Record(str(n), title, {"title": title, "text": f"a plain {title}"}) for n, title in enumerate(_TITLES)]
_SEARCHES = [
    Record(f"q{n}", text, {"query": text})
    for n, text in enumerate(("desk", "oak desk", "writing desk", "lamp", "brass lamp", "reading lamp", "big sofa"))
]
_WANTED = {query.id: {item.id: 1 for item in _SHOP if query.text.split()[-1] in item.text} for query in _SEARCHES}
_ODD_QUERIES = [Record(f"odd{n}", text, {"query": text}) for n, text in enumerate(("the", "?", "é中", "unheard"))]


def installed(kind: str, name: str, /, **options: Any) -> Any:
    """Return an installed plugin with the given options, as a recipe would find it."""
    registry = Registry()
    assert name in registry.plugins[kind], f"no {kind} '{name}' is installed. Failed to load: {registry.broken}"
    return registry.plugins[kind][name](**options)


def grade(reward: Reward, hits: Sequence[str], relevant: Sequence[str], rewrite: Rewrite = "desk") -> float | None:
    """Return a query-side reward's value for one search of `ITEMS`, or None if it is unscorable."""
    sample = Sample(
        QUERIES[0], rewrite, Hits(hits), dict.fromkeys(relevant, 1), lambda: {item.id: item for item in ITEMS}
    )
    return _value(reward.prepare(_stage("query"))([sample])[0])


def check_reward(reward: Reward) -> None:
    """Check that a reward gives each sample a finite value that depends on that sample alone."""
    _check_options(reward)
    language = _language(reward.languages[0]) if reward.languages else _AnyLanguage()
    for side in reward.sides:
        stage = _stage(side)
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
        values = list(map(_value, graded(samples)))
        assert len(values) == len(samples), f"it gave {len(values)} values for {len(samples)} samples"
        assert all(value is None or math.isfinite(value) for value in values), "every value must be finite"
        alone = [_value(graded([sample])[0]) for sample in reversed(samples)]
        assert values == alone[::-1], "a sample's value must not depend on its batch, or on earlier calls"


def check_backend(backend: Backend, corpus: Corpus = CORPUS, findable: str = "desk") -> None:
    """Check that a backend answers any query with hits. `findable` is a word that it should find a record for."""
    _check_options(backend)
    search = backend.open(corpus)
    assert list(search([])) == [], "no requests must give no results"
    for language in map(_language, backend.languages):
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
    """Check that a generator shows the input, parses what it writes, and survives any completion."""
    _check_options(generator)
    for record in QUERIES:
        assert record.text in generator.render(record, "query").messages()[-1]["content"], (
            "the prompt must show the input"
        )
        for rewrite in (generator.original(record), _rewrite(record.text, _language(generator.language))):
            assert generator.parse(generator.write(rewrite)) == rewrite, (
                f"parse must read what write wrote: {rewrite!r}"
            )
    for text in ODD_TEXTS:
        parsed = generator.parse(text)
        assert isinstance(parsed, str | tuple | FormatError), (
            f"parse gave {parsed!r}, which is no rewrite or FormatError"
        )


def check_dataset(dataset: Dataset) -> None:
    """Check that a dataset's ids are distinct, its splits are disjoint, and it reads the same twice."""
    _check_options(dataset)
    queries, items = dataset.queries(), list(dataset.items())
    for records in (queries.train, queries.eval, items):
        assert all(isinstance(record.id, str) for record in records), "ids must be strings"
        assert len({record.id for record in records}) == len(records), "ids must be distinct"
    assert not {q.id for q in queries.train} & {q.id for q in queries.eval}, "the splits must not overlap"
    assert all(min(grades.values(), default=1) > 0 for grades in queries.judgments.values()), "grades must be positive"
    assert (dataset.queries(), list(dataset.items())) == (queries, items), "reading again must give the same"


def check_suggester(
    suggester: Suggester, backend: Backend | None = None, encoder: Encoder | None = None, language: str | None = None
) -> None:
    """Check that an input's candidates and annotations depend neither on its batch nor on its own judgments.

    The default `backend` finds the records that share a word with the query, and `language` defaults to the first
    that the suggester names. The default `encoder` is downloaded only if the suggester uses it.
    """
    _check_options(suggester)
    backend, encoder = backend or _SharedWords(), encoder or Encoder(caches=False)
    language = language or (suggester.languages or backend.languages)[0]
    for side in suggester.sides:
        job = FitJob(side, language, _corpus(_SHOP), _SEARCHES, _WANTED, encoder, Path())
        inputs = [*(_SEARCHES if side == "query" else _SHOP), *_ODD_QUERIES]
        with _fitted(suggester, job, backend) as asker:
            together = asker.ask(inputs)
        with _fitted(suggester, job, backend) as asker:
            for record, expected in reversed(list(zip(inputs, together, strict=True))):
                assert _alike(asker.ask([record])[0], expected), (
                    f"the answer for '{record.text}' must not depend on its batch, on earlier calls or on chance"
                )
        for record, expected in zip(inputs[:3], together, strict=False):
            with _fitted(suggester, replace(job, judgments=_rejudged(side, record.id)), backend) as asker:
                assert _alike(asker.ask([record])[0], expected), (
                    f"the answer for '{record.text}' must not depend on its own judgments"
                )


def check_baseline(baseline: Baseline, backend: Backend | None = None, encoder: Encoder | None = None) -> None:
    """Check that a baseline gives each query hits of its own. The defaults are those of `check_suggester`."""
    _check_options(baseline)
    corpus, encoder = _corpus(_SHOP), encoder or Encoder(caches=False)
    queries = [Record(f"e{n}", text, {"query": text}) for n, text in enumerate(("pine desk", "sofa"))] + _ODD_QUERIES

    def retrieve(asked: Sequence[Record], train: Sequence[Record] = _SEARCHES) -> list[list[str]] | None:
        with closing(OpenBackend(backend or _SharedWords(), corpus)) as search:
            judgments = {query.id: _WANTED[query.id] for query in train}
            if (found := baseline.retrieve(BaselineJob(asked, train, judgments, corpus, search, encoder))) is None:
                return None
            assert len(found) == len(asked), f"it gave {len(found)} results for {len(asked)} queries"
            assert all(isinstance(hits, Hits) for hits in found), "each result must be Hits while no service fails"
            return [list(hits.ids) for hits in found if isinstance(hits, Hits)]

    rankings = retrieve(queries)
    assert rankings is not None, "it must run when it has a corpus and labelled queries"
    for query, ids in zip(queries, rankings, strict=True):
        assert len(set(ids)) == len(ids) and set(ids) <= corpus.rewrites.keys(), "ids must be distinct ids of items"
        assert retrieve([query]) == [ids], f"the hits for '{query.text}' must not depend on its batch or on chance"
    retrieve(queries, train=[])  # With nothing to tune on it may decline, but it may not raise.


class _SharedWords(Backend):
    """Finds the records whose text shares a word with the rewrite, whatever its language."""

    name = "shared_words"
    languages = ("text",)

    def open(self, corpus: Corpus) -> Search:
        def find(rewrite: Rewrite) -> Hits:
            words = set(re.findall(r"\w+", Language().show(rewrite)))
            return Hits([record.id for record in corpus.read() if words.intersection(record.text.split())])

        return lambda requests: [find(rewrite) for _, rewrite in requests]


class _AnyLanguage(Language):
    """What a reward that names no language is tried with: a tuple of parts."""

    def join(self, parts: Sequence[str]) -> Rewrite:
        return tuple(parts)


_Answer = dict[tuple[object, ...], float]
"""Every number that a suggester gives for one input, by the candidate and the name that it belongs to."""


class _Asker:
    """Puts batches to an opened suggester as the engine does, and checks the form of its answers."""

    def __init__(self) -> None:
        self.suggest: Suggest = lambda records: []
        self.batch: Sequence[Record] = ()

    def ask(self, records: Sequence[Record]) -> list[_Answer]:
        self.batch = records
        offered = [list(candidates) for candidates in self.suggest(records)]
        assert len(offered) == len(records), f"it answered for {len(offered)} of {len(records)} inputs"
        answers: list[_Answer] = [{} for _ in records]
        for answer, candidates in zip(answers, offered, strict=True):
            for rank, (text, score, numbers, required) in enumerate(candidates):
                assert isinstance(text, str) and -1e-6 <= score <= 1 + 1e-6, (
                    "a candidate is a text with a score from 0 to 1"
                )
                answer[rank, text, required] = score
                answer |= {(rank, text, name): value for name, value in numbers.items()}
        if isinstance(self.suggest, Annotating):
            texts = [[*(candidate.text for candidate in candidates), "desk", "unheard"] for candidates in offered]
            for answer, asked, arrays in zip(answers, texts, self.suggest.annotate(records, texts), strict=True):
                for name, values in arrays.items():
                    assert len(values) == len(asked), f"the annotation '{name}' must have a value for each text"
                    answer |= {(name, position): value for position, value in enumerate(values)}
        assert all(math.isfinite(value) for answer in answers for value in answer.values()), "numbers must be finite"
        return answers


@contextmanager
def _fitted(suggester: Suggester, job: FitJob, backend: Backend) -> Iterator[_Asker]:
    """Fit a suggester, then open it after its folder has moved, as the folder of a run may."""
    corpus, asker = job.items if job.side == "query" else _corpus(job.queries), _Asker()
    with TemporaryDirectory() as parent, closing(OpenBackend(backend, corpus)) as search:
        (folder := Path(parent, "fitted")).mkdir()
        suggester.fit(replace(job, folder=folder, built={}))
        context = SuggesterContext(
            side=job.side,
            language=job.language,
            folder=folder.rename(folder.with_name("moved")),
            corpus=corpus,
            search=search,
            encoder=job.encoder,
            count=DEFAULT_SUGGESTIONS,
            earlier=lambda: [{} for _ in asker.batch],
        )
        asker.suggest = suggester.open(context)
        yield asker


def _rejudged(side: SideName, key: str) -> Judgments:
    """The judgments with those of one input inverted, and all others unchanged."""
    return {
        query: {item.id: 1 for item in _SHOP if (item.id in wanted) != (key == (query if side == "query" else item.id))}
        for query, wanted in _WANTED.items()
    }


def _alike(first: _Answer, second: _Answer) -> bool:
    """The tolerance allows for an encoder, whose rounding varies with the size of the batch."""
    return first.keys() == second.keys() and np.allclose([*first.values()], [second[key] for key in first], atol=5e-3)


def _check_options(plugin: Plugin) -> None:
    options = plugin.model_dump(mode="json")
    del options["type"]
    again = type(plugin).model_validate(options)
    assert again.model_dump() == plugin.model_dump(), "its options must survive being saved in a run's recipe"


def _stage(side: SideName) -> RewardContext:
    inputs, others = (QUERIES, ITEMS) if side == "query" else (ITEMS, QUERIES)
    corpus = _corpus(others)
    return RewardContext(side, inputs, _corpus(inputs).rewrites, corpus, OpenBackend(_SharedWords(), corpus), JUDGMENTS)


def _language(name: str) -> Language:
    language = Registry().plugins[Language.kind].get(name, Language)()
    assert isinstance(language, Language)
    return language


def _rewrite(text: str, language: Language) -> Rewrite:
    """The rewrite whose only part is `text`. Plain text is left bare, so that a malformed query stays malformed."""
    joined = language.join([text] if text else [])
    return text if isinstance(joined, str) and not language.weighted else joined


def _value(graded: float | Score | Unscorable) -> float | None:
    return None if isinstance(graded, Unscorable) else graded.value if isinstance(graded, Score) else float(graded)
