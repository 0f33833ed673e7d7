"""Scoring one item of a local index for many queries at once."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from qrl.api import Request, WeightedTerms
from qrl_plugins.search.boolean.impacts import Impacts
from qrl_plugins.search.boolean.store import last_day
from qrl_plugins.search.gate import Admissions
from qrl_plugins.search.item_terms import ItemTerms, query_weights
from qrl_plugins.search.sparse_rows import Rows


class QueryScores:
    """The `ItemScores` of some queries. `days` has each place's date, and `dates` each query's limit."""

    def __init__(
        self,
        impacts: Impacts,
        item_terms: ItemTerms,
        days: np.ndarray,
        requests: Sequence[Request],
        dates: Sequence[str | None],
    ) -> None:
        stems, self._weights = query_weights([WeightedTerms(rewrite) for _, rewrite in requests])
        rows = impacts.rows_of_stems(stems)
        postings, from_terms = impacts.take(rows), impacts.from_item_terms(rows)
        self._in_text, self._in_terms = _by_place(postings, ~from_terms), _by_place(postings, from_terms)
        self._place_of, self._days, self._last_days = impacts.place_of, days, np.array(list(map(last_day, dates)))
        self._admissions = Admissions(item_terms.gate, (query for query, _ in requests)) if item_terms else None

    def of(self, item: str) -> np.ndarray:
        place, scores = self._place_of[item], np.zeros(len(self._last_days))
        queries, points = self._points(self._in_text, place)
        scores[queries] = points
        if self._admissions:
            queries, points = self._points(self._in_terms, place)
            scores[queries] += points * self._admissions.of(item, queries)
        return np.where(self._days[place] <= self._last_days, scores, np.nan)

    def tie_order(self, items: Sequence[str]) -> np.ndarray:
        return np.array([self._place_of[item] for item in items], int)

    def _points(self, impacts: sparse.csr_array, place: int) -> tuple[np.ndarray, np.ndarray]:
        """The queries that have any of a place's stems, and its score for each."""
        own = slice(*impacts.indptr[place : place + 2])
        asking = Rows(self._weights, impacts.indices[own])
        return asking.columns, asking.mix(impacts.data[own])


def _by_place(postings: sparse.csr_array, kept: np.ndarray) -> sparse.csr_array:
    """Some of the postings, with a row for each place and a column for each stem."""
    stems = np.arange(postings.shape[0]).repeat(np.diff(postings.indptr))
    return sparse.csr_array((postings.data[kept], (postings.indices[kept], stems[kept])), postings.T.shape, float)
