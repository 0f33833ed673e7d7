"""BM25 in memory."""

from collections.abc import Sequence

import numpy as np


class Bm25:
    def __init__(self, bags: Sequence[list[str]]) -> None:
        import bm25s

        self._size = len(bags)
        self._model = bm25s.BM25(k1=1.2, b=0.75) if any(bags) else None
        if self._model:
            self._model.index(list(bags), show_progress=False)

    def scores(self, words: list[str]) -> np.ndarray:
        """A score for every bag, which is 0 where it has none of `words`."""
        return np.asarray(self._model.get_scores(words)) if self._model and words else np.zeros(self._size)


def ranking(scores: np.ndarray) -> np.ndarray:
    """The rows that have a score, best first."""
    rows = np.flatnonzero(scores)
    return rows[np.argsort(-scores[rows], kind="stable")]
