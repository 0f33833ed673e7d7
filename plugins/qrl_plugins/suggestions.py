"""Parts of a query that an index suggests, as a prompt's `{feedback}` shows them."""

from collections.abc import Iterable
from typing import NamedTuple

from qrl.api import Record

DEFAULT_COUNT = 4


class Suggestion(NamedTuple):
    text: str
    hits: int


def show(suggestions: Iterable[Suggestion]) -> str:
    return "\n".join(f"{text}: {hits}" for text, hits in suggestions)


def shown(record: Record) -> list[str]:
    return [line.rpartition(": ")[0] for line in record.fields.get("feedback", "").splitlines()]


def any_clause(clauses: Iterable[str]) -> str:
    return " OR ".join(f"({clause})" for clause in clauses)
