"""Turning a table's cells into numbers, lists and dates."""

import datetime
import math
import re
from collections.abc import Iterable
from contextlib import suppress

from dateutil import parser

from qrl.api import SemicolonCell, UserError, as_text, normalize

_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d{1,2})(?:[-/.](\d{1,2})(?:[T ][\d:.+Z-]+)?)?)?")
_SPREADSHEET_DAY_0 = datetime.date(1899, 12, 30)
PLACEHOLDERS = frozenset({"-", "NULL", "\\N", "#N/A", "(not set)", "(other)", "(not provided)"})
"""What exports write for a missing query, and shoppers do not type."""
_EMPTY = {"", "n/a", "na", "nan", "none", "undefined", "#div/0!", *(text.casefold() for text in PLACEHOLDERS)}


def is_empty(cell: object) -> bool:
    return as_text(cell).casefold() in _EMPTY


def as_number(cell: object, place: str) -> float:
    """Read a number with either a point or a comma for decimals, and refuse one that could be read both ways."""
    text = "".join(normalize(as_text(cell)).split())
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) and ("," in text or isinstance(cell, SemicolonCell)):
        mark = "comma" if "," in text else "point"
        raise UserError(
            f"{place}: the {mark} in '{text}' could mark thousands or decimals; write the number another way"
        )
    if text.count(".") > 1 or -1 < text.find(".") < text.find(","):
        text = text.replace(".", "")
    thousands = text.count(",") > 1 or "." in text
    with suppress(ValueError):
        if math.isfinite(value := float(text.replace(",", "" if thousands else "."))):
            return value
    raise UserError(f"{place}: expected a number, got {cell!r}")


def as_weight(cell: object, place: str) -> float:
    if (weight := as_number(cell, place)) < 0:
        raise UserError(f"{place}: the weight {weight:g} is negative")
    return weight


def as_lines(cell: object) -> list[str]:
    """Return the texts of a JSON list, or of a cell that separates them with semicolons, bars or line breaks."""
    parts = map(as_text, cell) if isinstance(cell, list) else re.split(r"[;|\r\n]", as_text(cell))
    return [text for part in parts if (text := " ".join(part.split()))]


def day_comes_first(cells: Iterable[object]) -> bool | None:
    """Whether a column's dates are like 25/01/2005 rather than 01/25/2005. None if they do not agree on it."""
    pairs = [match for cell in cells if (match := re.match(r"(\d\d?)[-/.](\d\d?)[-/.]\d", as_text(cell)))]
    signs = {int(pair[1]) > 12 for pair in pairs if max(int(pair[1]), int(pair[2])) > 12}
    return signs.pop() if len(signs) == 1 else None


def as_date(cell: object, place: str, day_first: bool | None = None) -> str | None:
    """Return a date as `YYYY`, `YYYY-MM` or `YYYY-MM-DD`. `day_first` settles dates such as 01/02/2010."""
    if not (text := as_text(cell)):
        return None
    try:
        if match := _YEAR_FIRST.fullmatch(text):
            parts = [int(part) for part in match.groups() if part]
            return datetime.date(*[*parts, 1, 1][:3]).isoformat()[: 1 + 3 * len(parts)]
        if re.fullmatch(r"\d{5}", text):
            return (_SPREADSHEET_DAY_0 + datetime.timedelta(int(text))).isoformat()
        orders = [False] if re.match(r"\d{4}", text) else [False, True] if day_first is None else [day_first]
        readings = {_spelt(text, order) for order in orders}
    except (ValueError, OverflowError) as error:
        raise UserError(f"{place}: cannot read the date '{text}'; write it as YYYY/MM/DD, YYYY/MM or YYYY") from error
    if len(readings) > 1:
        raise UserError(f"{place}: the date '{text}' could be {' or '.join(sorted(readings))}; write it as YYYY/MM/DD")
    return readings.pop()


def _spelt(text: str, day_first: bool) -> str:
    """Parse a date twice with different defaults. A part that differs between the two was not in the text."""
    one, other = (parser.parse(text, dayfirst=day_first, default=datetime.datetime(n, n, n)) for n in (1, 3))
    if one.year != other.year:
        raise ValueError("no year")
    return one.date().isoformat()[: 4 if one.month != other.month else 7 if one.day != other.day else 10]
