"""The baselines that rank: `rm3`, `spelling`, `query_field`, `dense` and `hybrid`."""

import numpy as np
import pytest

from qrl.api import BaselineJob, Corpus, Record, Vectors, digest
from qrl.task.searchers import OpenBackend
from qrl.testing import check_baseline
from qrl_plugins.backends.keywords import KeywordBackend
from qrl_plugins.backends.local import Local
from qrl_plugins.baselines import dense
from qrl_plugins.baselines.dense import Dense, Hybrid
from qrl_plugins.baselines.query_field import QueryField
from qrl_plugins.baselines.rm3 import Rm3
from qrl_plugins.baselines.spelling import SpellingFix

BASELINES = [Rm3, SpellingFix, QueryField, Dense, Hybrid]
TITLES = {
    "1": "leather sofa chesterfield",
    "2": "velvet sofa",
    "3": "chesterfield settee",
    "4": "walnut desk",
    "5": "desk lamp",
    "6": "couch cover",
    "7": "wool carpet",
}
ITEMS = [Record(key, title, date="2020" if key == "2" else "2010") for key, title in TITLES.items()]


class Meanings:
    """An encoder with one dimension for each group of synonyms."""

    groups = (("sofa", "couch", "settee"), ("desk",), ("lamp",), ("rug", "carpet"), ("cover",))

    def texts(self, texts, *_):
        counts = np.array([[sum(word in text for word in group) for group in self.groups] + [0.1] for text in texts])
        counts = counts.reshape(-1, len(self.groups) + 1)
        return Vectors.quantise(counts / np.linalg.norm(counts, axis=1, keepdims=True))

    def documents(self, records, total):
        return self.texts(record.text for record in records)


def found(baseline, query, train=(), items=ITEMS, backend=None, **options):
    """The ids for one query. `train` has pairs of a query's text and the ids that it wants."""
    corpus = Corpus(lambda: items, lambda: digest([repr(items)]))
    search = OpenBackend(backend or Local(mode="bm25", **options), corpus)
    records = [Record(f"t{n}", text) for n, (text, _) in enumerate(train)]
    judgments = {record.id: dict.fromkeys(ids, 1.0) for record, (_, ids) in zip(records, train, strict=True)}
    query = Record("q", query) if isinstance(query, str) else query
    results = baseline().retrieve(BaselineJob([query], records, judgments, corpus, search, Meanings()))
    return results and results[0].ids


def test_rm3_adds_the_words_of_the_first_results():
    assert found(Rm3, "leather") == ["1", "3", "2"]


def test_spelling_searches_for_the_corrected_query():
    assert found(SpellingFix, "walnutt") == ["4"]


def test_the_query_field_finds_what_similar_searchers_wanted():
    train = [(f"{colour} rug", ["7"]) for colour in ("red", "blue", "green", "grey", "pink")]
    assert found(QueryField, "large rug", train) == ["7"]


def test_the_query_field_is_not_tuned_on_a_query_s_own_judgments():
    """Only a query itself, or its repeat, could show that its word leads to an item."""
    train = [(word, [str(n)]) for n, word in enumerate(["alpha", "beta", "gamma", "delta", "omega"], start=1)] * 2
    assert found(QueryField, "alpha lamp", train) == ["5"]


def test_dense_ranks_by_meaning_however_the_items_are_divided(monkeypatch):
    assert found(Dense, "couch", k=4) == ["1", "2", "3", "6"]
    monkeypatch.setattr(dense, "BLOCK", 2)
    assert found(Dense, "couch", k=4) == ["1", "2", "3", "6"]


def test_the_hybrid_follows_whichever_ranking_served_the_training_queries():
    assert found(Hybrid, "couch", [("a couch", ["1", "2", "3"])], k=3) == ["1", "2", "3"]
    assert found(Hybrid, "couch", [("a couch", ["6"])], k=1) == ["6"]


@pytest.mark.parametrize("baseline", BASELINES)
def test_they_keep_a_baseline_s_contract(baseline):
    check_baseline(baseline(), Local(mode="bm25"), Meanings())


@pytest.mark.parametrize("baseline", BASELINES)
def test_k_dates_and_exclusions_are_honoured(baseline):
    train = [(f"{colour} sofa", ["1", "2", "3"]) for colour in ("red", "blue", "green", "grey", "pink")]
    assert len(found(baseline, "sofa", train, k=1)) == 1
    assert {"1", "2"} <= set(found(baseline, "sofa", train))
    dated = Record("q", "sofa", date="2015")
    assert "2" not in found(baseline, dated, train) and "2" in found(baseline, dated, train, dates=False)
    remaining = found(baseline, Record("q", "sofa", excluded=("1",)), train, k=1)
    assert len(remaining) == 1 and remaining != ["1"]


@pytest.mark.parametrize("baseline", BASELINES)
def test_a_backend_that_does_not_rank_gets_none(baseline):
    assert found(baseline, "sofa", [("couch", ["1"])], backend=KeywordBackend()) is None


@pytest.mark.parametrize(("baseline", "hits"), list(zip(BASELINES, [0, 0, None, 7, 7], strict=True)))
def test_a_query_without_words_and_no_training_queries(baseline, hits):
    ids = found(baseline, "?")
    assert (None if ids is None else len(ids)) == hits
