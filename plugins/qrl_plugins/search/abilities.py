"""Optional abilities of a Boolean backend, which built-in suggesters and baselines use where they are offered."""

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
class TermSets(Protocol):
    """The ability to give all of a term's matches at once, so that many clauses can be tried without a search each.

    Records are identified by their *place*, which is their position when the corpus is sorted newest first. Only those
    that `query` may see are returned.
    """

    def ranked_places(self, query: Record, text: str, k: int) -> np.ndarray:
        """The best `k` records for the words of `text`, best first."""

    def term_places(self, query: Record, term: Leaf) -> FrozenBitMap: ...

    def visible_places(self, query: Record) -> FrozenBitMap: ...
