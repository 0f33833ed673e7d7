"""Checks that every dataset applies to what it reads."""

import re
from collections.abc import Iterable, Iterator
from datetime import date

from qrl.api import Record, UserError

_DATE = re.compile(r"(\d{4})(?:[-/.](\d{1,2})(?:[-/.](\d{1,2})(?:[T ][\d:.+Z-]+)?)?)?")


def distinct(records: Iterable[tuple[str, Record]]) -> Iterator[Record]:
    """Drop exact repeats, and refuse an id that two different records use."""
    seen: dict[str, int] = {}
    for place, record in records:
        content = hash((record.text, tuple(record.fields.items()), record.date))
        if record.id not in seen:
            seen[record.id] = content
            yield record
        elif seen[record.id] != content:
            raise UserError(f"{place}: the id '{record.id}' is already used by a different record")


def as_date(value: object, place: str) -> str | None:
    """`YYYY`, `YYYY-MM` or `YYYY-MM-DD`. Only dates that begin with the year are unambiguous."""
    text = "" if value is None else str(value).strip().removesuffix(".0" if isinstance(value, float) else "")
    if not text:
        return None
    match = _DATE.fullmatch(text)
    parts = [int(part) for part in match.groups() if part] if match else [0]
    try:
        return date(*[*parts, 1, 1][:3]).isoformat()[: 1 + 3 * len(parts)]
    except ValueError as error:
        raise UserError(f"{place}: cannot read the date '{text}'; write it as YYYY/MM/DD, YYYY/MM or YYYY") from error
