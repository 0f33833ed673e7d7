"""Arithmetic on a few rows of a large sparse matrix, and on the short arrays that come of it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_LARGEST_TABLE = 100_000

SparseLine = tuple[np.ndarray, np.ndarray]
"""A row's columns and their values."""


class Rows:
    """Some rows of a sparse matrix, reduced to the columns that they use. It costs far less than slicing in SciPy."""

    def __init__(self, matrix: Any, rows: np.ndarray) -> None:
        starts = matrix.indptr[rows]
        sizes = matrix.indptr[rows + 1] - starts
        entries = np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        self.columns, self._places = _distinct(matrix.indices[entries])
        self._rows, self._values, self._count = np.repeat(np.arange(len(rows)), sizes), matrix.data[entries], len(rows)

    def mix(self, shares: np.ndarray, binary: bool = False) -> np.ndarray:
        """The sum of the rows, each times its share. With `binary`, every entry counts as 1."""
        weights = shares[self._rows] if binary else shares[self._rows] * self._values
        return np.bincount(self._places, weights, len(self.columns))

    def scores(self, weights: Mapping[int, float], binary: bool = False) -> np.ndarray:
        """The product of each row with a vector that is given by column."""
        vector = np.zeros(len(self.columns))
        for column, weight in weights.items():
            if (place := self.columns.searchsorted(column)) < len(vector) and self.columns[place] == column:
                vector[place] = weight
        return np.bincount(self._rows, vector[self._places] * (1 if binary else self._values), self._count)

    def totals(self, without: np.ndarray, binary: bool = False) -> np.ndarray:
        """The sum of each row, leaving out some columns."""
        counted = ~np.isin(self.columns, without)[self._places]
        return np.bincount(self._rows, counted * (1 if binary else self._values), self._count)

    def table(self, columns: np.ndarray) -> np.ndarray:
        """The rows as a dense array with these columns, which must be in ascending order."""
        table = np.zeros((self._count, len(columns)))
        places = values_at(self.columns, columns, np.arange(1, len(columns) + 1)).astype(int)[self._places]
        wanted = np.flatnonzero(places)
        table[self._rows[wanted], places[wanted] - 1] = self._values[wanted]
        return table


def _distinct(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same as `np.unique` with its inverse, in under half the time if a table of all the columns is small."""
    ordered, is_first = np.sort(columns), np.ones(len(columns), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    distinct = ordered[is_first]
    if not len(distinct) or distinct[-1] > _LARGEST_TABLE:
        return distinct, distinct.searchsorted(columns)
    places = np.empty(distinct[-1] + 1, np.intp)
    places[distinct] = np.arange(len(distinct))
    return distinct, places[columns]


def by_row(lines: Sequence[SparseLine], width: int) -> Any:
    """The CSR matrix that has these lines."""
    from scipy import sparse

    columns, values = map(np.concatenate, zip((np.zeros(0, np.int32), np.zeros(0)), *lines, strict=True))
    starts = np.cumsum([0, *(len(line[0]) for line in lines)])
    return sparse.csr_array((values.astype(np.float32), columns, starts), shape=(len(lines), width))


def values_at(wanted: np.ndarray, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The value of each wanted key, or 0 for one that is not among `keys`, which are in ascending order."""
    if not len(keys):
        return np.zeros(len(wanted))
    found = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return np.asarray(values[found] * (keys[found] == wanted))


def unit(values: np.ndarray) -> np.ndarray:
    return np.asarray(values / (np.linalg.norm(values) or 1))


def softmax(values: np.ndarray) -> np.ndarray:
    powers = np.exp(values - values.max(initial=-np.inf))
    return np.asarray(powers / (powers.sum() or 1))


def share_of_best(values: np.ndarray) -> np.ndarray:
    return np.asarray(values / max(values.max(initial=0), 1e-9))
