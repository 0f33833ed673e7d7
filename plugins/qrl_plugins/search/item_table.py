"""What suggesters know of each item: its words and its embedding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from qrl.api import FitJob, Strings, Vectors, positions_in
from qrl_plugins.search.derived import derived_state, with_derived
from qrl_plugins.search.keywords.index import known_rows
from qrl_plugins.search.lexicon import Lexicon, analysed_items, item_embeddings
from qrl_plugins.search.sparse_rows import Rows, share_of_best

_DERIVED = ("squared_norms",)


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
        table = cls(state["ids"], Lexicon.from_state(state), state["weights"], Vectors.from_state(state, "embeddings"))
        return with_derived(table, state, _DERIVED)

    def state(self) -> dict[str, Any]:
        own = {"ids": Strings.of(self.ids), "weights": self.weights} | derived_state(self, _DERIVED)
        return self.lexicon.state() | self.embeddings.state("embeddings") | own

    def rows(self, ids: Sequence[str]) -> np.ndarray:
        """The rows of those ids that the table has."""
        return np.asarray(known_rows(self._rows, ids), dtype=int)

    def words(self, rows: np.ndarray) -> Rows:
        return Rows(self.weights, rows)

    @cached_property
    def squared_norms(self) -> np.ndarray:
        """For each stem, the sum of the squares of its weights."""
        return np.asarray(self.weights.power(2).sum(axis=0), float)

    @cached_property
    def _rows(self) -> Mapping[str, int]:
        return positions_in(self.ids)


def hybrid_scores(bm25: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Logits of relevance that need no judgments, from some items' BM25 scores and their likeness to the query."""
    return 6 * share_of_best(bm25) + 15 * cosines
