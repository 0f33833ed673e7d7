"""Reading the cells of a search log: flags, counts and positions."""

import re
from collections.abc import Callable
from typing import Any

from qrl.api import UserError, as_text
from qrl_plugins.datasets.readers.cells import as_number

_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y"), 1),
    **dict.fromkeys(("false", "f", "no", "n"), 0),
}


def parsed_once[T](parse: Callable[[Any, str], T]) -> Callable[[Any, str], T]:
    known: dict[str | None, T] = {}

    def parsed(cell: Any, place: str) -> T:
        if not (cell is None or isinstance(cell, str)):
            return parse(cell, place)
        if cell not in known:
            known[cell] = parse(cell, place)
        return known[cell]

    return parsed


def as_count(cell: object, place: str) -> float:
    """Read a flag or a count. A count is whole, so the mark in 1,500 or 1.500 is one of thousands."""
    text = as_text(cell).casefold()
    if text in _FLAGS:
        return _FLAGS[text]
    if isinstance(cell, str) and re.fullmatch(r"[1-9]\d{0,2}([.,'\u2019]\d{3})+", text):
        return int(re.sub(r"\D", "", text))
    if (count := as_number(cell, place)) < 0:
        raise UserError(f"{place}: the count {count:g} is negative")
    return count


def as_position(cell: object, place: str) -> float | None:
    """Read a position, in which a mark is one of decimals. A negative one is how some logs write an unknown one."""
    position = as_number(as_text(cell).replace(",", "."), place)
    return round(position, 1) if position >= 0 else None
