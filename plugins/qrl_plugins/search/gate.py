"""Which items' terms count for a query. Only those of items that state all of its constraints do.

So terms never lift an item that breaks a constraint above one that meets it, however they are weighted. The exported
search applies the same rule, with no model.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np
import regex
from pyroaring import BitMap

from qrl.api import Record, normalize
from qrl_plugins.search.kinds import Kinds, brands_of
from qrl_plugins.search.lexicon import ranked_text
from qrl_plugins.search.negation import EXCLUDING, NEGATING
from qrl_plugins.search.stems import stem_key

_TOKEN = regex.compile(r"\w+(?:(?<=\d)[.,]\d\w*)*")
"""As in Lucene's standard tokenizer, 2.5 is one token and 1/2 is two."""

Admitted = BitMap | None
"""The rows of the items whose terms count for a query, or None for all of them."""


class Gate:
    """The constraints that each of a catalogue's items states."""

    def __init__(self, read: Callable[[], Iterable[Record]]) -> None:
        self._kinds, self._key = Kinds(brands_of(read())), lru_cache(200_000)(self._constraint_key)
        self.rows: dict[str, int] = {}
        self._stating: dict[str, BitMap] = defaultdict(BitMap)
        for row, item in enumerate(read()):
            self.rows[item.id] = row
            for word in self.stated(item):
                self._stating[self._key(word)].add(row)

    def stated(self, item: Record) -> list[str]:
        """The words of an item that would be constraints in a query."""
        return list(filter(self._key, _tokens(ranked_text(item))))

    def admitted(self, query: str) -> Admitted:
        """A constraint that no item states is passed over. A query that excludes something admits no item."""
        words = _tokens(query)
        if any(word in EXCLUDING for word in words):
            return BitMap()
        stating = [self._stating[key] for key in map(self._key, words) if key in self._stating]
        return BitMap.intersection(*stating) if stating else None

    def admitting(self, item: str, admitted: Sequence[Admitted], queries: np.ndarray) -> np.ndarray:
        """Whether an item's terms count for each of `queries`, which are positions in `admitted`."""
        row, own = self.rows[item], map(admitted.__getitem__, queries.tolist())
        return np.array([rows is None or row in rows for rows in own], bool)

    def _constraint_key(self, word: str) -> str:
        """It is empty for a word that is no constraint."""
        return stem_key(word) if word in NEGATING or self._kinds.is_constraint(word) else ""


gate_of = lru_cache(1)(Gate)
"""A run searches one catalogue under many sets of terms."""


def _tokens(text: str) -> list[str]:
    return list(dict.fromkeys(_TOKEN.findall(normalize(text))))
