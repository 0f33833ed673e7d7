"""What each term adds to each record's BM25 score, for ranking by weighted terms."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse
from tantivy import Query

from qrl_plugins.search.boolean.spelling import standard_spelling
from qrl_plugins.search.boolean.store import SCHEMA, STEMS, Store

CACHED_POSTINGS = 100_000_000
"""Impacts are full once they take as much memory as this many postings do, which is 800 MB."""
_TERM_OVERHEAD = 30
_PAGE = 500_000
"""tantivy makes a Python object of each hit, so a common stem is fetched in pages of this size."""
_GRID = 2.0**20
"""Impacts are multiples of one over this. Their sums by whole weights are then exact in float64, in any order."""


class Impacts:
    """A sparse matrix of terms by places, which gains a row when a term is first used.

    The scores come from tantivy, so an index holds nothing more for them. The row of a term with several stems lists
    the postings of each in turn, and so may have a place twice.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._row_of_term: dict[str, int] = {}
        self._row_of_stems: dict[tuple[str, ...], int] = {}
        self._rows_of_input: dict[str, tuple[list[str], np.ndarray]] = {}
        self._places, self._scores, self._ends = np.zeros(0, np.int32), np.zeros(0, np.float32), array("i", [0])
        self._matrix: sparse.csr_array | None = None
        self._overhead = 0

    def is_full(self) -> bool:
        return self._ends[-1] + self._overhead > CACHED_POSTINGS

    def rows(self, terms: Iterable[str]) -> np.ndarray:
        known = self._row_of_term
        return np.array([known[term] if term in known else self._add_term(term) for term in terms], np.int32)

    def rows_of_input(self, key: str, terms: Sequence[str]) -> np.ndarray:
        """The same, for an input that comes with the same terms in every epoch."""
        known = self._rows_of_input.get(key)
        if known is None or known[0] != (terms if isinstance(terms, list) else list(terms)):
            self._overhead += _TERM_OVERHEAD + 2 * len(terms)
            self._rows_of_input[key] = known = list(terms), self.rows(terms)
        return known[1]

    def take(self, rows: np.ndarray) -> sparse.csr_array:
        """A copy of some rows."""
        if self._matrix is None:
            shape = len(self._ends) - 1, len(self._store.ids)
            self._matrix = sparse.csr_array((self._scores, self._places, np.array(self._ends)), shape)
        return self._matrix[rows]

    def _add_term(self, term: str) -> int:
        stems = tuple(STEMS.analyze(standard_spelling(term)))
        if stems not in self._row_of_stems:
            end = self._ends[-1]
            for stem in stems:
                end = self._fetch(stem, end)
            self._row_of_stems[stems], self._matrix = len(self._ends) - 1, None
            self._ends.append(end)
        self._overhead += _TERM_OVERHEAD
        self._row_of_term[term] = row = self._row_of_stems[stems]
        return row

    def _fetch(self, stem: str, start: int) -> int:
        """Write a stem's postings from `start` on, and return where they end."""
        searcher, query = self._store.searcher, Query.term_query(SCHEMA, "stems", stem, "freq")
        count = searcher.doc_freq("stems", stem)
        if (end := start + count) > len(self._places):
            # SciPy would copy an array of which less than half is used.
            self._places, self._scores = (_grown(values, end * 3 // 2) for values in (self._places, self._scores))
        for offset in range(0, count, _PAGE):
            hits = searcher.search(query, min(_PAGE, count - offset), count=False, offset=offset).hits
            places = self._store.places(searcher.fast_field_values("order", [address for _, address in hits]))
            scores = np.maximum(np.rint(np.array([score for score, _ in hits]) * _GRID), 1) / _GRID
            order, page = places.argsort(), slice(start + offset, start + offset + len(hits))
            self._places[page], self._scores[page] = places[order], scores[order]
        return int(end)


def _grown(values: np.ndarray, size: int) -> np.ndarray:
    grown = np.zeros(size, values.dtype)
    grown[: len(values)] = values
    return grown
