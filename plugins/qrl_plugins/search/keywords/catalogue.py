"""A catalogue's own text, indexed field by field for BM25."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from qrl.api import Record, Strings, normalize, positions_in
from qrl_plugins.search.bitmaps import as_bitmap
from qrl_plugins.search.bm25 import Bm25
from qrl_plugins.search.keywords.index import known_rows
from qrl_plugins.search.stems import text_stems

MAX_FIELDS = 4


@dataclass(frozen=True)
class Catalogue:
    """The items' titles, then their categories if they have any, then their other fields."""

    ids: Sequence[str]
    fields: Sequence[Bm25]
    categories: np.ndarray
    """The number of each item's category. It is empty if no field serves as one."""
    category_names: Sequence[str]

    @classmethod
    def build(cls, items: Sequence[Record]) -> Self:
        names = list(dict.fromkeys(name for item in items for name in item.fields if name != "title"))
        categories = np.zeros(0, int)
        numbers: dict[str, int] = {}
        if category := _category_field(items, names):
            names = [category, *(name for name in names if name != category)]
            values = (normalize(item.fields.get(category, "")) for item in items)
            categories = np.array([numbers.setdefault(value, len(numbers)) for value in values])
        fields = [Bm25.build(text_stems(item.text) for item in items)]
        fields += [
            Bm25.build(text_stems(item.fields.get(name, "")) for item in items) for name in names[: MAX_FIELDS - 1]
        ]
        return cls([item.id for item in items], fields, categories, list(numbers))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        fields = [Bm25.from_state(state, f"field{number}") for number in range(state["fields"])]
        return cls(state["ids"], fields, state["categories"], state["category_names"])

    def state(self) -> dict[str, Any]:
        state = {
            "ids": Strings.of(self.ids),
            "fields": len(self.fields),
            "categories": self.categories,
            "category_names": Strings.of(self.category_names),
        }
        for number, field in enumerate(self.fields):
            state |= field.state(f"field{number}")
        return state

    def rows(self, ids: Iterable[str]) -> np.ndarray:
        """The rows of those ids that the catalogue has."""
        return np.asarray(known_rows(self._rows, ids), dtype=int)

    def field_scores(self, stems: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the items that have any stem, in ascending order, and a line of BM25 scores for each field."""
        postings = [(line, *field.postings(stem)) for line, field in enumerate(self.fields) for stem in stems]
        rows = np.asarray(as_bitmap(np.concatenate([np.zeros(0, int), *(own for _, own, _ in postings)])).to_array())
        scores, columns = np.zeros((len(self.fields), len(rows)), np.float32), np.empty(len(self.ids), np.int32)
        columns[rows] = np.arange(len(rows))
        for line, own, weights in postings:
            scores[line, columns[own]] += weights
        return rows.astype(int), scores

    def having(self, stems: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """Whether each of `rows` has each stem, indexed by stem, field and row. Without stems, one line says no."""
        has = np.zeros((max(1, len(stems)), len(self.fields), len(rows)), bool)
        for word, stem in enumerate(stems):
            has[word] = [np.isin(rows, field.postings(stem)[0], kind="table") for field in self.fields]
        return has

    @cached_property
    def _rows(self) -> Mapping[str, int]:
        return positions_in(self.ids)


def _category_field(items: Sequence[Record], names: Sequence[str]) -> str | None:
    """The field called `category`, or else the first one whose values mostly repeat."""
    if "category" in names:
        return "category"
    for name in names:
        values = [value for item in items if (value := item.fields.get(name))]
        if 2 * len(values) > len(items) and 1 < len(set(values)) <= len(values) / 2:
            return name
    return None
