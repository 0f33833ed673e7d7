"""Seeded property tests of the selector's arithmetic."""

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import logsumexp

from qrl_plugins.policies.selector.decoding import decode
from qrl_plugins.policies.selector.layers import Batch
from qrl_plugins.policies.selector.network import TORCH, Network
from qrl_plugins.policies.selector.sheets import Sheet
from qrl_plugins.search.term_fitting import RIDGE, _minimise, fit_weights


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


@pytest.mark.parametrize("seed", range(20))
def test_newtons_method_finds_scipys_minimum(seed):
    rng = np.random.default_rng(seed)
    rows, offsets = rng.uniform(1, 6, (80, 20)) * (rng.random((80, 20)) < 0.2), rng.uniform(0, 5, 80)
    target, start = rng.dirichlet(np.full(80, 0.1)) @ rows - 0.01, 1.25 * (np.arange(20) < rng.integers(5))

    def loss(weights):
        return logsumexp(rows @ weights + offsets) - target @ weights + RIDGE * np.square(weights - start).sum() / 2

    found = _minimise(rows, offsets, target, start)
    assert found.min() >= 0 and loss(found) < minimize(loss, start, bounds=[(0, None)] * 20).fun + 0.005


@pytest.mark.parametrize("seed", range(10))
def test_a_model_scores_each_sheet_as_its_network_did_in_a_batch(seed):
    rng, columns = np.random.default_rng(seed), ("first", "first/size", "second:kind")
    sheets = [
        Sheet([""] * size, columns, rng.random((size, 3)), rng.random(size) < 0.5, np.zeros(size, bool))
        for size in rng.permutation([0, 0, 1, 5, 12])
    ]
    network = Network.standardising(sheets, width=8)
    with torch.no_grad():
        for weights in network.parameters():
            weights.copy_(torch.from_numpy(rng.normal(scale=0.5, size=weights.shape)))
        trained = network.scores(Batch.of(sheets, columns, True, TORCH)).numpy()
    model = network.frozen()
    alone = np.concatenate([model.scores([sheet], True)[0] for sheet in sheets])
    assert alone == pytest.approx(trained, abs=1e-4)
    assert np.concatenate(model.scores(sheets, True)) == pytest.approx(alone, abs=1e-12)
