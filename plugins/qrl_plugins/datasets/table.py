from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from qrl.api import (
    Columns,
    Draft,
    InputPath,
    Queries,
    Record,
    Row,
    UserError,
    as_id,
    as_text,
    normalize,
    read_table,
)
from qrl_plugins.datasets.drafts import table_draft
from qrl_plugins.datasets.readers.cells import as_date, as_lines, as_number, day_comes_first
from qrl_plugins.datasets.readers.columns import ITEMS, JUDGMENTS, QUERIES, Column
from qrl_plugins.datasets.readers.judgments import WORDS, Tally, judgment_rows
from qrl_plugins.datasets.readers.records import Splitting, distinct

_HELD_OUT = {"train": False, "training": False, "eval": True, "evaluation": True, "test": True, "dev": True}


class Table(Splitting):
    """Queries, items and judgments, each a table."""

    queries_file: InputPath | None = Field(None, alias="queries")
    """Without it, the queries are the texts that the judgments name."""
    eval: InputPath | None = None
    """A table of the evaluation queries. Without it, a `split` column, `eval_ids` or a seeded split."""
    items_file: InputPath | None = Field(None, alias="items")
    """A backend that searches a service needs none."""
    judgments: InputPath | None = None
    columns: dict[Column, str] = Field({})
    """Your names for the columns, where they are not the usual ones."""
    fields: list[str] = Field([])
    """More columns, of the items or the queries, for prompts to show and indexes to hold."""
    grades: dict[str, float] = Field(WORDS)
    """The number for each label that is a word."""
    threshold: float | None = None
    """The least grade, or number of clicks, that is relevant. By default, any above 0."""

    name = "table"

    @model_validator(mode="after")
    def _has_queries(self) -> Self:
        if not (self.queries_file or self.judgments):
            raise ValueError("give queries, judgments or both")
        return self

    def queries(self) -> Queries:
        self._require_fields()
        notes: Counter[str] = Counter()
        rows = self._query_rows(self.queries_file)
        listed = list(distinct(self._records(rows), notes, "queries"))
        held_out = list(distinct(self._records(self._query_rows(self.eval)), notes, "queries"))
        known = {query.id: query for query in (*listed, *held_out)}
        tally = self._tally(known, notes)
        listed = listed if self.queries_file else list(known.values())[len(held_out) :]
        if self.eval is None and self.eval_ids is None and rows and "split" in rows[0][1]:
            chosen = {
                record.id for (at, row), (_, record) in zip(rows, self._records(rows), strict=True) if _held(row, at)
            }
            listed, held_out = ([each for each in listed if (each.id in chosen) is side] for side in (False, True))
        elif self.eval is None:
            listed, held_out = self.split(listed)
        return Queries(listed, held_out, *tally.result(self.threshold), notes)

    def items(self) -> Iterator[Record]:
        return distinct(self._items())

    def item_files(self) -> Sequence[Path]:
        return [self.items_file] if self.items_file else []

    def item_options(self) -> object:
        return [self.columns, self.fields]

    def read_query_table(self, path: Path) -> Iterator[Record]:
        return distinct(self._records(list(read_table(path, self._columns(QUERIES), ["query"]))))

    @classmethod
    def draft(cls, files: Sequence[Path]) -> Draft:
        return table_draft(files)

    def _columns(self, usual: Columns) -> Columns:
        """A name that the user gives comes first. An id may go by its usual name in one of the tables."""
        given: dict[str, str] = {str(column): name for column, name in self.columns.items()}
        taken = {name.casefold() for name in given.values()}
        return {
            column: [*given.get(column, "").splitlines(), *(name for name in names if name not in taken)]
            if column not in given or column.endswith("_id")
            else [given[column]]
            for column, names in usual.items()
        } | {f"+{name}": [name] for name in self.fields}

    def _require_fields(self) -> None:
        tables = {self.queries_file: (QUERIES, "query"), self.items_file: (ITEMS, "item_id")}
        for name in self.fields:
            read = ((path, {**self._columns(usual), "": [name]}, key) for path, (usual, key) in tables.items() if path)
            if not any(
                "" in row for path, columns, key in read for _, row in islice(read_table(path, columns, [key]), 100)
            ):
                raise UserError(f"data.fields: neither the queries nor the items have a column '{name}'")

    def _query_rows(self, path: Path | None) -> list[tuple[str, Row]]:
        named = [column for column in ("weight", "answers", "split") if column in self.columns]
        return list(read_table(path, self._columns(QUERIES), ["query", *named])) if path else []

    def _records(self, rows: Sequence[tuple[str, Row]]) -> Iterator[tuple[str, Record]]:
        day_first = day_comes_first(row.get("date") for _, row in rows)
        for place, row in rows:
            if not (text := as_text(row["query"])):
                raise UserError(f"{place}: the query is empty")
            if (weight := as_number(row.get("weight", 1), place)) < 0:
                raise UserError(f"{place}: the weight {weight:g} is negative")
            key = as_id(row["query_id"], place) if "query_id" in row else normalize(text)
            date, answers = as_date(row.get("date"), place, day_first), tuple(as_lines(row.get("answers")))
            yield place, Record(key, text, {"query": text, **_extra(row)}, date, weight, answers)

    def _items(self) -> Iterator[tuple[str, Record]]:
        named = [column for column in ("category", "description") if column in self.columns]
        required = ["item_id", "title" if "title" in self.columns else ("title", "description"), *named]
        for place, row in read_table(self.items_file, self._columns(ITEMS), required) if self.items_file else ():
            fields = {name: as_text(row[name]) for name in ("title", "category", "description") if name in row}
            key, date = as_id(row["item_id"], place), as_date(row.get("date"), place)
            yield place, Record(key, fields.get("title", ""), fields | _extra(row), date)

    def _tally(self, known: dict[str, Record], notes: Counter[str]) -> Tally:
        """Without a table of queries, those that the judgments name are added to `known`."""
        tally = Tally(self.grades, notes)
        if self.judgments is None:
            return tally
        spell_item = _speller({item.id for item in distinct(self._items(), notes, "items")})
        spell_query, by_text = _speller(known.keys()), _by_text(known.values())
        named = tuple(column for column in ("grade", "clicks") if column in self.columns)
        for place, row in judgment_rows(self.judgments, self._columns(JUDGMENTS), named):
            text = as_text(row.get("query"))
            keys = [spell_query(as_id(row["query_id"], place))] if "query_id" in row else by_text.get(normalize(text))
            for key in keys or [normalize(text)]:
                if key not in known and text and not self.queries_file:
                    known[key] = Record(key, text, {"query": text})
                if key in known:
                    tally.add(key, row, place, spell_item)
                else:
                    notes["judgments name an unknown query, and are left out"] += 1
        return tally


def _extra(row: Row) -> dict[str, str]:
    return {"_".join(name[1:].split()): as_text(cell) for name, cell in row.items() if name.startswith("+")}


def _held(row: Row, place: str) -> bool:
    if (held_out := _HELD_OUT.get(as_text(row["split"]).casefold())) is None:
        raise UserError(f"{place}: the split '{row['split']}' should be one of {', '.join(_HELD_OUT)}")
    return held_out


def _by_text(queries: Iterable[Record]) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for query in queries:
        ids.setdefault(normalize(query.text), []).append(query.id)
    return ids


def _speller(ids: Collection[str]) -> Callable[[str], str]:
    """A spreadsheet drops leading zeros, so an unknown number stands for the one known id that equals it."""
    numbers = Counter(key.lstrip("0") for key in ids if key.isdecimal())
    sole = {key.lstrip("0"): key for key in ids if numbers[key.lstrip("0")] == 1 and key.isdecimal()}
    return lambda key: key if key in ids else sole.get(key.lstrip("0"), key)
