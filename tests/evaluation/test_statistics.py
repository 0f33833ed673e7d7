"""Intervals and significance tests."""

import numpy as np
import pytest
from scipy import stats

from qrl.evaluation.statistics import compare


def test_the_paired_test_agrees_with_scipy():
    gains = np.random.default_rng(0).normal(0.4, 1, 12)
    exact = stats.permutation_test((gains,), np.mean, permutation_type="samples").pvalue
    paired = compare(gains, np.zeros(12))
    assert (paired["p"], paired["wins"] + paired["losses"]) == (pytest.approx(exact, abs=0.01), 12)
