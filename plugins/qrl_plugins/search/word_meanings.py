"""The embeddings of a corpus's words."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from qrl.api import FitJob, Vectors
from qrl_plugins.search.lexicon import analysed_items
from qrl_plugins.search.sparse_rows import unit

MOST_WORDS = 30_000
REFERENCE_WORDS = 256
ON_TOPIC = 1.5
"""A word that is less like a query's topic than this is in the query's results only by accident."""


class WordMeanings:
    """`vectors` has a row for each of the lexicon's `columns`, which are its commonest, in ascending order."""

    def __init__(self, columns: np.ndarray, vectors: Vectors) -> None:
        self.columns, self.vectors = columns, vectors
        self._reference = vectors[reference_words(len(vectors))].floats().astype(float)

    @classmethod
    def build(cls, job: FitJob) -> Self:
        """For `job.shared`."""
        lexicon = job.shared(analysed_items).lexicon
        columns = np.sort(np.argsort(-lexicon.item_counts, kind="stable")[:MOST_WORDS])
        spellings = [lexicon.spellings[column] for column in columns]
        return cls(columns, job.encoder.texts(spellings, "query", "Encoding words", len(spellings)))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(state["embedded"], Vectors.from_state(state, "words"))

    def state(self) -> dict[str, Any]:
        return self.vectors.state("words") | {"embedded": self.columns}

    def likeness(self, columns: np.ndarray, query: Vectors, results: Vectors, shares: np.ndarray) -> np.ndarray:
        """How like each word is to the topic, which is halfway between a query and the weighted mean of its results."""
        likeness, rows = np.zeros(len(columns)), self.columns.searchsorted(columns)
        if (embedded := rows < self.columns.searchsorted(columns, "right")).any():
            topic = unit(query.floats()[0] + unit((shares * results.scales) @ results.codes.astype(float)))
            words = self.vectors[rows[embedded]]
            cosines, usual = words.codes.astype(float) @ topic * words.scales, self._reference @ topic
            likeness[embedded] = as_likeness(cosines, usual)
        return likeness


def reference_words(count: int) -> slice:
    """The rows of a sample of `count` words."""
    return slice(0, count, count // REFERENCE_WORDS + 1)


def as_likeness(cosines: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Standard deviations above the reference words' cosines, since encoders differ in the range of theirs."""
    return np.asarray((cosines - usual.mean()) / (usual.std() + 1e-6)) if len(usual) else cosines
