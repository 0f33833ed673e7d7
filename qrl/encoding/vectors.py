"""Vectors with 8-bit components."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

BLOCK = 32_768
"""How many vectors are compared at once, which bounds memory however many there are."""
_CACHED_ROWS = 256
"""So many vectors still fit in a CPU's cache as floats."""


@dataclass(frozen=True)
class Vectors:
    """Row `i` stands for `codes[i] * scales[i]`.

    They take a quarter of the memory of floats. Their products are also sums of small whole numbers, which fp32 adds
    exactly, so a similarity never depends on which other vectors were in its batch.
    """

    codes: np.ndarray
    scales: np.ndarray

    @classmethod
    def quantise(cls, values: np.ndarray) -> Self:
        scales = (np.abs(values).max(axis=1, initial=1e-12) / 127).astype(np.float32)
        return cls(np.rint(values / scales[:, None]).astype(np.int8), scales)

    @classmethod
    def normalised(cls, values: np.ndarray) -> Self:
        """Quantise each row at the length 1."""
        return cls.quantise(values / np.linalg.norm(values, axis=1, keepdims=True).clip(1e-9))

    @classmethod
    def from_state(cls, state: Mapping[str, Any], name: str) -> Self:
        return cls(state[f"{name}/codes"], state[f"{name}/scales"])

    def state(self, name: str) -> dict[str, Any]:
        """Entries for `save_state`."""
        return {f"{name}/codes": self.codes, f"{name}/scales": self.scales}

    def __len__(self) -> int:
        return len(self.scales)

    def __getitem__(self, rows: slice | Sequence[int] | np.ndarray) -> "Vectors":
        return Vectors(self.codes[rows], self.scales[rows])

    def floats(self) -> np.ndarray:
        return np.asarray(self.codes.astype(np.float32) * self.scales[:, None])

    def dot(self, others: "Vectors") -> np.ndarray:
        """The product of each of these with each of `others`. For embeddings, that is their cosine."""
        own, products = self.codes.astype(np.float32), np.empty((len(self), len(others)), np.float32)
        for start in range(0, len(others), _CACHED_ROWS):
            part = slice(start, start + _CACHED_ROWS)
            products[:, part] = (others.codes[part].astype(np.float32) @ own.T).T
        return self._scaled(products, others)

    def scan(self, table: "Vectors") -> np.ndarray:
        """The same as `dot`, for a `table` that is used again and again. It keeps a copy that is quicker to read."""
        return self._scaled(table._multiply(self.codes.astype(np.float32)), table)

    def nearest(self, others: "Vectors", k: int) -> tuple[np.ndarray, np.ndarray]:
        """For each of these, the rows of the `k` most similar of `others`, best first, and their similarities."""
        rows, similarities = np.zeros((len(self), 0), int), np.zeros((len(self), 0), np.float32)
        for start in range(0, len(others), BLOCK):
            products = self.dot(others[start : start + BLOCK])
            best = np.argpartition(-products, min(k, products.shape[1]) - 1, axis=1)[:, :k]
            rows = np.hstack([rows, best + start])
            similarities = np.hstack([similarities, np.take_along_axis(products, best, 1)])
            order = np.lexsort((rows, -similarities))[:, :k]
            rows, similarities = np.take_along_axis(rows, order, 1), np.take_along_axis(similarities, order, 1)
        return rows, similarities

    def _scaled(self, products: np.ndarray, others: "Vectors") -> np.ndarray:
        products *= self.scales[:, None]
        products *= others.scales
        return products

    @cached_property
    def _multiply(self) -> Callable[[np.ndarray], np.ndarray]:
        import torch

        from qrl.encoding.linear import linear

        multiply = linear(torch.from_numpy(self.codes.astype(np.float32)))
        return lambda rows: multiply(torch.from_numpy(rows)).numpy()
