"""Retrieval metrics."""

import math

import pytest

from qrl.api import Hits
from qrl.evaluation.metrics import measure


def test_metrics_of_a_cut_ranking_and_of_no_hits():
    names = ["precision", "recall", "f1", "recall@1", "ndcg@10"]
    values = measure(names, [Hits(["x", "a"], total=10), Hits()], [{"a": 2, "b": 1}, {"a": 1}])
    ndcg = (2 / math.log2(3)) / (2 + 1 / math.log2(3))
    assert [list(values[name]) for name in names] == [pytest.approx([each, 0]) for each in (0.1, 0.5, 2 / 12, 0, ndcg)]
