"""The record of a search, for a review's appendix, as Markdown or CSV."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from qrl.core.errors import UserError
from qrl.display.results import printable
from qrl.inference.strategy_check import StrategyCheck
from qrl.io.cells import as_spreadsheet_text
from qrl.io.outputs import require_free
from qrl.io.writing import atomic


class _Query(str):
    """A cell that a reader may copy into a search box, so Markdown shows it as code and adds no escapes."""

    __slots__ = ()


class _Section(NamedTuple):
    heading: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | int]]


def require_recordable(path: Path) -> None:
    """A record is evidence of a search on one day, so not even an earlier record is replaced."""
    if path.suffix.lower() not in _FORMATS:
        raise UserError(f"--record: give {path} the ending {' or '.join(_FORMATS)}")
    require_free(path)


def write_record(path: Path, service: str, searched: datetime, check: StrategyCheck, notes: Sequence[str]) -> None:
    require_recordable(path)
    content = _FORMATS[path.suffix.lower()](_sections(service, searched, check, notes))
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def _sections(service: str, searched: datetime, check: StrategyCheck, notes: Sequence[str]) -> list[_Section]:
    limits = [f"{span} in line #{each.line.number}" for each in check.lines for span in each.line.dates]
    facts: list[tuple[str, str | int]] = [
        ("Searched", service),
        ("Date of the search", f"{searched:%Y-%m-%d, at %H:%M %Z}"),
        ("Date limits", "; ".join(limits) or "none"),
        ("Hits", check.lines[-1].total),
        *([("Known studies", check.verdict())] if check.seeds else []),
        ("Software", f"qrl {version('qrl-retrieval')}"),
    ]
    seeds = ["Known studies found"] if check.seeds else []
    lines: list[tuple[str | int, ...]] = [
        (f"#{each.line.number}", _Query(each.line.text), each.total, *([len(each.found)] if seeds else []))
        for each in check.lines
    ]
    sent = [(f"#{each.line.number}", _Query(each.sent)) for each in check.lines]
    sections = [
        _Section("Search record", ("Item", "Detail"), facts),
        _Section("Strategy", ("Line", "Search", "Hits", *seeds), lines),
        _Section("Known studies", ("Study", "Title", "Result"), [(s.id, s.title, s.outcome) for s in check.seeds]),
        _Section("Each line as it was sent", ("Line", "Query"), sent),
        _Section("Notes", ("Note",), [(note,) for note in notes]),
    ]
    return [section for section in sections if section.rows]


def _as_csv(sections: Sequence[_Section]) -> bytes:
    """Excel reads a file as UTF-8 only if it has a byte order mark."""
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    for heading, columns, rows in sections:
        cells = (
            [as_spreadsheet_text(printable(cell)) if isinstance(cell, str) else cell for cell in row] for row in rows
        )
        writer.writerows([[heading], columns, *cells, []])
    return text.getvalue().encode("utf-8-sig")


def _as_markdown(sections: Sequence[_Section]) -> bytes:
    lines = []
    for position, (heading, columns, rows) in enumerate(sections):
        lines += [
            f"{'##' if position else '#'} {heading}",
            "",
            f"| {' | '.join(columns)} |",
            "|---" * len(columns) + "|",
        ]
        lines += [*(f"| {' | '.join(map(_markdown_cell, row))} |" for row in rows), ""]
    return "\n".join(lines).encode()


def _markdown_cell(cell: str | int) -> str:
    if isinstance(cell, int):
        return f"{cell:,}"
    text = printable(cell)
    if not isinstance(cell, _Query):
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)
    fence = max(re.findall("`+", text), key=len, default="") + "`"
    padding = " " if "`" in text else ""
    return fence + padding + text.replace("|", "\\|") + padding + fence


_FORMATS: dict[str, Callable[[Sequence[_Section]], bytes]] = {".md": _as_markdown, ".csv": _as_csv}
