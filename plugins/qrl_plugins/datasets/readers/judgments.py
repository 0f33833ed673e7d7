"""Reading judgments: grades, click counts or TREC qrels."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from qrl.api import (
    Columns,
    MissingColumn,
    Required,
    Row,
    UserError,
    as_id,
    as_text,
    column_names,
    open_bytes,
    open_text,
    read_table,
)
from qrl_plugins.datasets.readers.cells import as_number

WORDS: dict[str, float] = {
    "exact": 2,
    "partial": 1,
    "irrelevant": 0,
    "relevant": 1,
    "not relevant": 0,
    "yes": 1,
    "no": 0,
    "true": 1,
    "false": 0,
}


def judgment_rows(path: Path, columns: Columns, required: tuple[str, ...] = ()) -> Iterator[tuple[str, Row]]:
    """A file without a header is read as TREC qrels: query, iteration, item and grade."""
    needed: Required = [("query_id", "query"), "item_id", *required]
    try:
        rows = read_table(path, columns, needed)
        for place, row in islice(rows, 1):
            names = column_names(path, columns, needed)
            if not row.keys() & {"grade", "clicks"} and len(names) > len(row):
                raise UserError(
                    f"{path}: none of {', '.join(names)} is known as the grade. Name it in data.columns.grade, or keep"
                    " only the query and the item if every row is relevant"
                )
            yield place, row
        yield from rows
    except MissingColumn:
        if not _is_trec(path):
            raise
        with open_text(path) as stream:
            for number, cells in enumerate(map(str.split, stream), start=1):
                if len(cells) == 4:
                    yield f"{path}:{number}", {"query_id": cells[0], "item_id": cells[2], "grade": cells[3]}
                elif cells:
                    raise UserError(f"{path}:{number}: a line of TREC qrels has 4 columns, not {len(cells)}") from None


def _is_trec(path: Path) -> bool:
    with open_bytes(path) as stream:
        cells = next(filter(None, map(bytes.split, stream)), [])
    return len(cells) == 4 and cells[3].lstrip(b"-").isdigit()


class Tally:
    """Clicks on a pair add up. Of its grades, the highest counts."""

    def __init__(self, words: Mapping[str, float], notes: Counter[str]) -> None:
        self._words, self._notes = {word.casefold(): grade for word, grade in words.items()}, notes
        self._grades: dict[str, dict[str, float]] = defaultdict(dict)
        self._clicks = False

    def add(self, query: str, row: Row, place: str, spell: Callable[[str], str] = str) -> None:
        item, grades = spell(as_id(row["item_id"], place)), self._grades[query]
        self._clicks = "clicks" in row and "grade" not in row
        grade = self._number(row.get("grade", row.get("clicks", 1)), place)
        if item in grades:
            self._notes["judgments repeat a pair"] += 1
            grade = grade + grades[item] if self._clicks else max(grade, grades[item])
        grades[item] = grade

    def result(self, threshold: float | None = None) -> tuple[dict[str, dict[str, int]], dict[str, list[str]]]:
        """The relevant items with their grades, and the others."""
        least = math.ulp(0) if threshold is None else threshold
        relevant = {
            query: {
                item: 1 if self._clicks else max(1, math.ceil(grade)) for item, grade in each.items() if grade >= least
            }
            for query, each in self._grades.items()
        }
        others = {
            query: [item for item, grade in each.items() if grade < least] for query, each in self._grades.items()
        }
        return {query: grades for query, grades in relevant.items() if grades}, others

    def _number(self, cell: object, place: str) -> float:
        text = as_text(cell)
        if (grade := self._words.get(text.casefold())) is not None:
            return grade
        if text.isdecimal():
            return int(text)
        if not any(map(str.isdigit, text)):
            raise UserError(f"{place}: the label '{text}' should be a number or one of {', '.join(self._words)}")
        return as_number(cell, place)
