"""Giving studies the MeSH headings that a corpus keeps in a table of its own."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from qrl.api import Part, PartEntry, Record, as_id, digest, file_digest, read_table
from qrl_plugins.datasets.readers.cells import as_lines
from qrl_plugins.datasets.readers.topics import HEADINGS


class Headings:
    """The table is read when a study first needs it, which may be in a worker."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def add(self, study: Record) -> Record:
        if study.id not in self._by_id:
            return study
        return replace(study, fields={**study.fields, "mesh": self._by_id[study.id]})

    def add_to_part(self, part: Part) -> Part:
        return replace(
            part,
            key=digest([part.key, file_digest(self._path)]),
            split=lambda shares: [partial(self._add_to_entries, read) for read in part.split(shares)],
        )

    def _add_to_entries(self, read: Callable[[], Iterable[PartEntry]]) -> Iterable[PartEntry]:
        return ((key, study and self.add(study)) for key, study in read())

    @cached_property
    def _by_id(self) -> dict[str, str]:
        rows = read_table(self._path, HEADINGS, list(HEADINGS))
        return {as_id(row["id"], place): "\n".join(as_lines(row["mesh"])) for place, row in rows}
