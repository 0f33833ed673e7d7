"""Optional abilities of a backend, which built-in suggesters, rewards and baselines use where they are offered."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from pyroaring import FrozenBitMap

from qrl.api import Hits, Record, Request
from qrl_plugins.search.boolean.tree import Leaf


@runtime_checkable
class Matching(Protocol):
    """The ability to run Boolean queries, even when the backend is set to rank bags of words."""

    def match(self, requests: Sequence[Request]) -> Sequence[Hits]: ...


@runtime_checkable
class HitTerms(Protocol):
    """The ability to say which terms the first hits of a ranking have."""

    def hit_terms(self, request: Request, terms: Sequence[str], k: int) -> np.ndarray:
        """A row for each term and a column for each of the first `k` hits: whether it has all of the term's words."""


class ItemScores(Protocol):
    """How some queries score any item, however far down it ranks."""

    def of(self, item: str) -> np.ndarray:
        """Each query's score for the item's text and terms, before rounding. It is NaN if the query cannot see it."""

    def tie_order(self, items: Sequence[str]) -> np.ndarray:
        """Of two items whose scores round to the same `WeightedTerms.STEPS`, the one with the lower number is first."""


@runtime_checkable
class ItemScoring(Protocol):
    """The ability to score one item for many queries at once."""

    def item_scores(self, requests: Sequence[Request]) -> ItemScores: ...


@runtime_checkable
class TermSets(Protocol):
    """The ability to give all of a term's matches at once, so that many clauses can be tried without a search each.

    Records are identified by their *place*, which is their position when the corpus is sorted newest first. Only those
    that `query` may see are returned.
    """

    def ranked_places(self, query: Record, text: str, k: int) -> np.ndarray:
        """The best `k` records for the words of `text`, best first."""

    def term_places(self, query: Record, term: Leaf) -> FrozenBitMap: ...

    def visible_places(self, query: Record) -> FrozenBitMap: ...
