"""The numbered lines of a search strategy."""

from typing import Literal, NamedTuple

from qrl.core.types import Rewrite


class Combination(NamedTuple):
    """Operands joined by one operator. NOT takes the other operands away from the first."""

    operator: Literal["AND", "OR", "NOT"]
    operands: tuple["int | str | Combination", ...]
    """A number stands for that line, and a string is a query for terms that are written beside the numbers."""


class Line(NamedTuple):
    """One line of a strategy. The last line is the whole search."""

    number: int
    text: str
    """What is written after the number, such as `#1 AND #2`."""
    query: Rewrite
    """The same search with its references written out, so that it can run alone."""
    combines: Combination | None = None
    """How it combines earlier lines, if it refers to any."""
    dates: tuple[str, ...] = ()
    """The date limits that are written in it."""
    notes: tuple[str, ...] = ()
    """Warnings for whoever wrote it."""
