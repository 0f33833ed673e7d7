"""A catalogue's own text, ready for BM25."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import Stemmer

from qrl.api import Record, normalize
from qrl_plugins.search.keywords.bm25 import Bm25
from qrl_plugins.search.keywords.index import known_rows
from qrl_plugins.search.words import FEW_STOPWORDS, WORD

MAX_FIELDS = 4


class Catalogue:
    def __init__(self, items: Sequence[Record]) -> None:
        self.items, self._stemmer = items, Stemmer.Stemmer("english")
        self._rows = {item.id: row for row, item in enumerate(items)}
        names = dict.fromkeys(name for item in items for name in item.fields if name != "title")
        self.bags = {"title": [self.stems(item.text) for item in items]}
        """Each field's words, for every item."""
        self.bags |= {name: [self.stems(item.fields.get(name, "")) for item in items] for name in names}

    def stems(self, text: str) -> list[str]:
        words = [word for word in WORD.findall(normalize(text)) if word not in FEW_STOPWORDS]
        return list(self._stemmer.stemWords(words))

    def rows(self, ids: Iterable[str]) -> np.ndarray:
        return np.asarray(known_rows(self._rows, ids))

    def field_scores(self, words: list[str]) -> np.ndarray:
        """A line of scores for each of the first fields."""
        return np.array([model.scores(words) for model in self.models])

    @cached_property
    def models(self) -> list[Bm25]:
        return [Bm25(field) for field in list(self.bags.values())[:MAX_FIELDS]]
