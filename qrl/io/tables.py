"""Reading tables as people save them: delimited text, workbooks, JSON Lines and parquet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from qrl.core.errors import UserError
from qrl.io.files import open_bytes, open_text, read_jsonl

DELIMITERS = "\t,;"
LINES_BEFORE_HEADER = 20
LONGEST_CELL = 10_000_000

Columns = Mapping[str, Sequence[str]]
"""Each wanted column, to the names that a file may give it, the likeliest first."""
Row = dict[str, Any]
"""It has only the wanted columns that the file has."""
Required = Sequence[str | tuple[str, ...]]
"""Columns that must be there. Of those in a tuple, one is enough."""

Line = tuple[int, Sequence[Any]]


def read_table(path: Path, columns: Columns, required: Required) -> Iterator[tuple[str, Row]]:
    """Each row with its place (`file:line`). The header is the first line that names the `required` columns."""
    return _read(path, _Header(path, columns, required))


def column_names(path: Path, columns: Columns, required: Required) -> list[str]:
    """The names in the header that `read_table` would find."""
    header = _Header(path, columns, required)
    next(_read(path, header), None)
    return header.names


def _read(path: Path, header: "_Header") -> Iterator[tuple[str, Row]]:
    kind = file_kind(path)
    if kind in (".jsonl", ".ndjson", ".json"):
        return header.pick(read_jsonl(path))
    if kind == ".parquet":
        return header.pick(_parquet(path))
    return _workbook(path, header) if kind in (".xlsx", ".xlsm", ".xls", ".ods") else _delimited(path, header)


def file_kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


class MissingColumn(UserError):
    pass


class SemicolonCell(str):
    """Spreadsheets separate with semicolons where a comma marks decimals, so a point here may mark thousands."""


@cache
def _plain(name: str) -> str:
    """A column's name without case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


class _Header:
    def __init__(self, path: Path, columns: Columns, required: Required) -> None:
        self._path, self._columns = path, columns
        self._required = [(each,) if isinstance(each, str) else each for each in required]
        self.names: list[str] = []
        self._nearest: tuple[int, list[str], list[tuple[str, ...]]] = (-1, [], self._required)

    def match(self, cells: Sequence[Any], place: str) -> dict[str, int] | None:
        """Each wanted column's position, if `cells` is a header."""
        names = [_plain(str(cell)) for cell in cells]
        found = {}
        for column, aliases in self._columns.items():
            if name := next((name for name in map(_plain, aliases) if name in names), None):
                found[column] = names.index(name)
        if missing := [options for options in self._required if not found.keys() & set(options)]:
            shown = [str(cell).strip()[:40] for cell in cells if str(cell).strip()]
            self._nearest = max(self._nearest, (len(found), shown, missing), key=lambda each: (each[0], len(each[1])))
            return None
        if twice := [cells[at] for at in found.values() if names.count(names[at]) > 1]:
            raise UserError(f"{place}: the column '{twice[0]}' appears twice")
        self.names = [str(cell).strip() for cell, name in zip(cells, names, strict=True) if name]
        return found

    def refusal(self, place: str | None = None) -> MissingColumn:
        _, present, missing = self._nearest
        wanted = "; ".join(
            " or ".join(alias for each in options for alias in self._columns[each]) for options in missing
        )
        return MissingColumn(
            f"{place or self._path}: lacks the column {wanted}. It has {', '.join(present[:20]) or 'none'}"
        )

    def pick(self, objects: Iterable[tuple[str, Row]]) -> Iterator[tuple[str, Row]]:
        """A key of a nested object is read as `outer.inner`."""
        known: dict[tuple[str, ...], dict[str, int] | None] = {}
        for place, row in objects:
            for outer in [key for key, value in row.items() if type(value) is dict]:
                row |= {f"{outer}.{inner}": value for inner, value in row.pop(outer).items()}
            if (keys := tuple(row)) not in known:
                known[keys] = self.match(keys, place)
            if (found := known[keys]) is None:
                raise self.refusal(place)
            yield place, {column: row[keys[at]] for column, at in found.items()}

    def rows(self, header: Sequence[Any], found: dict[str, int], lines: Iterable[Line]) -> Iterator[tuple[str, Row]]:
        header = [str(cell).strip() for cell in header]
        needed = max((min(found[each] for each in options if each in found) for options in self._required), default=0)
        for number, raw in lines:
            place, cells = f"{self._path}:{number}", [each.strip() if type(each) is str else each for each in raw]
            if cells.count("") == len(cells) or cells == header:
                continue
            if any(cells[len(header) :]):
                raise UserError(
                    f"{place}: {len(cells)} cells for {len(header)} columns; quote text that holds the delimiter"
                )
            if len(cells) <= needed:
                raise UserError(f"{place}: the row ends before its {header[needed]}")
            cells += [""] * (len(header) - len(cells))
            yield place, {column: cells[at] for column, at in found.items()}


def _delimited(path: Path, header: _Header) -> Iterator[tuple[str, Row]]:
    csv.field_size_limit(LONGEST_CELL)
    with open_text(path) as stream:
        for start, line in enumerate(islice(stream, LINES_BEFORE_HEADER), start=1):
            # The delimiter that the line has most of goes first; of none, the one that text is least likely to hold.
            for delimiter in sorted(DELIMITERS, key=lambda each: -line.count(each)):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                if found := header.match(cells, f"{path}:{start}"):
                    yield from header.rows(cells, found, _lines(path, stream, delimiter, start))
                    return
    raise header.refusal()


def _lines(path: Path, stream: Iterable[str], delimiter: str, start: int) -> Iterator[Line]:
    reader = csv.reader(stream, delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            yield (
                start + reader.line_num,
                [SemicolonCell(each.strip()) for each in cells] if delimiter == ";" else cells,
            )
    except csv.Error as error:
        raise UserError(f"{path}:{start + reader.line_num}: {error}; check the quotes up to this line") from error


def _workbook(path: Path, header: _Header) -> Iterator[tuple[str, Row]]:
    """The one sheet that has the columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with open_bytes(path) as stream:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except CalamineError as error:
        raise UserError(f"{path} is not a workbook that can be read: {error}") from error
    tables = {}
    for name, cells in sheets.items():
        lines = enumerate(cells, start=1)
        for number, first in islice(lines, LINES_BEFORE_HEADER):
            if found := header.match(first, f"{path}:{number}"):
                tables[name] = header.rows(first, found, lines)
                break
    if len(tables) > 1:
        raise UserError(
            f"{path}: the sheets {', '.join(tables)} all have these columns; save the one to read by itself"
        )
    if not tables:
        raise header.refusal()
    return chain(*tables.values())


def _parquet(path: Path) -> Iterator[tuple[str, Row]]:
    from pyarrow import ArrowException, parquet

    try:
        with open_bytes(path) as stream:
            rows = (row for batch in parquet.ParquetFile(stream).iter_batches(1024) for row in batch.to_pylist())
            yield from ((f"{path}:{number}", row) for number, row in enumerate(rows, start=1))
    except ArrowException as error:
        raise UserError(f"{path} is not a parquet file that can be read: {error}") from error
