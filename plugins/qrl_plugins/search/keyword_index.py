"""Exact matching of whole keywords, with BM25 over their words to rank what matched."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

import numpy as np
import Stemmer
from pyroaring import BitMap

from qrl.api import Corpus, Hits, Record, Request, Rewrite
from qrl_plugins.search.bm25 import Bm25
from qrl_plugins.search.words import WORD, normalize


class _Matches(Hits):
    """Rewards need only the set, so it is ranked when first asked."""

    def __init__(self, members: list[str], rank: Callable[[], list[str]]) -> None:
        super().__init__(members)
        self._rank = rank

    @cached_property
    def ids(self) -> Sequence[str]:
        return self._rank() if self.total else ()

    @property
    def members(self) -> Collection[str]:
        return self._ids


class KeywordIndex:
    def __init__(self, corpus: Corpus, stem: bool) -> None:
        self._stemmer = Stemmer.Stemmer("english") if stem else None
        records = list(corpus.read())
        self._ids = np.array([record.id for record in records], dtype=object)
        self._keywords = [self._keys(record, corpus.rewrites.get(record.id, ())) for record in records]
        postings = defaultdict(list)
        for row, keywords in enumerate(self._keywords):
            for keyword in keywords:
                postings[keyword].append(row)
        self._postings = {keyword: BitMap(rows) for keyword, rows in postings.items()}

    def search(self, requests: Sequence[Request]) -> list[Hits]:
        return [self._match(self._keys(request.record, request.rewrite)) for request in requests]

    def _keys(self, record: Record, rewrite: Rewrite) -> list[str]:
        """A record's own text counts as one more keyword."""
        keywords = [*rewrite, normalize(record.text)]
        if self._stemmer:
            keywords = [" ".join(self._stemmer.stemWords(keyword.split())) for keyword in keywords]
        return list(dict.fromkeys(filter(None, keywords)))

    def _match(self, keywords: list[str]) -> Hits:
        found = BitMap.union(BitMap(), *(self._postings[keyword] for keyword in keywords if keyword in self._postings))
        rows = np.asarray(found.to_array())

        def rank() -> list[str]:
            scores = self._bm25.scores(_bag(keywords))[rows]
            return list(self._ids[rows[np.argsort(-scores, kind="stable")]])

        return _Matches(self._ids[rows].tolist(), rank)

    @cached_property
    def _bm25(self) -> Bm25:
        return Bm25([_bag(keywords) for keywords in self._keywords])


def _bag(keywords: list[str]) -> list[str]:
    return WORD.findall(" ".join(keywords))
