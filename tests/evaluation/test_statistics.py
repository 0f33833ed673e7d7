"""Intervals and significance tests."""

import numpy as np
import pytest
from scipy import stats

from qrl.evaluation.statistics import compare, interval


def test_the_figures_are_those_of_scipys_t_tests():
    rng = np.random.default_rng(0)
    values, baseline = rng.uniform(0.2, 1, 30), rng.uniform(0, 0.8, 30)
    expected, paired = stats.ttest_rel(values, baseline), compare(values, baseline)
    assert [paired["p"], *paired["interval"]] == pytest.approx([expected.pvalue, *expected.confidence_interval()])
    assert (paired["wins"], paired["losses"]) == ((values > baseline).sum(), (values < baseline).sum())
    assert interval(values) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("gains", "p", "bounds"),
    [
        ([0.5], 1, [-1, 1]),
        ([0.5, 0.5], 0.5, [0, 0.5]),
        ([0.5, -0.5], 1, [-1, 1]),
        ([0, 1e-12, 1e-12] * 10, 1, [0, 0]),
        ([0.5] * 5, 1 / 16, [0, 0.5]),
        ([0.5] * 6, 1 / 32, [0.5, 0.5]),
    ],
    ids=["one query", "two wins", "a win and a loss", "all tied", "five wins", "six wins"],
)
def test_few_or_tied_queries_show_no_clear_difference_until_six_differ(gains, p, bounds):
    paired = compare(np.array(gains), np.zeros(len(gains)))
    assert (paired["p"], paired["interval"]) == (pytest.approx(p), bounds)


def test_an_interval_stays_within_the_range_of_the_scores():
    assert interval(np.array([0.5])) == interval(np.array([0.1, 0.9])) == [0, 1]
    assert interval(np.array([-4.0, 5.0])) == [-4, 5]
