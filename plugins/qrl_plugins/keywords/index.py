"""Exact matching of whole keywords, with BM25 over their words to rank what matched."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np
from pyroaring import BitMap

from qrl.api import Corpus, Hits, Request, normalize
from qrl_plugins.keywords.bm25 import Bm25
from qrl_plugins.keywords.terms import CACHED, Terms
from qrl_plugins.words import WORD

_NONE = BitMap()


class Matches(Hits):
    """Rewards need only the set, so it stays a bitmap of the corpus's rows until ids are asked for."""

    def __init__(self, index: "KeywordIndex", request: Request, rows: BitMap) -> None:
        self._index, self._request, self.rows, self.total = index, request, rows, len(rows)

    @cached_property
    def ids(self) -> Sequence[str]:
        return self._index.rank(self._request, np.asarray(self.rows.to_array())) if self.total else ()

    @property
    def members(self) -> Collection[str]:
        return list(self._index.ids[np.asarray(self.rows.to_array())])

    def count(self, wanted: Mapping[str, object]) -> int:
        return self.rows.intersection_cardinality(self._index.rows_of(wanted))


class KeywordIndex:
    def __init__(self, corpus: Corpus, terms: Terms) -> None:
        self._terms_of = terms
        records = list(corpus.read())
        self.ids = np.array([record.id for record in records], dtype=object)
        self._rows = {record.id: row for row, record in enumerate(records)}
        self._terms = [terms(record, corpus.rewrites.get(record.id, ())) for record in records]
        postings = defaultdict(list)
        for row, each in enumerate(self._terms):
            for term in each:
                postings[term].append(row)
        bitmaps = {term: BitMap(rows) for term, rows in postings.items()}
        self._having = having = lru_cache(CACHED)(lambda keyword: bitmaps.get(terms.term(keyword), _NONE))
        self._having_own = lru_cache(1024)(lambda text: having(normalize(text)))
        self._wanted: dict[int, tuple[object, BitMap]] = {}

    def search(self, requests: Sequence[Request]) -> list[Hits]:
        having, own, union = self._having, self._having_own, BitMap.union
        return [
            Matches(self, each, union(_NONE, own(each.record.text), *map(having, each.rewrite))) for each in requests
        ]

    def rows_of(self, wanted: Mapping[str, object]) -> BitMap:
        """The rows of some ids. Judgments do not change, so each mapping is converted once."""
        if id(wanted) not in self._wanted:
            self._wanted[id(wanted)] = wanted, BitMap(known_rows(self._rows, wanted))
        return self._wanted[id(wanted)][1]

    def rank(self, request: Request, rows: np.ndarray) -> list[str]:
        scores = self._bm25.scores(_bag(self._terms_of(*request)))[rows]
        return list(self.ids[rows[np.argsort(-scores, kind="stable")]])

    @cached_property
    def _bm25(self) -> Bm25:
        return Bm25([_bag(terms) for terms in self._terms])


def known_rows(rows: Mapping[str, int], ids: Iterable[str]) -> "array[int]":
    return array("I", [row for row in map(rows.get, ids) if row is not None])


def _bag(terms: list[str]) -> list[str]:
    return WORD.findall(" ".join(terms))
