"""Finding the nearest of many vectors without comparing them all: an inverted file over k-means clusters."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isqrt
from typing import Any, Self

import numpy as np

from qrl.api import Vectors

MOST_COMPARED = 20_000
"""Up to this many vectors are all compared, so that the result is exact."""
PROBED = 32
"""How many of the nearest clusters are searched."""
SAMPLED_FOR_EACH, ITERATIONS = 32, 6
_BLOCK = 4096

Nearest = tuple[np.ndarray, np.ndarray]
"""The rows of some vectors, and their similarities to a query."""


@dataclass(frozen=True)
class Clusters:
    """Vectors in clusters. As with `Vectors`, a result never depends on the other queries of its batch."""

    vectors: Vectors
    centres: Vectors
    members: list[np.ndarray]
    """The rows of each cluster's vectors."""

    @classmethod
    def build(cls, vectors: Vectors) -> Self:
        count = 2 * isqrt(len(vectors)) if len(vectors) > MOST_COMPARED else 0
        if not count:
            return cls(vectors, vectors[:0], [])
        sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: SAMPLED_FOR_EACH * count]]
        centres = sample[:count]
        for _ in range(ITERATIONS):
            sums = np.array([sample[rows].floats().sum(axis=0) for rows in _assign(sample, centres) if len(rows)])
            centres = Vectors.normalised(sums)
        return cls(vectors, centres, _assign(vectors, centres))

    @classmethod
    def from_state(cls, state: Mapping[str, Any], name: str) -> Self:
        members = np.split(state[f"{name}/members"], state[f"{name}/sizes"].cumsum())[:-1]
        return cls(Vectors.from_state(state, name), Vectors.from_state(state, f"{name}/centres"), members)

    def state(self, name: str) -> dict[str, Any]:
        members = {
            f"{name}/members": np.concatenate([np.zeros(0, int), *self.members]),
            f"{name}/sizes": np.array(list(map(len, self.members)), int),
        }
        return self.vectors.state(name) | self.centres.state(f"{name}/centres") | members

    def nearest(self, queries: Vectors, k: int) -> list[Nearest]:
        """For each query, the rows of up to `k` of the most similar vectors, best first."""
        if not self.members:
            return list(zip(*queries.nearest(self.vectors, k), strict=True))
        probed = queries.nearest(self.centres, PROBED)[0]
        found: list[list[Nearest]] = [[] for _ in probed]
        for rows, probes in zip(self.members, _positions(probed.ravel(), len(self.members)), strict=True):
            if len(asking := probes // probed.shape[1]):
                for query, similarities in zip(asking.tolist(), queries[asking].dot(self.vectors[rows]), strict=True):
                    found[query].append((rows, similarities))
        return [_best(parts, k) for parts in found]


def _assign(vectors: Vectors, centres: Vectors) -> list[np.ndarray]:
    blocks = (vectors[start : start + _BLOCK] for start in range(0, len(vectors), _BLOCK))
    return _positions(np.concatenate([block.dot(centres).argmax(axis=1) for block in blocks]), len(centres))


def _positions(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """For each number below `count`, where it stands in `labels`."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels, minlength=count).cumsum())[:count]


def _best(parts: list[Nearest], k: int) -> Nearest:
    rows, similarities = map(np.concatenate, zip(*parts, strict=True))
    best = np.argpartition(-similarities, k)[:k] if len(rows) > k else np.arange(len(rows))
    best = best[np.lexsort((rows[best], -similarities[best]))]
    return rows[best], similarities[best]
