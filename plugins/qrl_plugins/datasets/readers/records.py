"""What every dataset does with the records that it reads: dropping repeats, and keeping an account for the user."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from qrl.api import Record, UserError


@dataclass
class Account:
    """What a dataset tells the user about its reading. The fields become those of `Queries` with the same names."""

    notes: Counter[str] = field(default_factory=Counter)
    sources: list[str] = field(default_factory=list)


def distinct(
    records: Iterable[tuple[str, Record]], notes: Counter[str] | None = None, what: str = ""
) -> Iterator[Record]:
    """Drop exact repeats, counting them in `notes`, and refuse an id that two different records use."""
    seen: dict[str, int] = {}
    for place, record in records:
        content = hash((record.text, tuple(record.fields.items()), record.date, record.weight, record.answers))
        if record.id not in seen:
            seen[record.id] = content
            yield record
        elif seen[record.id] != content:
            raise UserError(f"{place}: the id '{record.id}' is already used by a different record")
        elif notes is not None:
            notes[f"{what} are repeats, and are read once"] += 1
