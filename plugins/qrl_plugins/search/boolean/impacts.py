"""What each stem adds to each record's BM25 score, for ranking by weighted terms."""

from collections import OrderedDict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from tantivy import Query

from qrl.api import WeightedTerms
from qrl_plugins.search.boolean.spelling import standard_spelling
from qrl_plugins.search.boolean.store import SCHEMA, STEMS, Store

CACHED_POSTINGS = 100_000_000
"""Beyond this many postings, which take 800 MB, the stems that were used longest ago are dropped."""
_STEM_OVERHEAD = 50
_PAGE = 500_000
"""tantivy makes a Python object of each hit, so a common stem is fetched in pages of this size."""
_GRID = 2.0**20
"""Impacts are multiples of one over this. Their sums by whole weights are then exact in float64, in any order."""


class StemImpacts(NamedTuple):
    """The places of the records that have a stem, in ascending order, and the stem's BM25 score in each."""

    places: np.ndarray
    impacts: np.ndarray


@lru_cache(500_000)
def stems_of(text: str) -> tuple[str, ...]:
    """The stems of all the words of a term."""
    return tuple(STEMS.analyze(standard_spelling(text)))


class Impacts:
    """Fetches a stem's scores from tantivy when it is first used, so that an index holds nothing more for them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache: OrderedDict[str, StemImpacts] = OrderedDict()
        self._cached = 0

    def of(self, stem: str) -> StemImpacts:
        # Taking an entry out and putting it back marks it as recent, and is safe if another thread drops it.
        if (found := self._cache.pop(stem, None)) is None:
            found = self._fetch(stem)
            self._cached += len(found.places) + _STEM_OVERHEAD
            while self._cached > CACHED_POSTINGS and self._cache:
                self._cached -= len(self._cache.popitem(last=False)[1].places) + _STEM_OVERHEAD
        self._cache[stem] = found
        return found

    def scores(self, terms: Iterable[tuple[str, float]]) -> tuple[np.ndarray, np.ndarray]:
        """The places of the records that have any of the terms, in ascending order, and their scores in steps."""
        weighted = [
            (self.of(stem), np.float64(round(weight * WeightedTerms.STEPS)))
            for word, weight in terms
            for stem in stems_of(word)
        ]
        if not weighted:
            return np.zeros(0, int), np.zeros(0)
        places = np.concatenate([found.places for found, _ in weighted])
        values = np.concatenate([found.impacts * steps for found, steps in weighted])
        if 16 * len(places) < len(self._store.ids):
            places, columns = np.unique(places, return_inverse=True)
            return places, np.bincount(columns, values)
        sums = np.bincount(places, values)
        places = np.flatnonzero(sums > 0)
        return places, sums[places]

    def _fetch(self, stem: str) -> StemImpacts:
        searcher, query = self._store.searcher, Query.term_query(SCHEMA, "stems", stem, "freq")
        count = searcher.doc_freq("stems", stem)
        places, scores = np.zeros(count, np.int32), np.zeros(count, np.float32)
        for start in range(0, count, _PAGE):
            hits = searcher.search(query, min(_PAGE, count - start), count=False, offset=start).hits
            page = slice(start, start + len(hits))
            scores[page] = [score for score, _ in hits]
            places[page] = self._store.places(searcher.fast_field_values("order", [address for _, address in hits]))
        order = np.argsort(places)
        return StemImpacts(places[order], np.maximum(np.rint(scores[order] * _GRID), 1) / _GRID)
