"""Retrieval metrics and their names."""

import math
import random

import ir_measures
import pytest

from qrl.api import Hits
from qrl.core.metrics import check_metric, measure


def measure_one(names, ranking, grades):
    return {name: values[0] for name, values in measure(names, [Hits(ranking)], [grades]).items()}


def test_metrics_of_a_cut_ranking_and_of_no_hits():
    ndcg = (2 / math.log2(3)) / (2 + 1 / math.log2(3))
    expected = {"precision": 0.1, "recall": 0.5, "f1": 2 / 12, "recall@1": 0, "f1@2": 0.5, "ndcg@10": ndcg}
    values = measure(list(expected), [Hits(["x", "a"], total=10), Hits()], [{"a": 2, "b": 1}, {"a": 1}])
    assert {name: list(row) for name, row in values.items()} == {
        name: pytest.approx([value, 0]) for name, value in expected.items()
    }


def test_the_names_of_ir_measures_work_in_lower_case():
    expected = {
        "map@10": (1 / 2 + 2 / 4) / 3,
        "ap@10": (1 / 2 + 2 / 4) / 3,
        "map@2": 1 / 2 / 3,
        "success@1": 0,
        "success@5": 1,
        "judged@10": 3 / 4,
        "p@4": 1 / 2,
        "precision@4": 1 / 2,
        "mrr": 1 / 2,
        "rprec": 1 / 3,
        "recall": 2 / 3,
    }
    grades = {"a": 1, "b": 3, "c": 1, "irrelevant": 0}
    names = [check_metric(name) for name in expected]
    assert measure_one(names, ["irrelevant", "a", "unjudged", "b"], grades) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("ndgc@10", "did you mean 'ndcg'"),
        ("nDCG@10", "did you mean 'ndcg'"),
        ("success", "as in success@10"),
        ("bpref@10", "takes no rank"),
        ("recall@0", "from 1 up"),
        ("recall@ten", "from 1 up"),
        ("err@10", "unknown metric"),
    ],
)
def test_a_wrong_name_is_refused_with_advice(name, advice):
    with pytest.raises(ValueError, match=advice):
        check_metric(name)


def test_a_fractional_grade_is_a_gain_and_is_relevant():
    ideal = 1 + 0.01 / math.log2(3)
    expected = {"ndcg@10": 0.01 / ideal, "recall": 0.5, "recall@10": 0.5, "mrr@10": 1, "precision@1": 1}
    assert measure_one(list(expected), ["pump"], {"tire": 1, "pump": 0.01}) == pytest.approx(expected)


@pytest.mark.parametrize("scale", [1, 100], ids=["whole grades", "fractional grades"])
def test_ndcg_agrees_with_trec_eval(scale):
    """Scaling every gain leaves nDCG as it is, so trec_eval can check fractional grades by their whole multiples."""
    rng, items = random.Random(0), [f"d{number}" for number in range(30)]
    for _ in range(30):
        whole = {item: rng.choice([0, 1, 2, 10, 100]) for item in rng.sample(items, rng.randint(1, 15))}
        ranking = rng.sample(items, rng.randint(1, 30))
        run = {"q": {item: -float(rank) for rank, item in enumerate(ranking)}}
        expected = {
            str(theirs).lower(): theirs.calc_aggregate({"q": whole}, run)
            for theirs in (ir_measures.nDCG @ 3, ir_measures.nDCG @ 10, ir_measures.nDCG)
        }
        grades = {item: grade / scale for item, grade in whole.items()}
        assert measure_one(list(expected), ranking, grades) == pytest.approx(expected)
