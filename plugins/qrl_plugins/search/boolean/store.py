"""Opening and reading the files of a local index, which `building.py` writes."""

import json
import os
from collections import Counter
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from tantivy import Query

from qrl_plugins.search.boolean.ordering import Order
from qrl_plugins.search.boolean.postings import Postings
from qrl_plugins.search.boolean.schema import SCHEMA, open_engine

SEGMENTS = "segments"
"""The folder, beside the indexes, of the segments that they share."""
LISTING = "segments.json"
ORDER = "order"


def first_day(date: str | None) -> int:
    """Return a date as YYYYMMDD, taking a missing month or day as the first. No date is 0, which passes any limit."""
    return int((date + "-01-01")[:10].replace("-", "").replace("/", "")) if date else 0


def last_day(date: str | None) -> int:
    """Return an upper limit, as YYYYMMDD, that every day of the given year, month or day passes."""
    return int((date or "").replace("-", "").replace("/", "").ljust(8, "9"))


def listed_segments(folder: Path) -> list[Path]:
    return [folder.parent / SEGMENTS / name for name in json.loads((folder / LISTING).read_bytes())]


class Store(Order):
    """An open index: the order of its records, their postings, and tantivy's searcher of each segment."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / ORDER)
        self._folders = listed_segments(folder)
        self.postings = Postings(zip(self._folders, self.starts, strict=False))

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Return the places of those of the rows that have one."""
        return self._without_gaps(self.place_of_row.take(rows))

    def search(self, query: Query) -> np.ndarray:
        """Return the places of all the records that match."""
        found = []
        for searcher, places in self._segments:
            hits = searcher.search(query, len(places), count=False, order_by_field="row").hits
            found.append(places[[row for row, _ in hits]])
        return self._without_gaps(np.concatenate(found))

    def commonest_title_word(self, prefix: str) -> str | None:
        """Return the word with this prefix that most titles have, and the first in the alphabet if several do."""
        titles = Counter[str]()
        for searcher, places in self._segments:
            left_out = np.flatnonzero(places < 0).tolist()
            kept = Query.all_query().and_must_not_match(Query.term_set_query(SCHEMA, "row", left_out))
            titles.update(dict(searcher.terms_with_prefix("title", prefix, kept if left_out else None)))
        return min(+titles, key=lambda word: (-titles[word], word), default=None)

    @cached_property
    def _segments(self) -> list[tuple[Any, np.ndarray]]:
        """Ranking does not need them, so they are opened late."""
        places = np.split(self.place_of_row, self.starts[1:-1])
        return list(zip(map(_open_searcher, self._folders), places, strict=True))

    def _without_gaps(self, places: np.ndarray) -> np.ndarray:
        return places if len(self.ids) == len(self.place_of_row) else places[places >= 0]


def _open_searcher(segment: Path) -> Any:
    """tantivy writes a lock file even to read, so it opens a read-only segment through links in a temporary folder."""
    if all(os.access(path, os.W_OK) for path in (segment, *segment.glob("*.lock"))):
        return open_engine(segment).searcher()
    with TemporaryDirectory(prefix="qrl-") as links:
        for path in segment.absolute().iterdir():
            if path.suffix != ".lock":
                Path(links, path.name).symlink_to(path)
        return open_engine(Path(links)).searcher()
