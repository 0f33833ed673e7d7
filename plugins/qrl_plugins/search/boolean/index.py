"""Searching a local index."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache, partial, reduce
from pathlib import Path

import numpy as np
from pyroaring import FrozenBitMap

from qrl.api import Hits
from qrl_plugins.search.bitmaps import COMBINE, as_bitmap
from qrl_plugins.search.boolean.compiler import Compiler
from qrl_plugins.search.boolean.mesh import Mesh
from qrl_plugins.search.boolean.ordering import Order
from qrl_plugins.search.boolean.schema import STEMS
from qrl_plugins.search.boolean.spelling import standard_spelling
from qrl_plugins.search.boolean.store import ORDER, Store, first_day, last_day
from qrl_plugins.search.boolean.tree import Dates, Group, Leaf, Node, QueryError, Term, leaves
from qrl_plugins.search.boolean.weighted import WeightedRanker
from qrl_plugins.search.item_terms import ItemTerms
from qrl_plugins.search.words import without_function_words

CACHED_PLACES = 500_000_000
"""The term cache is emptied beyond this many records in all, which is at most about 1 GB."""
_TERM_OVERHEAD = 500


class Index:
    """An opened local index. Boolean search matches whole words as written, and ranking uses their stems.

    A record's *place* is its position when the corpus is sorted newest first. Rollouts use the same terms again and
    again, so each term's places are fetched once and kept as a bitmap.
    """

    def __init__(self, folder: Path, mesh: Mesh, item_terms: ItemTerms) -> None:
        self._store = store = Store(folder)
        self._compiler = Compiler(store.fields, mesh)
        self.weighted = WeightedRanker(store, item_terms)
        self._bitmaps: dict[Leaf, FrozenBitMap] = {}
        self._cached = 0
        self._until = lru_cache(max(16, 4 * CACHED_PLACES // len(store.ids)))(self._published_by)
        self._completion = lru_cache(100_000)(store.commonest_title_word)
        self._latest = lru_cache(100_000)(self._latest_day)

    def newest(self, tree: Node, date: str | None, k: int) -> Hits:
        """The records up to `date` that match, newest first."""
        found = self._matches(tree, date)
        return self._hits(np.asarray((found[:k] if len(found) > k else found).to_array()), len(found), tree)

    def most_relevant(self, tree: Node, date: str | None, k: int) -> Hits:
        """The records up to `date` that match, by BM25 for the query's words."""
        found = np.asarray(self._matches(tree, date).to_array())
        words = " ".join(self._expanded(leaf) for leaf in leaves(tree, excluded=False) if isinstance(leaf, Term))
        return self._hits(self.weighted.best_among(found, _stems(words), k), len(found), tree)

    def ranked(self, words: str, date: str | None, k: int) -> Hits:
        """The records up to `date` that have any of `words`, by BM25."""
        places, total, scores = self.weighted.best(_stems(words), date, k)
        return Hits(self._store.ids[places].tolist(), total, scores=scores.tolist())

    def ranked_places(self, words: str, date: str | None, k: int) -> np.ndarray:
        return self.weighted.best(_stems(words), date, k)[0]

    def places(self, leaf: Leaf) -> FrozenBitMap:
        """The places of the records that match."""
        try:
            return self._bitmaps[leaf]
        except KeyError:
            if self._cached > CACHED_PLACES:
                self._bitmaps, self._cached = {}, 0
            self._bitmaps[leaf] = found = as_bitmap(self._fetch(leaf))
            self._cached += _TERM_OVERHEAD + len(found)
            return found

    def visible(self, date: str | None) -> FrozenBitMap:
        return self._until(self._latest(date))

    def _matches(self, tree: Node, date: str | None) -> FrozenBitMap:
        found = self._combine(tree)
        return found & self.visible(date) if date else found

    def _combine(self, node: Node) -> FrozenBitMap:
        if isinstance(node, Group):
            return reduce(COMBINE[node.operator], map(self._combine, node.operands))
        return self.places(node)

    def _fetch(self, leaf: Leaf) -> np.ndarray:
        store = self._store
        if isinstance(leaf, Dates):
            return np.flatnonzero((store.days >= first_day(leaf.first)) & (store.days <= last_day(leaf.last)))
        if (single := self._compiler.single_words(leaf)) and (rows := store.postings.rows(*single)) is not None:
            return store.places(rows)
        query = self._compiler.compile(leaf)
        try:
            return store.search(query)
        except ValueError as error:
            if not re.search("expansion|regex", str(error), re.IGNORECASE):
                raise
            raise QueryError("a wildcard in a phrase stands for too many words") from error

    def _expanded(self, term: Term) -> str:
        """A term's words, with each truncated word replaced by its commonest completion."""
        return " ".join(
            (word.endswith("*") and self._completion(standard_spelling(word.rstrip("*")).lower())) or word
            for word in term.text.split()
        )

    def _hits(self, places: np.ndarray, total: int, tree: Node) -> Hits:
        return Hits(self._store.ids[places].tolist(), total, notes=partial(self._compiler.notes, tree))

    def _latest_day(self, date: str | None) -> int:
        """The last day up to `date` on which a record appeared, so that limits which see the same share a bitmap."""
        return int(self._days[self._days <= last_day(date)].max(initial=0))

    @cached_property
    def _days(self) -> np.ndarray:
        return np.unique(self._store.days)

    def _published_by(self, day: int) -> FrozenBitMap:
        return as_bitmap(np.flatnonzero(self._store.days <= day))


def _stems(text: str) -> list[str]:
    """The stems of a text's meaningful words."""
    return STEMS.analyze(standard_spelling(without_function_words(text)))


def publication_days(folder: Path, ids: Iterable[str]) -> dict[str, int]:
    """The publication day of each of `ids` that the index in `folder` has."""
    store = Order(folder / ORDER)
    places = np.flatnonzero(np.isin(store.ids, list(ids)))
    return dict(zip(store.ids[places].tolist(), store.days[places].tolist(), strict=True))
