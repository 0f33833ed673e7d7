"""The printed evaluation."""

import re

import numpy as np
import pytest

from qrl.display.results import evaluation_notes, system_rows
from qrl.evaluation.statistics import compare


def claims_of(paired, against="bm25"):
    """Whether the verdict, the interval and the p-value each claim a difference, as printed."""
    comparison = {"system": "trained", "against": against, "metric": "f1", "wins": 1, "losses": 0, **paired}
    counts = {"scored": 1, "nothing_relevant": 0, "unscorable": 0}
    *_, sentence = evaluation_notes({"counts": counts, "format_errors": {}, "comparisons": [comparison]})
    low, high = map(float, re.search(r"\[(\S+), (\S+)\]", sentence).groups())
    p_values = re.findall(r"p [=<] ([\d.]+)", sentence)
    return ["not clearly" not in sentence, low > 0 or high < 0, *(float(p) < 0.05 for p in p_values)]


def test_the_verdict_the_interval_and_p_always_agree():
    rng, differences = np.random.default_rng(0), 0
    for _ in range(1500):
        size, scale = rng.choice([1, 2, 3, 6, 8, 20, 200]), rng.choice([1, 0.01, 0.0001])
        gains = rng.normal(rng.choice([-2, 2]) / size**0.5, 1, size).round(rng.choice([0, 6]))
        paired = compare(gains * scale * (rng.random(size) < rng.choice([0.1, 1, 1])), np.zeros(size))
        (low, high), clear = paired["interval"], paired["p"] < 0.05
        assert low <= paired["mean"] <= high and (low > 0 or high < 0) == clear
        assert claims_of(paired) == [clear] * 3
        differences += clear
    assert 200 < differences < 1000


@pytest.mark.parametrize(
    ("interval", "p", "claims"),
    [
        ([0.00004, 0.2], 0.04996, [True, True, True]),
        ([-0.00004, 0.2], 0.05004, [False, False, False]),
        ([0.01, 0.2], 0.06, [True, True]),
        ([-0.01, 0.2], 0.04, [False, False]),
    ],
)
def test_rounding_and_stored_summaries_print_no_contradiction(interval, p, claims):
    assert claims_of({"mean": 0.1, "interval": interval, "p": p}) == claims


@pytest.mark.parametrize(
    ("named", "first"), [({"metric": "mrr"}, "mrr"), ({"rl_gain": {"metric": "mrr"}}, "mrr"), ({}, "f1")]
)
def test_the_table_leads_with_the_primary_metric(named, first):
    values = {"f1": 0.25, "mrr": 0.5}
    columns = {"systems": values, "intervals": {name: [0, 1] for name in values}, "median_hits": 3, "unjudged": 0}
    header, row = system_rows({**named, **{key: {"original": value} for key, value in columns.items()}})
    assert header[1:3] == [f"{first} [95% interval]", *(values.keys() - {first})]
    assert row[1] == f"{values[first]:.3f} [0.000, 1.000]"
