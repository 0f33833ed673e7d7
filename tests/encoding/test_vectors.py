"""Vectors of 8-bit components, against the floats that they stand for."""

import numpy as np
import pytest

from qrl.api import Vectors, load_state, save_state
from qrl.encoding import vectors

pytestmark = pytest.mark.parametrize("seed", range(12))


def random_rows(rng, width):
    """Rows of very different lengths, some of them zero or repeated."""
    count = rng.integers(1, 40)
    rows = (
        rng.standard_normal((count, width)) * 10.0 ** rng.integers(-3, 4, (count, 1)) * (rng.random((count, 1)) > 0.1)
    )
    return rows[rng.integers(0, count, count)].astype(np.float32)


@pytest.fixture
def pair(seed):
    rng = np.random.default_rng(seed)
    width = rng.choice([1, 3, 384, 1024])
    return random_rows(rng, width), random_rows(rng, width)


def test_each_component_is_within_half_a_step(pair):
    rows, _ = pair
    assert (abs(Vectors.quantise(rows).floats() - rows) <= abs(rows).max(axis=1, keepdims=True) / 253).all()


def test_products_are_those_of_floats_whatever_the_batch(pair, monkeypatch):
    monkeypatch.setattr(vectors, "_CACHED_ROWS", 7)
    ours, others = map(Vectors.quantise, pair)
    products, lengths = ours.dot(others), np.outer(*(np.linalg.norm(rows, axis=1) for rows in pair))
    assert (abs(products - pair[0] @ pair[1].T) <= 0.02 * lengths).all()
    assert (abs(products - ours.floats().astype(float) @ others.floats().T) <= 1e-5 * lengths).all()
    assert (products == np.vstack([ours[[row]].dot(others) for row in range(len(ours))])).all()
    assert (products == ours.scan(others)).all()


@pytest.mark.parametrize("block", [3, 16_384])
def test_the_nearest_are_those_of_a_full_sort(pair, block, monkeypatch):
    monkeypatch.setattr(vectors, "BLOCK", block)
    ours, others = map(Vectors.quantise, pair)
    products = ours.dot(others)
    for k in (1, 2, 7, 100):
        rows, similarities = ours.nearest(others, k)
        assert similarities.tolist() == (-np.sort(-products, axis=1))[:, :k].tolist()
        assert all(len(set(line)) == len(line) for line in rows)
        assert (ours[-1:].nearest(others, k)[0] == rows[-1:]).all(), "a tie must not depend on the batch"
        assert (similarities == np.take_along_axis(products, rows, 1)).all()
    assert ours.nearest(others[:0], 3)[0].shape == (len(ours), 0)


def test_they_survive_being_saved(pair, tmp_path):
    saved = Vectors.quantise(pair[0])
    save_state(tmp_path / "state.npz", saved.state("rows"))
    assert (Vectors.from_state(load_state(tmp_path / "state.npz"), "rows").floats() == saved.floats()).all()
