"""Reading tables whose cells are separated by tabs, commas or semicolons."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from qrl.core.errors import UserError
from qrl.io.files import open_text
from qrl.io.header import LINES_BEFORE_HEADER, Header, Line, Row

DELIMITERS = "\t,;|~"
LONGEST_CELL = 10_000_000


class SemicolonCell(str):
    """A cell of a file that uses semicolons. There a comma usually marks decimals, so a point may mark thousands."""


def read_delimited(header: Header) -> Iterator[tuple[str, Row]]:
    """Yield the rows below the first line that some delimiter splits into the required columns."""
    path = header.path
    with open_text(path) as stream:
        for number, line in enumerate(islice(stream, LINES_BEFORE_HEADER), start=1):
            # The line's most frequent delimiter is tried first. A tie goes to the one that is rarest in prose.
            for delimiter in sorted(DELIMITERS, key=lambda mark: -line.count(mark)):
                cells = _parse([line[:LONGEST_CELL]], delimiter, strict=False)
                if found := header.match(cells, f"{path}:{number}"):
                    lines = _lines(path, stream, delimiter, len(cells), number)
                    yield from header.rows((number, cells), found, lines)
                    return
    raise header.refusal()


def _parse(lines: Iterable[str], delimiter: str, strict: bool = True) -> list[str]:
    """Parse one row. The csv module's limit on a cell's size holds for the whole process, so it is put back."""
    limit = csv.field_size_limit(LONGEST_CELL)
    try:
        return next(csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True), [])
    finally:
        csv.field_size_limit(limit)


def _lines(path: Path, stream: Iterator[str], delimiter: str, width: int, number: int) -> Iterator[Line]:
    """Yield each row's cells with the number of its first line.

    Spreadsheets quote the cells of tab-separated files, while databases and scripts write them as they are. So in
    such a file, a quote that is malformed or that would swallow whole rows is an ordinary character.
    """
    unread: deque[str] = deque()

    def further_lines(taken: list[str]) -> Iterator[str]:
        while line := unread.popleft() if unread else next(stream, ""):
            taken.append(line)
            yield line

    while line := unread.popleft() if unread else next(stream, ""):
        number += 1
        start = number
        if '"' not in line:
            cells = line.split(delimiter)
        else:
            taken = [line]
            try:
                cells = _parse(chain([line], further_lines(taken)), delimiter)
                if len(taken) > 1 and _are_rows(taken, delimiter, width):
                    raise csv.Error(f"a quoted cell runs over {len(taken)} lines that look like rows")
                if delimiter == "\t" and len(cells) < width == line.count("\t") + 1:
                    raise csv.Error("a quoted cell runs over several columns")
                number += len(taken) - 1
            except csv.Error as error:
                if delimiter != "\t":
                    raise UserError(f"{path}:{start}: {error}; check the quotes from this line on") from error
                cells = list(map(_unquoted, line.split("\t")))
                unread.extendleft(reversed(taken[1:]))
        yield start, [SemicolonCell(cell.strip()) for cell in cells] if delimiter == ";" else cells


def _are_rows(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether the lines that one quoted cell spans are more likely to be separate rows.

    The signs are that every line has a cell for each column, and that all begin with ids of one shape. Prose holds
    commas and semicolons, so those need both signs. With tabs, one is enough.
    """
    rows = [line.split(delimiter) for line in lines if line.strip()]
    shapes = {re.sub(r"\d+", "0", row[0]) if len(row) > 1 else "" for row in rows}
    signs = all(len(row) == width for row in rows), len(shapes) == 1 and "0" in min(shapes)
    return width > 1 and (any(signs) if delimiter == "\t" else all(signs))


def _unquoted(cell: str) -> str:
    """Remove the quotes from a cell that is well quoted, and leave any other as it is."""
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell
