"""What each stem adds to each record's BM25 score, for ranking by weighted terms."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from tantivy import Query

from qrl_plugins.search.boolean.spelling import standard_spelling
from qrl_plugins.search.boolean.store import SCHEMA, STEMS, Store, last_day

CACHED_POSTINGS = 100_000_000
"""The cache is emptied beyond this many postings, which take 800 MB."""
_STEM_OVERHEAD = 30
_PAGE = 500_000
"""tantivy makes a Python object of each hit, so a common stem is fetched in pages of this size."""
_GRID = 2.0**20
"""Impacts are multiples of one over this. Their sums by whole weights are then exact in float64, in any order."""


class ScoredPostings(NamedTuple):
    """The postings of several stems, one stem after another."""

    counts: np.ndarray
    """How many postings each stem has."""
    slots: np.ndarray
    """Each posting's record, as a number below `size`. That is its place, unless `places` is given."""
    impacts: np.ndarray
    """The stem's BM25 score in that record, or 0 if the record is too new for the query."""
    size: int
    places: np.ndarray | None
    """The place of each slot. Few postings are renumbered, so that their cost does not depend on the corpus's size."""

    def sums(self, weights: np.ndarray, length: int = 0) -> np.ndarray:
        """Each slot's score, given a weight for each stem."""
        values = weights.repeat(self.counts)
        values *= self.impacts
        return np.bincount(self.slots, values, length)

    def places_of(self, slots: np.ndarray) -> np.ndarray:
        return slots if self.places is None else self.places[slots]


@lru_cache(500_000)
def stems_of(text: str) -> tuple[str, ...]:
    """The stems of all the words of a term."""
    return tuple(STEMS.analyze(standard_spelling(text)))


class Impacts:
    """Fetches a stem's scores from tantivy when it is first used, so that an index holds nothing more for them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # Places and impacts are kept as bytes, which are joined many times faster than small arrays are.
        self._cache: dict[str, tuple[bytes, bytes]] = {}
        self._cached = 0

    def postings(self, stems: Iterable[str], date: str | None) -> ScoredPostings:
        found = [self._cache.get(stem) or self._fetch(stem) for stem in stems]
        counts = np.array([len(places) // 4 for places, _ in found], np.intp)
        places = np.frombuffer(b"".join([places for places, _ in found]), np.int32)
        impacts = np.frombuffer(b"".join([impacts for _, impacts in found]), np.float32).astype(float)
        if date:
            impacts *= self._store.days[places] <= last_day(date)
        if 32 * len(places) < (size := len(self._store.ids)):
            places, slots = np.unique(places, return_inverse=True)
            return ScoredPostings(counts, slots, impacts, len(places), places)
        return ScoredPostings(counts, places.astype(np.intp), impacts, size, None)

    def _fetch(self, stem: str) -> tuple[bytes, bytes]:
        searcher, query = self._store.searcher, Query.term_query(SCHEMA, "stems", stem, "freq")
        count = searcher.doc_freq("stems", stem)
        places, scores = np.zeros(count, np.int32), np.zeros(count, np.float32)
        for start in range(0, count, _PAGE):
            hits = searcher.search(query, min(_PAGE, count - start), count=False, offset=start).hits
            page = slice(start, start + len(hits))
            scores[page] = [score for score, _ in hits]
            places[page] = self._store.places(searcher.fast_field_values("order", [address for _, address in hits]))
        order = np.argsort(places)
        if self._cached > CACHED_POSTINGS:
            self._cache, self._cached = {}, 0
        self._cached += count + _STEM_OVERHEAD
        impacts = np.maximum(np.rint(scores[order] * _GRID), 1) / _GRID
        self._cache[stem] = found = places[order].tobytes(), impacts.tobytes()
        return found
