"""Finding the wanted columns in a table's header, whatever the file's format."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from qrl.core.errors import UserError

LINES_BEFORE_HEADER = 20
_TOTALS = ("Grand total", "Grand Total")

Columns = Mapping[str, Sequence[str | re.Pattern[str]]]
"""Maps each wanted column to the names that a file may give it, in order of preference.

Names are compared without case, spacing or punctuation. A pattern must match the whole of a name's lower-case words,
joined by single spaces.
"""
Row = dict[str, Any]
"""Maps a wanted column to its cell. A column that the file lacks has no key."""
Required = Sequence[str | tuple[str, ...]]
"""The columns that a table must have. Of those in a tuple, one is enough."""

Line = tuple[int, Sequence[Any]]
"""A row's number in its file, and its cells."""


class MissingColumn(UserError):
    """No header in the file names all the required columns."""


@lru_cache(4096)
def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _is_named(name: str, alias: str | re.Pattern[str]) -> bool:
    words = _words(name[:200])
    if isinstance(alias, str):
        return words.replace(" ", "") == _words(alias[:200]).replace(" ", "")
    return bool(alias.fullmatch(words))


def _is_total(cells: Sequence[Any], names: Sequence[str], found: Mapping[str, int]) -> bool:
    """Google Analytics labels its totals after the last column. Others label the first, and give numbers but no id."""
    if not any(names[len(cells) - 1 :]):
        return cells[-1] in _TOTALS
    others = {at: str(cell) for at, cell in enumerate(cells) if cell not in ("", *_TOTALS)}
    has_id = any(at in others for column, at in found.items() if column.rpartition("_")[2] == "id")
    has_words = any(map(str.isalpha, "".join(others.values())))
    return cells[0] in _TOTALS and bool(others) and not has_id and not has_words


class Header:
    """Recognises one table's header, turns its lines into rows, and records which columns were taken."""

    def __init__(self, path: Path, columns: Columns, required: Required, repeated: Collection[str] = ()) -> None:
        self.path, self._columns, self._repeated = path, columns, repeated
        self._required = [(options,) if isinstance(options, str) else options for options in required]
        self.names: list[str] = []
        """The names of all the file's columns."""
        self.used: dict[str, str] = {}
        """The file's name for each wanted column that it has."""
        self.gathered: dict[str, list[str]] = {}
        """All of the file's names for each repeated column that it has."""
        self.remarks: list[str] = []
        """Sentences about other parts of the file that are not read, such as further sheets."""
        self._nearest: tuple[int, list[str], list[tuple[str, ...]]] = (-1, [], self._required)

    def match(self, cells: Sequence[Any], place: str) -> dict[str, int] | None:
        """Return the position of each wanted column if `cells` is the header, and None otherwise."""
        names = [str(cell).strip() for cell in cells]
        found = {}
        for column, aliases in self._columns.items():
            positions = (at for alias in aliases for at, name in enumerate(names) if _is_named(name, alias))
            if (position := next(positions, None)) is not None:
                found[column] = position
        if missing := [options for options in self._required if not found.keys() & set(options)]:
            shown = [name[:40] for name in names if name]
            self._nearest = max(self._nearest, (len(found), shown, missing), key=lambda near: (near[0], len(near[1])))
            return None
        for column, at in found.items():
            if column not in self._repeated and sum(_is_named(name, names[at]) for name in names) > 1:
                raise UserError(f"{place}: the column '{names[at]}' appears twice")
        self.names = list(dict.fromkeys([*self.names, *filter(_words, names)]))
        self.used = {column: names[at] for column, at in found.items()} | self.used
        return found

    def _gather(self, names: Sequence[str]) -> dict[str, list[int]]:
        """Return all the positions of each repeated column that a header has."""
        found = {}
        for column in self._repeated:
            aliases = self._columns[column]
            if positions := [at for at, name in enumerate(names) if any(_is_named(name, alias) for alias in aliases)]:
                found[column] = positions
                taken = [*self.gathered.get(column, ()), *(names[at] for at in positions)]
                self.gathered[column] = list(dict.fromkeys(taken))
        return found

    def refusal(self, place: str | None = None) -> MissingColumn:
        """Return the error for a file without a header. It describes the line that came nearest to being one."""
        _, present, missing = self._nearest
        wanted = "; ".join(
            " or ".join(alias for column in options for alias in self._columns[column] if isinstance(alias, str))
            for options in missing
        )
        return MissingColumn(
            f"{place or self.path}: lacks the column {wanted}. It has {', '.join(present[:20]) or 'none'}"
        )

    def pick(self, objects: Iterable[tuple[str, Row]]) -> Iterator[tuple[str, Row]]:
        """Turn JSON objects into rows. A key of a nested object is read as `outer.inner`."""
        known: dict[tuple[str, ...], tuple[dict[str, int] | None, dict[str, list[int]]]] = {}
        for place, row in objects:
            for outer in [key for key, value in row.items() if type(value) is dict]:
                row |= {f"{outer}.{inner}": value for inner, value in row.pop(outer).items()}
            if (keys := tuple(row)) not in known:
                known[keys] = self.match(keys, place), self._gather(keys)
            found, gathered = known[keys]
            if found is None:
                raise self.refusal(place)
            picked = {column: row[keys[at]] for column, at in found.items()}
            for column, positions in gathered.items():
                picked[column] = [row[keys[at]] for at in positions]
            yield place, picked

    def rows(self, header: Line, found: dict[str, int], lines: Iterable[Line]) -> Iterator[tuple[str, Row]]:
        """Turn the lines below `header` into rows. Blank lines, repeats of the header and totals are skipped."""
        if header[0] > 1:
            self.remarks.append(f"Its header is on line {header[0]}, and what is above that is not read.")
        names, file = [str(cell).strip() for cell in header[1]], str(self.path)
        needed = max((min(found[key] for key in options if key in found) for options in self._required), default=0)
        unnamed = [at for at, name in enumerate(names) if not name]
        gathered = self._gather(names)
        for number, raw in lines:
            place, cells = f"{file}:{number}", [cell.strip() if type(cell) is str else cell for cell in raw]
            if cells.count("") == len(cells) or cells == names:
                continue
            if (cells[0] in _TOTALS or cells[-1] in _TOTALS) and _is_total(cells, names, found):
                self.remarks.append(f"Line {number} is a total, and is not read.")
                continue
            if any(cells[len(names) :]):
                raise UserError(
                    f"{place}: {len(cells)} cells for {len(names)} columns; quote text that holds the delimiter"
                )
            # A spreadsheet pads a comment with empty cells. Google Analytics opens each table's with a rule.
            if str(cells[0]).startswith("#" if len(cells) <= needed else "# ---"):
                raise UserError(f"{place}: a comment follows the rows. Keep one table, with comments only above it")
            if len(cells) <= needed:
                raise UserError(f"{place}: the row ends before its {names[needed]}")
            cells += [""] * (len(names) - len(cells))
            if unnamed and (filled := [at for at in unnamed if cells[at] != ""]):
                self.remarks += [f"Column {at + 1} has no name, and is not read." for at in filled]
                unnamed = [at for at in unnamed if at not in filled]
            row = {column: cells[at] for column, at in found.items()}
            for column, positions in gathered.items():
                row[column] = [cells[at] for at in positions]
            yield place, row
