"""Which items' terms count for a query. Only those of items that state all of its constraints do.

So terms never lift an item that lacks a constraint's word above one that has it, however they are weighted. The
exported search applies the same rule, with no model.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import regex
from pyroaring import BitMap

from qrl.api import Record, normalize
from qrl_plugins.search.kinds import Kinds, brands_of
from qrl_plugins.search.lexicon import ranked_text
from qrl_plugins.search.negation import NEGATING
from qrl_plugins.search.stems import stem_key

_TOKEN = regex.compile(r"\w+(?:(?<=\d)[.,]\d\w*)*")
"""As in Lucene's standard tokenizer, 2.5 is one token and 1/2 is two."""


class Gate:
    """The constraints that each of a catalogue's items states."""

    def __init__(self, read: Callable[[], Iterable[Record]]) -> None:
        kinds = Kinds(brands_of(read()))
        self.rows: dict[str, int] = {}
        self._stating: dict[str, BitMap] = defaultdict(BitMap)
        for row, item in enumerate(read()):
            self.rows[item.id] = row
            for word in stated_constraints(item, kinds):
                self._stating[stem_key(word)].add(row)

    def admitted(self, query: str) -> BitMap | None:
        """The rows of the items whose terms count for a query, or None for all of them.

        A constraint that no item states is passed over. A query with a negation admits no item.
        """
        words = _tokens(query)
        if any(word in NEGATING for word in words):
            return BitMap()
        stating = [self._stating[key] for key in map(stem_key, words) if key in self._stating]
        return BitMap.intersection(*stating) if stating else None


class Admissions:
    """The gate's decisions for a fixed list of queries."""

    def __init__(self, gate: Gate, queries: Iterable[Record]) -> None:
        self._rows, self._admitted = gate.rows, [gate.admitted(query.text) for query in queries]

    def of(self, item: str, queries: np.ndarray) -> np.ndarray:
        """Whether an item's terms count for the queries at these positions."""
        row, own = self._rows[item], map(self._admitted.__getitem__, queries.tolist())
        return np.array([rows is None or row in rows for rows in own], bool)


gate_of = lru_cache(1)(Gate)
"""A run searches one catalogue under many sets of terms."""


def stated_constraints(item: Record, kinds: Kinds) -> list[str]:
    """The words of an item that would be constraints in a query."""
    return list(filter(kinds.is_constraint, _tokens(ranked_text(item))))


def _tokens(text: str) -> list[str]:
    return list(dict.fromkeys(_TOKEN.findall(normalize(text))))
