"""Exact matching of whole keywords, with BM25 over their words to rank what matched."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache

import numpy as np
from pyroaring import BitMap, FrozenBitMap

from qrl.api import Corpus, Hits, Request, normalize
from qrl_plugins.search.bitmaps import as_bitmap
from qrl_plugins.search.bm25 import Bm25
from qrl_plugins.search.keywords.terms import CACHED, Terms
from qrl_plugins.search.words import WORD

_NONE = BitMap()


class Matches(Hits):
    """Hits as a bitmap of the corpus's rows. Rewards need only the set, so it is ranked only when `ids` is read."""

    def __init__(self, index: "KeywordIndex", request: Request, rows: BitMap) -> None:
        self._index, self._request, self.rows, self.total = index, request, rows, len(rows)

    @cached_property
    def ids(self) -> Sequence[str]:
        return self._index.rank(self._request, np.asarray(self.rows.to_array())) if self.total else ()

    @property
    def members(self) -> Collection[str]:
        return list(self._index.ids[np.asarray(self.rows.to_array())])

    def positions(self) -> Sequence[int]:
        return self.rows.to_array()

    def count(self, wanted: Mapping[str, object]) -> int:
        return self.rows.intersection_cardinality(self._index.rows_of(wanted))


class KeywordIndex:
    """A bitmap of records for each term. A search is the union of its keywords' bitmaps."""

    def __init__(self, corpus: Corpus, terms: Terms) -> None:
        records = list(corpus.read())
        self._terms_of, self._corpus = terms, replace(corpus, read=lambda: records)
        self._rows = {record.id: row for row, record in enumerate(records)}
        self.ids = np.array(list(self._rows), dtype=object)
        postings = _Postings(self._corpus, terms)
        self._having = having = cache(lambda keyword: postings.rows(terms.term(keyword)))
        self._having_own = lru_cache(1024)(lambda text: having(normalize(text)))
        self._wanted: dict[int, tuple[object, FrozenBitMap]] = {}

    def search(self, requests: Sequence[Request]) -> list[Hits]:
        if self._having.cache_info().currsize > CACHED:
            self._having.cache_clear()
        having, own, union = self._having, self._having_own, BitMap.union
        return [
            Matches(self, request, union(_NONE, own(request.record.text), *map(having, request.rewrite)))
            for request in requests
        ]

    def rows_of(self, wanted: Mapping[str, object]) -> FrozenBitMap:
        """The rows of some ids. Judgments do not change, so each mapping is converted once."""
        if id(wanted) not in self._wanted:
            self._wanted[id(wanted)] = wanted, as_bitmap(np.asarray(known_rows(self._rows, wanted)))
        return self._wanted[id(wanted)][1]

    def rank(self, request: Request, rows: np.ndarray) -> list[str]:
        scores = self._bm25.scores(_bag(self._terms_of(*request)))[rows]
        return list(self.ids[rows[np.argsort(-scores, kind="stable")]])

    @cached_property
    def _bm25(self) -> Bm25:
        rewrites = self._corpus.rewrites
        return Bm25.build(_bag(self._terms_of(record, rewrites.get(record.id, ()))) for record in self._corpus.read())


class _Postings:
    """The rows that have each term. Terms are kept as 64-bit hashes, since a large catalogue has millions."""

    def __init__(self, corpus: Corpus, terms: Terms) -> None:
        hashes, sizes = array("q"), []
        for record in corpus.read():
            own = terms(record, corpus.rewrites.get(record.id, ()))
            hashes.extend(map(hash, own))
            sizes.append(len(own))
        order = np.argsort(hashes, kind="stable")
        self._hashes = memoryview(np.asarray(hashes)[order])
        self._rows = np.arange(len(sizes), dtype=np.uint32).repeat(sizes)[order]

    def rows(self, term: str) -> BitMap:
        first = bisect_left(self._hashes, hash(term))
        end = bisect_right(self._hashes, hash(term), first)
        return BitMap(array("I", self._rows[first:end].tobytes())) if end > first else _NONE


def known_rows(rows: Mapping[str, int], ids: Iterable[str]) -> "array[int]":
    return array("I", [row for row in map(rows.get, ids) if row is not None])


def _bag(terms: list[str]) -> list[str]:
    return WORD.findall(" ".join(terms))
