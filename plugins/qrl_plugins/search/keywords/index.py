"""Exact matching of whole keywords, with BM25 over their words to rank what matched."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Self

import numpy as np
from pyroaring import BitMap, FrozenBitMap

from qrl.api import Corpus, Hits, Request, Strings, load_state, normalize, positions_in, save_state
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
    """A bitmap of records for each term. A search is the union of its keywords' bitmaps.

    With the file that `save` wrote for the same corpus and terms, the corpus is read only if hits are ranked.
    """

    def __init__(self, corpus: Corpus, terms: Terms, saved: Path | None = None) -> None:
        if saved:
            state = load_state(saved)
            ids, postings = state["ids"], _Postings(state["hashes"], state["rows"])
        else:
            records = list(corpus.read())
            corpus = replace(corpus, read=lambda: records)
            ids, postings = [record.id for record in records], _Postings.build(corpus, terms)
        self._terms_of, self._corpus, self._postings = terms, corpus, postings
        self._ids, self._rows = ids, positions_in(ids)
        self._having = having = cache(lambda keyword: postings.rows(terms.term(keyword)))
        self._having_own = lru_cache(1024)(lambda text: having(normalize(text)))
        self._wanted: dict[int, tuple[object, FrozenBitMap]] = {}

    @cached_property
    def ids(self) -> np.ndarray:
        return np.array(list(self._ids), dtype=object)

    def save(self, path: Path) -> None:
        save_state(path, {"ids": Strings.of(self._ids), **self._postings.state})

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

    def __init__(self, hashes: np.ndarray, rows: np.ndarray) -> None:
        self.state, self._hashes, self._rows = {"hashes": hashes, "rows": rows}, hashes.data, rows

    @classmethod
    def build(cls, corpus: Corpus, terms: Terms) -> Self:
        hashes, sizes, hashed = array("q"), [], lru_cache(CACHED)(_hash)
        for record in corpus.read():
            own = terms(record, corpus.rewrites.get(record.id, ()))
            hashes.extend(map(hashed, own))
            sizes.append(len(own))
        order = np.argsort(hashes, kind="stable")
        return cls(np.asarray(hashes)[order], np.arange(len(sizes), dtype=np.uint32).repeat(sizes)[order])

    def rows(self, term: str) -> BitMap:
        first = bisect_left(self._hashes, wanted := _hash(term))
        end = bisect_right(self._hashes, wanted, first)
        return BitMap(array("I", self._rows[first:end].tobytes())) if end > first else _NONE


def _hash(term: str) -> int:
    """Python's own hash differs between processes, so it could not be saved."""
    return int.from_bytes(blake2b(term.encode(errors="surrogatepass"), digest_size=8).digest(), signed=True)


def known_rows(rows: Mapping[str, int], ids: Iterable[str]) -> "array[int]":
    return array("I", [row for row in map(rows.get, ids) if row is not None])


def _bag(terms: list[str]) -> list[str]:
    return WORD.findall(" ".join(terms))
