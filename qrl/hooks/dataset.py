"""Datasets supply queries, items and judgments."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qrl.core.types import (
    Queries,
    Record,
)
from qrl.hooks.base import Plugin
from qrl.io.cells import as_id, as_text
from qrl.io.files import open_text
from qrl.io.tables import file_kind, read_table


@dataclass(frozen=True)
class Draft:
    """A new recipe's own parts."""

    data: Mapping[str, Any]
    method: str
    """YAML for `backend` and `sides`."""
    hints: Sequence[str] = ()
    """Comments under `data`."""
    sources: Sequence[str] = ()
    """Sentences that say which file and column were taken for what, and what was left unused."""


class Dataset(Plugin):
    """Queries, items, judgments and splits."""

    kind = "dataset"

    @abstractmethod
    def queries(self) -> Queries: ...

    @abstractmethod
    def items(self) -> Iterable[Record]: ...

    def query(self, typed: str | Mapping[str, str]) -> Record:
        """A query from a user's text, or fields, with the fields that this dataset's queries have."""
        fields = {"query": typed} if isinstance(typed, str) else {"query": typed.get("text", ""), **typed}
        return Record("", fields["query"], fields)

    def read_queries(self, path: Path) -> Iterator[Record]:
        """Queries to rewrite: one on each line of a .txt file, or else a table."""
        if file_kind(path) == ".txt":
            with open_text(path) as stream:
                lines = ((str(number), as_text(line)) for number, line in enumerate(stream, start=1))
                yield from (replace(self.query(line), id=number) for number, line in lines if line)
        else:
            yield from self.read_query_table(path)

    def read_query_table(self, path: Path) -> Iterator[Record]:
        rows = read_table(path, {"id": ["query_id", "_id", "id"], "query": ["query", "text"]}, ["query"])
        for number, (place, row) in enumerate(rows, start=1):
            yield replace(self.query(as_text(row["query"])), id=as_id(row.get("id", number), place))

    @classmethod
    def draft(cls, files: Sequence[Path]) -> Draft | None:
        """What `qrl init recipe` should write, if these files are this dataset's."""
        return None

    def files(self) -> Mapping[str, Path]:
        """The files that it reads, by name, so that a refused resume can say which one changed."""
        return {key: path for key, path in self.paths().items() if path.is_file()}

    def item_files(self) -> Sequence[Path]:
        """The files that alone decide `items()`, if any. Hashing them spares reading the records to check an index."""
        return ()

    def item_options(self) -> object:
        """As JSON, the options that change how `item_files()` are read."""
        return None
