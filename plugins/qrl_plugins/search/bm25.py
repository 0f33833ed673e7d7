"""BM25 over bags of words, in memory."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from qrl.api import Strings, positions_in

if TYPE_CHECKING:
    from scipy import sparse


class Bm25:
    """The BM25 weight of each word in each bag, with k1 = 1.2 and b = 0.75."""

    def __init__(self, words: Sequence[str], weights: "sparse.csc_array") -> None:
        self.words, self.weights = words, weights
        self.columns = positions_in(words)

    @classmethod
    def build(cls, bags: Iterable[Sequence[str]]) -> Self:
        import bm25s
        from scipy import sparse

        columns: dict[str, int] = {}
        numbered = [[columns.setdefault(word, len(columns)) for word in bag] for bag in bags]
        shape = len(numbered), len(columns)
        if not columns:
            return cls([], sparse.csc_array(shape, dtype=np.float32))
        model = bm25s.BM25(k1=1.2, b=0.75)
        model.index((numbered, columns), create_empty_token=False, show_progress=False)
        parts = tuple(model.scores[part] for part in ("data", "indices", "indptr"))
        return cls(list(columns), sparse.csc_array(parts, shape=shape))

    @classmethod
    def from_state(cls, state: Mapping[str, Any], name: str) -> Self:
        return cls(state[f"{name}/words"], state[f"{name}/weights"])

    def state(self, name: str) -> dict[str, Any]:
        return {f"{name}/words": Strings.of(self.words), f"{name}/weights": self.weights}

    def postings(self, word: str) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the bags that have `word`, in ascending order, and its weight in each."""
        column, starts = self.columns.get(word), self.weights.indptr
        span = slice(0) if column is None else slice(starts[column], starts[column + 1])
        return self.weights.indices[span], self.weights.data[span]

    def scores(self, words: Iterable[str]) -> np.ndarray:
        """A score for every bag, which is 0 where it has none of `words`."""
        scores = np.zeros(self.weights.shape[0], np.float32)
        for rows, weights in map(self.postings, words):
            scores[rows] += weights
        return scores


def ranking(scores: np.ndarray, depth: int | None = None) -> np.ndarray:
    """The rows that have a positive score, best first. Equal scores keep the order of their rows."""
    rows = np.flatnonzero(scores > 0)
    positive = scores if len(rows) == len(scores) else scores[rows]
    if depth is not None and len(rows) > depth:
        kept = np.flatnonzero(positive >= np.partition(positive, -depth)[-depth])
        rows, positive = rows[kept], positive[kept]
    return rows[np.argsort(-positive, kind="stable")[:depth]]
