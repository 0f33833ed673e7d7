"""Reading a table from an Excel or OpenDocument workbook."""

import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from qrl.core.errors import UserError
from qrl.io.files import file_kind, open_bytes
from qrl.io.header import LINES_BEFORE_HEADER, Header, Row


def read_workbook(header: Header) -> Iterator[tuple[str, Row]]:
    """Yield the rows of the one sheet that has the required columns."""
    path, tables = header.path, {}
    sheets = _sheets(path)
    for name, cells in sheets.items():
        lines = enumerate(cells, start=1)
        for line in islice(lines, LINES_BEFORE_HEADER):
            if found := header.match(line[1], f"{path}:{line[0]}"):
                tables[name] = header.rows(line, found, lines)
                break
    if len(tables) > 1:
        raise UserError(
            f"{path}: the sheets {', '.join(tables)} all have these columns; save the one to read by itself"
        )
    if not tables:
        raise header.refusal()
    [(chosen, rows)] = tables.items()
    if others := [f"'{name}'" for name, cells in sheets.items() if cells and name != chosen]:
        header.remarks.append(f"The sheet '{chosen}' is read. Unused sheets: {', '.join(others)}.")
    yield from rows


def _sheets(path: Path) -> dict[str, list[list[Any]]]:
    """Return each sheet's cells. A cell that is merged over several rows gives its value to all of them."""
    from python_calamine import CalamineError, CalamineWorkbook

    has_merges = file_kind(path) != ".ods"  # Calamine cannot list the merged cells of an OpenDocument file.
    sheets = {}
    try:
        with open_bytes(path) as stream:
            book = CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
            cells = sheets[name] = sheet.to_python(skip_empty_area=False)
            for (top, left), (bottom, _) in (sheet.merged_cell_ranges or ()) if has_merges else ():
                for row in cells[top + 1 : bottom + 1]:
                    row[left : left + 1] = cells[top][left : left + 1]
    except CalamineError as error:
        raise UserError(f"{path} is not a workbook that can be read: {error}") from error
    return sheets
