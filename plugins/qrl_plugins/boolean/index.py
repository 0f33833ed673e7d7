"""Searching a local index."""

from array import array
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from pyroaring import FrozenBitMap
from tantivy import Occur, Query

from qrl.api import Corpus, Hits
from qrl_plugins.boolean.compiler import Compiler, bag_of_stems, days
from qrl_plugins.boolean.mesh import Mesh
from qrl_plugins.boolean.store import Store, last_day, locate
from qrl_plugins.boolean.tree import Group, Leaf, Node, QueryError, Term, leaves

LARGEST_TERM = 2_000_000
"""A term with more records than this is always left to the engine."""
CACHED_PLACES = 500_000_000
"""The term cache is emptied beyond this many records in all, which is at most about 1 GB."""
_TERM_OVERHEAD = 500

_COMBINE: dict[str, Callable[[Any, Any], Any]] = {
    "AND": FrozenBitMap.__and__,
    "OR": FrozenBitMap.__or__,
    "NOT": FrozenBitMap.__sub__,
}


class Index:
    """Boolean search matches whole words as written. Ranking uses a stemmed copy of the text.

    Rollouts use the same terms again and again, so a term that recurs has its places fetched once and kept as a bitmap.
    A query with a term that has not recurred yet goes to the engine whole.
    """

    def __init__(self, folder: Path, mesh: Mesh) -> None:
        self._store = store = Store(folder)
        self._searcher: Any = store.searcher
        self._compiler = Compiler(store.fields, mesh)
        self._bitmaps: dict[Leaf, FrozenBitMap] = {}
        self._seen: dict[Leaf, bool] = {}
        """Whether each term met so far may be fetched."""
        self._cached = 0
        self._until = lru_cache(max(16, 4 * CACHED_PLACES // len(store.ids)))(self._published_by)

    def newest(self, tree: Node, date: str | None, k: int) -> Hits:
        """The records up to `date` that match, newest first."""
        try:
            found = self._combine(tree)
        except KeyError:
            if not self._fetch_recurring(tree):
                result = self._search(self._dated(self._compiler.compile(tree), date), k, order_by_field="order")
                return self._hits(self._store.places([order for order, _ in result.hits]), result.count, tree)
            found = self._combine(tree)
        if date:
            found &= self.visible(date)
        return self._hits(np.asarray((found[:k] if len(found) > k else found).to_array()), len(found), tree)

    def most_relevant(self, tree: Node, date: str | None, k: int) -> Hits:
        """The records up to `date` that match, by BM25 for the query's words."""
        words = " ".join(self._expanded(leaf) for leaf in leaves(tree, excluded=False) if isinstance(leaf, Term))
        matching = Query.const_score_query(self._compiler.compile(tree), 0)
        query = Query.boolean_query([(Occur.Must, matching), (Occur.Should, bag_of_stems(words))])
        return self._hits(*self._best(query, date, k), tree)

    def ranked(self, words: str, date: str | None, k: int) -> Hits:
        """The records up to `date` that have any of `words`, by BM25."""
        places, total = self._best(bag_of_stems(words), date, k)
        return Hits(self._store.ids[places].tolist(), total)

    def ranked_places(self, words: str, date: str | None, k: int) -> np.ndarray:
        return self._best(bag_of_stems(words), date, k)[0]

    def places(self, leaf: Leaf) -> FrozenBitMap | None:
        """The places of the records that match, or None if they are too many."""
        if leaf not in self._bitmaps and self._seen.get(leaf, True):
            query = self._compiler.compile(leaf)
            count = self._search(query, 1, order_by_field="order").count
            self._seen[leaf] = count <= LARGEST_TERM
            if self._seen[leaf]:
                hits = self._search(query, count, count=False, order_by_field="order").hits if count else []
                self._bitmaps[leaf] = as_bitmap(self._store.places([order for order, _ in hits]))
                self._cached += count
        return self._bitmaps.get(leaf)

    def visible(self, date: str | None) -> FrozenBitMap:
        return self._until(last_day(date))

    def days_of(self, ids: Iterable[str]) -> dict[str, int]:
        """The publication day of each id that the index has."""
        places = np.flatnonzero(np.isin(self._store.ids, list(ids)))
        return dict(zip(self._store.ids[places].tolist(), self._store.days[places].tolist(), strict=True))

    def _combine(self, node: Node) -> FrozenBitMap:
        if not isinstance(node, Group):
            return self._bitmaps[node]
        found, combine = self._combine(node.operands[0]), _COMBINE[node.operator]
        for operand in node.operands[1:]:
            found = combine(found, self._combine(operand))
        return found

    def _fetch_recurring(self, tree: Node) -> bool:
        """Whether every term of the query now has its bitmap."""
        if self._cached > CACHED_PLACES:
            self._bitmaps, self._seen, self._cached = {}, {}, 0
        terms = set(leaves(tree))
        if new := terms - self._seen.keys():
            self._seen |= dict.fromkeys(new, True)
            self._cached += _TERM_OVERHEAD * len(new)
            return False
        return all(self.places(term) is not None for term in terms)

    def _best(self, query: Query, date: str | None, k: int) -> tuple[np.ndarray, int]:
        """The top `k` places by score and then newest first, and the number of matches."""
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
        return places[np.lexsort((places, -scores))[:k]], result.count

    def _expanded(self, term: Term) -> str:
        """A term's words, each final wildcard standing for its commonest word."""
        return " ".join(
            next(iter(self._searcher.terms_with_prefix("title", word.rstrip("*").lower(), limit=1)), (word,))[0]
            if word.endswith("*")
            else word
            for word in term.text.split()
        )

    def _search(self, query: Query, k: int, **options: Any) -> Any:
        try:
            return self._searcher.search(query, min(k, len(self._store.ids) + 1), **options)
        except ValueError as error:
            if "expansion" not in str(error):
                raise
            raise QueryError("a wildcard in a phrase stands for too many words") from error

    def _dated(self, query: Query, date: str | None) -> Query:
        return query.and_must_match(Query.const_score_query(days(0, last_day(date)), 0)) if date else query

    def _hits(self, places: np.ndarray, total: int, tree: Node) -> Hits:
        return Hits(self._store.ids[places].tolist(), total, notes=partial(self._compiler.notes, tree))

    def _published_by(self, day: int) -> FrozenBitMap:
        return as_bitmap(np.flatnonzero(self._store.days <= day))


def as_bitmap(places: np.ndarray) -> FrozenBitMap:
    return FrozenBitMap(array("I", places.astype(np.uint32).tobytes()))


def open_index(corpus: Corpus, mesh: Path | None = None) -> Index:
    """All who search one corpus share an index, and so its term cache."""
    return _shared(locate(corpus), mesh, mesh.stat().st_mtime_ns if mesh else 0)


@lru_cache(2)
def _shared(folder: Path, mesh: Path | None, modified: int) -> Index:
    return Index(folder, Mesh(mesh))
