"""Reading delimited tables as people save them."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from qrl.api import UserError, open_text

DELIMITERS = "\t,;"
LINES_BEFORE_HEADER = 20


def read_table(path: Path, required: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row with its place (`file:line`). The header is the first line that names the `required` columns."""
    with open_text(path) as stream:
        start, delimiter, header = _find_header(path, islice(stream, LINES_BEFORE_HEADER), required)
        reader = csv.reader(stream, delimiter=delimiter, strict=True)
        try:
            for cells in reader:
                place, cells = f"{path}:{start + reader.line_num}", [cell.strip() for cell in cells]
                if not any(cells) or list(map(_column, cells)) == header:
                    continue
                if any(cells[len(header) :]):
                    raise UserError(
                        f"{place}: {len(cells)} cells for {len(header)} columns; quote text that holds {delimiter!r}"
                    )
                if absent := [name for name in header[len(cells) :] if name in required]:
                    raise UserError(f"{place}: the row ends before its {absent[0]}")
                yield place, dict(zip(header, cells + [""] * len(header), strict=False))
        except csv.Error as error:
            raise UserError(f"{path}:{start + reader.line_num}: {error}; check the quotes up to this line") from error


def _column(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def _find_header(path: Path, lines: Iterator[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    nearest: list[str] = []
    for number, line in enumerate(lines, start=1):
        for delimiter in DELIMITERS:
            header = [
                _column(name) for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if set(required) <= set(header):
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise UserError(f"{path}:{number}: the column '{twice[0]}' appears twice")
                return number, delimiter, header
            nearest = max(nearest, [name for name in required if name in header], key=len)
    missing = ", ".join(name for name in required if name not in nearest)
    raise UserError(f"{path}: the header should name {', '.join(required)}, but lacks {missing}")
