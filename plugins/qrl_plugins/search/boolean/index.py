"""Searching a local index."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from pyroaring import FrozenBitMap
from tantivy import Occur, Query

from qrl.api import Hits
from qrl_plugins.search.bitmaps import as_bitmap
from qrl_plugins.search.boolean.compiler import Compiler, bag_of_stems, days
from qrl_plugins.search.boolean.mesh import Mesh
from qrl_plugins.search.boolean.spelling import standard_spelling
from qrl_plugins.search.boolean.store import Store, first_day, last_day
from qrl_plugins.search.boolean.tree import Dates, Group, Leaf, Node, QueryError, Term, leaves
from qrl_plugins.search.boolean.weighted import WeightedRanker

LARGEST_PHRASE = 1_000_000
"""If more records than this have a phrase, its query is run by tantivy and not from bitmaps."""
CACHED_PLACES = 500_000_000
"""The term cache is emptied beyond this many records in all, which is at most about 1 GB."""
_TERM_OVERHEAD = 500
_FIRST_FETCH = 2048

_COMBINE: dict[str, Callable[[Any, Any], Any]] = {
    "AND": FrozenBitMap.__and__,
    "OR": FrozenBitMap.__or__,
    "NOT": FrozenBitMap.__sub__,
}


class Index:
    """An opened local index. Boolean search matches whole words as written, and ranking uses their stems.

    A record's *place* is its position when the corpus is sorted newest first. Rollouts use the same terms again and
    again, so each term's places are fetched once and kept as a bitmap.
    """

    def __init__(self, folder: Path, mesh: Mesh) -> None:
        self._store = store = Store(folder)
        self._searcher: Any = store.searcher
        self._compiler = Compiler(store.fields, mesh)
        self.weighted = WeightedRanker(store)
        self._bitmaps: dict[Leaf, FrozenBitMap | None] = {}
        self._cached = 0
        self._until = lru_cache(max(16, 4 * CACHED_PLACES // len(store.ids)))(self._published_by)
        self._latest = lru_cache(100_000)(self._latest_day)

    def newest(self, tree: Node, date: str | None, k: int) -> Hits:
        """The records up to `date` that match, newest first."""
        if (found := self._combine(tree)) is None:
            result = self._search(self._dated(self._compiler.compile(tree), date), k, order_by_field="order")
            return self._hits(self._store.places([order for order, _ in result.hits]), result.count, tree)
        if date:
            found &= self.visible(date)
        return self._hits(np.asarray((found[:k] if len(found) > k else found).to_array()), len(found), tree)

    def most_relevant(self, tree: Node, date: str | None, k: int) -> Hits:
        """The records up to `date` that match, by BM25 for the query's words."""
        words = " ".join(self._expanded(leaf) for leaf in leaves(tree, excluded=False) if isinstance(leaf, Term))
        matching = Query.const_score_query(self._compiler.compile(tree), 0)
        query = Query.boolean_query([(Occur.Must, matching), (Occur.Should, bag_of_stems(words))])
        return self._hits(*self._best(query, date, k)[:2], tree)

    def ranked(self, words: str, date: str | None, k: int) -> Hits:
        """The records up to `date` that have any of `words`, by BM25."""
        places, total, scores = self._best(bag_of_stems(words), date, k)
        return Hits(self._store.ids[places].tolist(), total, scores=scores.tolist())

    def ranked_places(self, words: str, date: str | None, k: int) -> np.ndarray:
        return self._best(bag_of_stems(words), date, k)[0]

    def places(self, leaf: Leaf) -> FrozenBitMap | None:
        """The places of the records that match, or None if they are too many."""
        try:
            return self._bitmaps[leaf]
        except KeyError:
            if self._cached > CACHED_PLACES:
                self._bitmaps, self._cached = {}, 0
            places = self._fetch(leaf)
            self._bitmaps[leaf] = found = None if places is None else as_bitmap(places)
            self._cached += _TERM_OVERHEAD + len(found or ())
            return found

    def visible(self, date: str | None) -> FrozenBitMap:
        return self._until(self._latest(date))

    def _combine(self, node: Node) -> FrozenBitMap | None:
        if not isinstance(node, Group):
            return self.places(node)
        found, combine = None, _COMBINE[node.operator]
        for operand in node.operands:
            if (other := self._combine(operand)) is None:
                return None
            found = other if found is None else combine(found, other)
        return found

    def _fetch(self, leaf: Leaf) -> np.ndarray | None:
        store = self._store
        if isinstance(leaf, Dates):
            return np.flatnonzero((store.days >= first_day(leaf.first)) & (store.days <= last_day(leaf.last)))
        if (single := self._compiler.single_words(leaf)) and (rows := store.postings.rows(*single)) is not None:
            return np.asarray(store.place_of_row[rows])
        query = self._compiler.compile(leaf)
        result = self._search(query, _FIRST_FETCH, order_by_field="order")
        if result.count > LARGEST_PHRASE:
            return None
        if result.count > _FIRST_FETCH:
            result = self._search(query, result.count, order_by_field="order")
        return store.places([order for order, _ in result.hits])

    def _best(self, query: Query, date: str | None, k: int) -> tuple[np.ndarray, int, np.ndarray]:
        """The top `k` places by score and then newest first, the number of matches, and the places' scores."""
        query, depth = self._dated(query, date), k + 16
        while True:
            result = self._search(query, depth)
            hits = result.hits
            # Scores are rounded, since the order in which the engine adds them up differs between builds of an index.
            scores = np.round([score for score, _ in hits], 4)
            if len(hits) < depth or scores[-1] < scores[k - 1]:
                break
            depth *= 8
        places = self._store.places(self._searcher.fast_field_values("order", [address for _, address in hits]))
        best = np.lexsort((places, -scores))[:k]
        return places[best], result.count, scores[best]

    def _expanded(self, term: Term) -> str:
        """A term's words, with each truncated word replaced by its commonest completion."""
        return " ".join(
            next(
                iter(self._searcher.terms_with_prefix("title", standard_spelling(word.rstrip("*")).lower(), limit=1)),
                (word,),
            )[0]
            if word.endswith("*")
            else word
            for word in term.text.split()
        )

    def _search(self, query: Query, k: int, **options: Any) -> Any:
        try:
            return self._searcher.search(query, min(k, len(self._store.ids) + 1), **options)
        except ValueError as error:
            if not re.search("expansion|regex", str(error), re.IGNORECASE):
                raise
            raise QueryError("a wildcard in a phrase stands for too many words") from error

    def _dated(self, query: Query, date: str | None) -> Query:
        return query.and_must_match(Query.const_score_query(days(0, last_day(date)), 0)) if date else query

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


def publication_days(folder: Path, ids: Iterable[str]) -> dict[str, int]:
    """The publication day of each of `ids` that the index in `folder` has."""
    store = Store(folder)
    places = np.flatnonzero(np.isin(store.ids, list(ids)))
    return dict(zip(store.ids[places].tolist(), store.days[places].tolist(), strict=True))
