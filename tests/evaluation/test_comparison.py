"""Comparing systems: on long rankings, on novel queries and over several seeds."""

import numpy as np
import pytest

from qrl.api import Hits, Record
from qrl.core.metrics import measure
from qrl.display.results import evaluation_notes, system_rows
from qrl.evaluation import novelty
from qrl.evaluation.evaluate import evaluate
from qrl.evaluation.long_rankings import IdTable, until_last_relevant
from qrl.evaluation.retrieval import System
from support import task_of

RIGHT, WRONG = {"8": ("desk",), "9": ("sofa",)}, {"8": ("rug",), "9": ("rug",)}


def evaluation(shop, trained, *overrides):
    """Query 8 is "red desk" and query 9 is "big couch". A right keyword has an F1 of 1, and a wrong one of 0."""
    with task_of(shop, "baselines=[bm25]", *overrides) as task:
        items = task.initial_rewrites("item")
        return evaluate(task, {"start": System(WRONG, items), "trained": System(trained, items)}, System(WRONG, items))


@pytest.mark.parametrize("postings", [50_000, 3])
def test_near_twins_are_found_by_spelling(postings, monkeypatch):
    monkeypatch.setattr(novelty, "POSTINGS", postings)
    subjects = ["pressure washer", "cordless drill", "ceiling fan", "高压清洗机"]
    training = [Record(text, text) for text in subjects + [f"where can I buy {n}" for n in range(100)]]
    twins = ["Pressure  Washers", "drill cordless", "cordles drill", "高压清洗机"]
    novel = ["garden hose", "pressure cooker", "where can I buy tulips", "?"]
    queries = [Record(text, text) for text in twins + novel]
    assert novelty.novel_queries(queries, training) == set(novel)
    assert novelty.novel_queries(queries, []) == {*twins, *novel}


def test_novel_queries_are_scored_apart(shop):
    table = shop.parent / "shop/query.csv"
    table.write_text(table.read_text().replace("red desk", "desk desk").replace("big couch", "davenport"))
    summary = evaluation(shop, WRONG | {"9": ("sofa",)}).summary()
    novel = summary["novel"]
    assert (novel["count"], novel["systems"]["trained"], summary["systems"]["trained"]["f1"]) == (1, 1, 0.5)
    assert (novel["comparisons"][0]["against"], novel["comparisons"][0]["mean"]) == ("start", 1)
    header, *_, trained = system_rows(summary)
    assert trained[header.index("novel")] == "1.000"
    assert any(note.startswith("On novel queries, RL did not clearly help") for note in evaluation_notes(summary))


def test_trained_meets_guided_and_the_strongest_other_baseline(shop):
    summary = evaluation(shop, {"8": ("desk", "work table"), "9": ("sofa",)}).summary()
    assert [paired["against"] for paired in summary["comparisons"]] == ["start", "original", "guided", "bm25"]
    assert summary["rewrite_length"]["trained"] == 1.5


def test_runs_that_differ_in_seed_alone_are_averaged(shop):
    first = evaluation(shop, RIGHT)
    second, third = evaluation(shop, WRONG, "seed=1", "baselines=[]"), evaluation(shop, RIGHT | {"9": ()}, "seed=2")
    summary = first.with_run("second", second).with_run("third", third).summary()
    seeds = summary["seeds"]
    assert seeds["seeds"] == [0, 1, 2] and list(seeds["systems"]) == ["start", "guided", "trained"]
    assert seeds["systems"]["trained"] == {"mean": 0.5, "std": 0.5, "min": 0, "max": 1}
    gains = {paired["against"]: paired["mean"] for paired in seeds["comparisons"]}
    assert gains["start"] == gains["guided"] == pytest.approx(0.5)
    assert gains["bm25"] == pytest.approx(0.5 - summary["systems"]["bm25"]["f1"])
    assert any("3 seeds, 'trained' has a mean f1 of 0.500" in note for note in evaluation_notes(summary))
    assert "seeds" not in first.with_run("same", first).summary()
    assert "seeds" not in first.with_run("longer", evaluation(shop, RIGHT, "seed=1", "train.steps=9")).summary()


@pytest.mark.parametrize(
    "names",
    [["precision", "f1", "ndcg", "ndcg@10", "recall@200", "precision@300", "mrr", "map"], ["setp", "judged@99"]],
)
def test_long_rankings_measure_the_same_once_compacted_and_cut(names):
    rng = np.random.default_rng(0)
    results = [Hits(list(map(str, rng.permutation(900)[:300])), 500) for _ in range(30)]
    grades = [{str(item): 1.5 for item in rng.choice(900, 3)} for _ in results]
    compact = IdTable().compact(results)
    assert [(hits.ids, hits.total) for hits in compact] == [(hits.ids, 500) for hits in results]
    cut = [until_last_relevant(hits, relevant, names) for hits, relevant in zip(compact, grades, strict=True)]
    np.testing.assert_equal(measure(names, cut, grades), measure(names, results, grades))
