"""What suggesters know of each item: its words and its embedding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from qrl.api import FitJob, Vectors
from qrl_plugins.search.keywords.index import known_rows
from qrl_plugins.search.lexicon import Lexicon, analysed_items, item_embeddings
from qrl_plugins.search.sparse_rows import Rows, share_of_best


@dataclass(frozen=True)
class ItemTable:
    """An item's *row* is its position in `ids`, `weights` and `embeddings`."""

    ids: Sequence[str]
    lexicon: Lexicon
    weights: Any
    """A CSR matrix of BM25 weights, with the lexicon's columns."""
    embeddings: Vectors

    @classmethod
    def build(cls, job: FitJob) -> Self:
        """For `job.shared`."""
        corpus = job.shared(analysed_items)
        return cls(corpus.ids, corpus.lexicon, corpus.bm25.weights.tocsr(), job.shared(item_embeddings))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(state["ids"], Lexicon.from_state(state), state["weights"], Vectors.from_state(state, "embeddings"))

    def state(self) -> dict[str, Any]:
        return self.lexicon.state() | self.embeddings.state("embeddings") | {"ids": self.ids, "weights": self.weights}

    def rows(self, ids: Sequence[str]) -> np.ndarray:
        """The rows of those ids that the table has."""
        return np.asarray(known_rows(self._rows, ids), dtype=int)

    def words(self, rows: np.ndarray) -> Rows:
        return Rows(self.weights, rows)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.ids)}


def hybrid_scores(bm25: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Logits of relevance that need no judgments, from some items' BM25 scores and their likeness to the query."""
    return 6 * share_of_best(bm25) + 15 * cosines
