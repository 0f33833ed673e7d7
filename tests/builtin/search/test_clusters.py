import numpy as np
import pytest

from qrl.api import Vectors, load_state, save_state
from qrl_plugins.search import clusters
from qrl_plugins.search.clusters import Clusters


def around(centres, count, rng):
    values = centres[rng.integers(len(centres), size=count)] + rng.normal(0, 0.5, (count, centres.shape[1]))
    return Vectors.quantise(values / np.linalg.norm(values, axis=1, keepdims=True))


@pytest.mark.parametrize(("most_compared", "least_found"), [(10_000, 1), (100, 0.95)])
def test_the_nearest_vectors_are_found_whatever_the_batch(most_compared, least_found, monkeypatch, tmp_path):
    monkeypatch.setattr(clusters, "MOST_COMPARED", most_compared)
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(200, 32))
    items, queries = around(centres, 5000, rng), around(centres, 50, rng)
    save_state(tmp_path / "state.npz", Clusters.build(items).state("items"))
    index = Clusters.from_state(load_state(tmp_path / "state.npz"), "items")
    found, exact = index.nearest(queries, 10), queries.nearest(items, 10)[0]
    assert bool(index.members) == (most_compared < 5000)
    assert np.mean([np.isin(best, rows).mean() for best, (rows, _) in zip(exact, found, strict=True)]) >= least_found
    for number, (rows, similarities) in enumerate(found):
        alone = queries[number : number + 1]
        assert (index.nearest(alone, 10)[0][0] == rows).all()
        assert (alone.dot(items[rows])[0] == similarities).all()


def test_equal_vectors_make_one_cluster(monkeypatch):
    monkeypatch.setattr(clusters, "MOST_COMPARED", 10)
    same = Vectors.quantise(np.ones((400, 4)))
    ((rows, _),) = Clusters.build(same).nearest(same[:1], 5)
    assert len(set(rows)) == 5
