"""Seeded property tests of the selector's arithmetic."""

import numpy as np
import pytest

from qrl_plugins.policies.selector.decoding import decode
from qrl_plugins.policies.selector.sheets import Sheet
from qrl_plugins.search.term_fitting import fit_weights


@pytest.mark.parametrize("seed", range(20))
def test_weighted_terms_keep_the_rules_that_make_them_readable(seed):
    rng = np.random.default_rng(seed)
    trusted = np.arange(40) < rng.integers(1, 8)
    required, limit = trusted & (rng.random(40) < 0.5), rng.integers(8, 40)
    sheet = Sheet([""] * 40, (), np.zeros((40, 0)), trusted, required)
    scores = rng.normal(size=(16, 40)) + np.where(trusted, rng.normal(scale=5), 0)
    weights, unlimited = decode(scores, sheet, True, limit), decode(scores, sheet, True, 40)
    assert (np.count_nonzero(weights, axis=1) <= limit).all()
    assert (weights[:, trusted].max(axis=1) == 1).all() and weights[:, ~trusted].max() <= 0.8
    assert (weights[:, required] >= 0.2).all() and weights[weights > 0].min() >= 0.1
    for kept, all_of_them in zip(weights[:, ~required], unlimited[:, ~required], strict=True):
        assert all_of_them[kept == 0].max(initial=0) <= kept[kept > 0].min()


@pytest.mark.parametrize("seed", range(10))
def test_fitting_prefers_the_word_that_only_the_wanted_items_have(seed):
    table = np.random.default_rng(seed).uniform(1, 3, (50, 4))
    wanted = np.arange(50) < 5
    # The words are: one that was typed, one of the wanted items, one of the others, and one that is common elsewhere.
    table *= np.stack([np.ones(50), wanted, ~wanted, wanted], axis=1)
    typed, rare, misleading, common = fit_weights(table, wanted / 5, np.eye(4)[0], np.array([50, 5, 45, 50_000]))
    assert typed > 0 and rare > 2 * common and misleading == 0
