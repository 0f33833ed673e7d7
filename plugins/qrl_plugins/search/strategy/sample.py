"""Estimating a strategy's hits from the words of a sample of the corpus, which a run can carry with it."""

import random
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce
from typing import Any, Self

import numpy as np
from pyroaring import FrozenBitMap

from qrl.api import Record
from qrl_plugins.search.bitmaps import COMBINE, as_bitmap
from qrl_plugins.search.boolean.spelling import patterns, standard_spelling
from qrl_plugins.search.boolean.syntax import parse
from qrl_plugins.search.boolean.tree import Group, Node, Term

MOST_RECORDS = 100_000


class CorpusSample:
    """Which sampled records have each word. It has no positions, so a phrase counts wherever all its words occur.

    It has no headings either, so an estimate cannot tell which records have been indexed.
    """

    def __init__(self, state: Mapping[str, Any]) -> None:
        self.state, self._words, self._starts, self._rows = state, state["words"], state["starts"], state["rows"]
        self._having = lru_cache(20_000)(self._having_word)
        self._matching = lru_cache(20_000)(lambda query: self._matches(parse(query)))

    @classmethod
    def draw(cls, records: Iterable[Record]) -> Self:
        """Every record has the same chance, however many there are."""
        rng, texts, count = random.Random(0), list[str](), 0
        for count, record in enumerate(records, start=1):
            if (slot := count - 1 if count <= MOST_RECORDS else rng.randrange(count)) < MOST_RECORDS:
                texts[slot : slot + 1] = [f"{record.text} {record.fields.get('text', '')}"]
        having: dict[str, list[int]] = {}
        for row, text in enumerate(texts):
            for word in set(patterns(standard_spelling(text).lower().replace("*", " "))):
                having.setdefault(word, []).append(row)
        words = sorted(having)
        rows = np.fromiter((row for word in words for row in having[word]), np.uint32)
        starts = np.cumsum([0, *(len(having[word]) for word in words)])
        return cls({"words": words, "starts": starts, "rows": rows, "scale": count / max(1, len(texts))})

    def hits(self, blocks: Iterable[Iterable[str]]) -> float:
        """About how many records of the corpus match at least one query of every block."""
        found = [FrozenBitMap.union(FrozenBitMap(), *map(self._matching, queries)) for queries in blocks]
        return float(self.state["scale"] * len(reduce(FrozenBitMap.__and__, found))) if found else 0.0

    def _matches(self, node: Node) -> FrozenBitMap:
        if isinstance(node, Group):
            return reduce(COMBINE[node.operator], map(self._matches, node.operands))
        if isinstance(node, Term) and node.tag in ("tiab", "tw", "all"):
            return reduce(FrozenBitMap.__and__, map(self._having, patterns(node.text.lower())))
        return FrozenBitMap()

    def _having_word(self, pattern: str) -> FrozenBitMap:
        stem, truncated, _ = pattern.partition("*")
        first, end = (
            bisect_left(self._words, stem),
            bisect_left(self._words, stem + ("\U0010ffff" if truncated else "\0")),
        )
        return as_bitmap(self._rows[self._starts[first] : self._starts[end]])
