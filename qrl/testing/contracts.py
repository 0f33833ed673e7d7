"""The contract of every plugin, and those of backends, generators, datasets and baselines."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from qrl.core.types import (
    Corpus,
    FormatError,
    Hits,
    Record,
    Request,
)
from qrl.encoding.encoder import Encoder
from qrl.hooks.backend import Backend
from qrl.hooks.base import Plugin
from qrl.hooks.baseline import Baseline, BaselineJob
from qrl.hooks.dataset import Dataset
from qrl.hooks.generator import Generator
from qrl.hooks.registry import Registry
from qrl.task.searchers import OpenBackend
from qrl.testing.samples import (
    CORPUS,
    ODD_QUERIES,
    ODD_TEXTS,
    QUERIES,
    SEARCHES,
    SHOP,
    WANTED,
    SharedWords,
    corpus_of,
    language_named,
    rewrite_of,
)


def installed(kind: str, name: str, /, **options: Any) -> Any:
    """Return an installed plugin with the given options, as a recipe would find it."""
    registry = Registry()
    assert name in registry.plugins[kind], f"no {kind} '{name}' is installed. Failed to load: {registry.broken}"
    return registry.plugins[kind][name](**options)


def check_options(plugin: Plugin) -> None:
    """Check that a plugin is the same after it has been saved in a run's recipe and read again."""
    options = plugin.model_dump(mode="json")
    del options["type"]
    again = type(plugin).model_validate(options)
    assert again.model_dump() == plugin.model_dump(), "its options must survive being saved in a run's recipe"


def check_backend(backend: Backend, corpus: Corpus = CORPUS, findable: str = "desk") -> None:
    """Check that a backend answers any query with hits. `findable` is a word that it should find a record for."""
    check_options(backend)
    search = backend.open(corpus)
    assert list(search([])) == [], "no requests must give no results"
    for language in map(language_named, backend.languages):
        requests = [Request(Record("q", "?"), rewrite_of(text, language)) for text in (findable, *ODD_TEXTS, findable)]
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
    check_options(generator)
    for record in QUERIES:
        assert record.text in generator.render(record, "query").messages()[-1]["content"], (
            "the prompt must show the input"
        )
        for rewrite in (generator.original(record), rewrite_of(record.text, language_named(generator.language))):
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
    check_options(dataset)
    queries, items = dataset.queries(), list(dataset.items())
    for records in (queries.train, queries.eval, items):
        assert all(isinstance(record.id, str) for record in records), "ids must be strings"
        assert len({record.id for record in records}) == len(records), "ids must be distinct"
    assert not {q.id for q in queries.train} & {q.id for q in queries.eval}, "the splits must not overlap"
    assert all(min(grades.values(), default=1) > 0 for grades in queries.judgments.values()), "grades must be positive"
    assert (dataset.queries(), list(dataset.items())) == (queries, items), "reading again must give the same"


def check_baseline(baseline: Baseline, backend: Backend | None = None, encoder: Encoder | None = None) -> None:
    """Check that a baseline gives each query hits of its own. The defaults are those of `check_suggester`."""
    check_options(baseline)
    corpus, encoder = corpus_of(SHOP), encoder or Encoder(caches=False)
    queries = [Record(f"e{n}", text, {"query": text}) for n, text in enumerate(("pine desk", "sofa"))] + ODD_QUERIES

    def retrieve(asked: Sequence[Record], train: Sequence[Record] = SEARCHES) -> list[list[str]] | None:
        with closing(OpenBackend(backend or SharedWords(), corpus)) as search:
            judgments = {query.id: WANTED[query.id] for query in train}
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
