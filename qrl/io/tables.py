"""Reading tables as people save them: delimited text, workbooks, JSON, parquet and feeds."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path

from qrl.core.errors import UserError
from qrl.io.delimited import SemicolonCell, read_delimited
from qrl.io.files import file_kind, open_bytes, open_text, read_jsonl
from qrl.io.header import Columns, Header, MissingColumn, Required, Row
from qrl.io.workbooks import read_workbook
from qrl.io.xml_feeds import FEED_KINDS, read_entries

__all__ = ["Columns", "MissingColumn", "Required", "Row", "SemicolonCell", "file_kind", "read_table"]


class TableRows(Iterator[tuple[str, Row]]):
    """The rows of a table, each with its place (`file:line`). Once read, it can say which columns it took."""

    def __init__(self, header: Header, rows: Iterator[tuple[str, Row]]) -> None:
        self._header, self._rows = header, rows

    def __next__(self) -> tuple[str, Row]:
        return next(self._rows)

    def __iter__(self) -> Iterator[tuple[str, Row]]:
        return self._rows

    def used(self, ignored: Collection[str] = ()) -> dict[str, str]:
        """Return the file's name for each wanted column that it has, other than the `ignored` ones."""
        return {column: name for column, name in self._header.used.items() if column not in ignored}

    def names(self, column: str) -> list[str]:
        """Return all of the file's names for a wanted column, which are several only for a repeated one."""
        first = [self._header.used[column]] if column in self._header.used else []
        return self._header.gathered.get(column, first)

    def unused(self, ignored: Collection[str] = ()) -> list[str]:
        """Return the names of the file's other columns."""
        taken = [name for column in self.used(ignored) for name in self.names(column)]
        return [name for name in self._header.names if name not in taken]

    def describe(self, what: str, ignored: Collection[str] = ()) -> str:
        """Say which columns were taken for what, and which were left. `what` is a plural, such as "queries"."""
        quoted = {column: " and ".join(f"'{name}'" for name in self.names(column)) for column in self.used(ignored)}
        taken = ", ".join(f"{names} as {column}" for column, names in quoted.items())
        sentences = [
            f"The {what} are read from {self._header.path}, " + (f"with {taken}." if taken else "which is empty.")
        ]
        if unused := self.unused(ignored):
            sentences.append("Unused columns: " + ", ".join(f"'{name}'" for name in unused) + ".")
        return " ".join([*sentences, *self._header.remarks])


def read_table(path: Path, columns: Columns, required: Required, repeated: Collection[str] = ()) -> TableRows:
    """Read a table in the format that its name ends with. Its header is the first line with the `required` columns.

    A `repeated` column gives a list, of the cells of all the file's columns that have one of its names.
    """
    header, kind = Header(path, columns, required, repeated), file_kind(path)
    if kind in FEED_KINDS:
        return TableRows(header, header.pick(read_entries(path)))
    if kind == ".json":
        return TableRows(header, header.pick(_read_json(path)))
    if kind in (".jsonl", ".ndjson"):
        return TableRows(header, header.pick(read_jsonl(path)))
    if kind == ".parquet":
        return TableRows(header, header.pick(_read_parquet(path)))
    read = read_workbook if kind in (".xlsx", ".xlsm", ".xls", ".ods") else read_delimited
    return TableRows(header, read(header))


def _read_json(path: Path) -> Iterator[tuple[str, Row]]:
    """Read a `.json` file, which is either one array of objects or JSON Lines."""
    with open_text(path) as stream:
        if not (start := stream.read(100)).lstrip().startswith("["):
            yield from read_jsonl(path)
            return
        try:
            rows = json.loads(start + stream.read())
        except json.JSONDecodeError as error:
            raise UserError(f"{path}:{error.lineno}: {error.msg}; the file should be one JSON array") from error
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, dict):
            raise UserError(f"{path}: entry {number} of the array should be an object")
        yield f"{path}:{number}", row


def _read_parquet(path: Path) -> Iterator[tuple[str, Row]]:
    from pyarrow import ArrowException, parquet

    try:
        with open_bytes(path) as stream:
            rows = (row for batch in parquet.ParquetFile(stream).iter_batches(1024) for row in batch.to_pylist())
            yield from ((f"{path}:{number}", row) for number, row in enumerate(rows, start=1))
    except ArrowException as error:
        raise UserError(f"{path} is not a parquet file that can be read: {error}") from error
