"""What the suggesters that score a corpus's stems have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qrl.api import Candidate, Record
from qrl_plugins.search.bm25 import ranking
from qrl_plugins.search.lexicon import Lexicon


@dataclass(frozen=True)
class Evidence:
    """What a suggester has found out for one input."""

    columns: np.ndarray
    """The lexicon's columns that it has anything to say of, in ascending order."""
    scores: np.ndarray
    numbers: Mapping[str, np.ndarray]
    """Each has a value for each of `columns`. Any other stem counts as 0."""
    overall: Mapping[str, float]
    """Numbers that are the same for all of the input's candidates."""


class Expansions(ABC):
    """An opened suggester that offers its `count` best stems, and annotates every candidate with the same evidence."""

    def __init__(self, lexicon: Lexicon, count: int) -> None:
        self.lexicon, self._count = lexicon, count
        self._batch: list[Evidence] = []

    @abstractmethod
    def gather(self, records: Sequence[Record]) -> Iterable[Evidence]: ...

    def __call__(self, records: Sequence[Record]) -> list[list[Candidate]]:
        self._batch = list(self.gather(records))
        return list(map(self._offer, self._batch))

    def annotate(self, records: Sequence[Record], texts: Sequence[Sequence[str]]) -> list[Mapping[str, np.ndarray]]:
        return list(map(self._annotate, self._batch, texts))

    def _offer(self, evidence: Evidence) -> list[Candidate]:
        best = ranking(evidence.scores * self.lexicon.addable[evidence.columns], self._count)
        scores = evidence.scores[best] / evidence.scores[best].max(initial=1e-9)
        words = map(self.lexicon.spellings.__getitem__, evidence.columns[best].tolist())
        return list(map(Candidate, words, scores.tolist()))

    def _annotate(self, evidence: Evidence, texts: Sequence[str]) -> Mapping[str, np.ndarray]:
        wanted, numbers = self.lexicon.columns_of(texts), {}
        found = evidence.columns.searchsorted(wanted).clip(max=len(evidence.columns) - 1)
        for name, values in evidence.numbers.items():
            numbers[name] = values[found] * (evidence.columns[found] == wanted) if len(values) else np.zeros(len(texts))
        return numbers | {name: np.full(len(texts), value) for name, value in evidence.overall.items()}


class Rows:
    """Some rows of a sparse matrix, reduced to the columns that they use. It costs far less than slicing in SciPy."""

    def __init__(self, matrix: Any, rows: np.ndarray) -> None:
        starts = matrix.indptr[rows]
        sizes = matrix.indptr[rows + 1] - starts
        entries = np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
        self.columns, self._places = np.unique(matrix.indices[entries], return_inverse=True)
        self._rows, self._values, self._count = np.repeat(np.arange(len(rows)), sizes), matrix.data[entries], len(rows)

    def mix(self, shares: np.ndarray, binary: bool = False) -> np.ndarray:
        """The sum of the rows, each times its share. With `binary`, every entry counts as 1."""
        weights = shares[self._rows] if binary else shares[self._rows] * self._values
        return np.bincount(self._places, weights, len(self.columns))

    def scores(self, weights: Mapping[int, float]) -> np.ndarray:
        """The product of each row with a vector that is given by column."""
        vector = np.zeros(len(self.columns))
        for column, weight in weights.items():
            if (place := self.columns.searchsorted(column)) < len(vector) and self.columns[place] == column:
                vector[place] = weight
        return np.bincount(self._rows, vector[self._places] * self._values, self._count)


def softmax(values: np.ndarray) -> np.ndarray:
    powers = np.exp(values - values.max(initial=-np.inf))
    return np.asarray(powers / (powers.sum() or 1))


def share_of_best(values: np.ndarray) -> np.ndarray:
    return np.asarray(values / values.max(initial=1e-9))
