"""Parts of a query that an index suggests, as a prompt's `{feedback}` shows them."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from pyroaring import AbstractBitMap, FrozenBitMap

from qrl.api import Record

DEFAULT_COUNT = 4


class Suggestion(NamedTuple):
    text: str
    hits: int


def cover(
    offered: Mapping[str, AbstractBitMap], value: Callable[[AbstractBitMap], float], count: int
) -> list[Suggestion]:
    """Greedily, the parts whose hits add most to the value of those before them."""
    covered: AbstractBitMap = FrozenBitMap()
    chosen: list[Suggestion] = []
    while offered and len(chosen) < count:
        best = max(offered, key=lambda part: value(covered | offered[part]))
        if value(covered | offered[best]) <= value(covered):
            break
        covered = covered | offered[best]
        chosen.append(Suggestion(best, len(offered[best])))
    return chosen


def show(suggestions: Iterable[Suggestion]) -> str:
    return "\n".join(f"{text}: {hits}" for text, hits in suggestions)


def shown(record: Record) -> list[str]:
    return [line.rpartition(": ")[0] for line in record.fields.get("feedback", "").splitlines()]


def any_clause(clauses: Iterable[str]) -> str:
    return " OR ".join(f"({clause})" for clause in clauses)
