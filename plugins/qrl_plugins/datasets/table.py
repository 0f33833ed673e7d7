"""The `table` dataset: queries, items and judgments in the user's own tables."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from qrl.api import (
    Columns,
    Draft,
    InputPath,
    Judgments,
    Presentation,
    Queries,
    Record,
    Required,
    Row,
    UserError,
    as_id,
    as_text,
    normalize,
    read_table,
)
from qrl_plugins.datasets.readers.cells import as_date, as_lines, as_weight, day_comes_first
from qrl_plugins.datasets.readers.columns import ITEMS, JUDGMENTS, QUERIES, Column, with_own_names
from qrl_plugins.datasets.readers.grades import LABELS, Tally
from qrl_plugins.datasets.readers.judgments import judgment_rows
from qrl_plugins.datasets.readers.records import Account, distinct
from qrl_plugins.datasets.splitting import SplitMarks, Splitting
from qrl_plugins.datasets.table_draft import draft_table

_EXTRA = "the field "
"""The prefix that sets the columns of `fields` apart from the usual ones in a row."""


class Table(Splitting):
    """Queries, items and judgments, each in a table."""

    name = "table"
    presentation = Presentation(corpus="catalogue")

    queries_file: InputPath | None = Field(None, alias="queries")
    """A table of queries. Without it, the queries are the texts that the judgments name."""
    eval: InputPath | None = None
    """A table of the evaluation queries. Without it, `eval_ids`, a `split` column or a seeded split chooses them."""
    items_file: InputPath | None = Field(None, alias="items")
    """A table of items. A backend that searches a service needs none."""
    judgments: InputPath | None = None
    """A table of graded or clicked pairs, or TREC qrels."""
    eval_judgments: InputPath | None = None
    """A second file of judgments, whose queries are held out for evaluation."""
    columns: dict[Column, str] = Field({})
    """Your names for the columns, where they are not the usual ones. An empty name leaves a column unread."""
    fields: list[str] = Field([])
    """More columns of the items or the queries, for prompts to show and indexes to hold."""
    grades: dict[str, float] = Field(LABELS)
    """The number for each label that is a word."""
    threshold: float | None = None
    """The lowest relevant grade or click count, or null for any above 0. A scale such as 1 to 5 requires it."""

    @model_validator(mode="after")
    def _has_queries(self) -> Self:
        if not (self.queries_file or self.judgments):
            raise ValueError("give queries, judgments or both")
        return self

    def queries(self) -> Queries:
        self._require_fields()
        account, marks = Account(), SplitMarks()
        listed = self._read_queries(self.queries_file, account, marks) if self.queries_file else []
        evaluation = self._read_queries(self.eval, account) if self.eval else None
        known = {query.id: query for query in (*listed, *(evaluation or ()))}
        judgments, irrelevant = self._tally(known, account, marks)
        if self.columns.get("split") and not (marks.training or marks.held_out):
            raise UserError(f"data.columns.split: neither the queries nor the judgments have '{self.columns['split']}'")
        if not self.queries_file:
            listed = list(known.values())[len(evaluation or ()) :]
        train, evaluation = self.split(listed, marks, account, evaluation)
        return Queries(train, evaluation, judgments, irrelevant, account.notes, account.sources)

    def items(self) -> Iterator[Record]:
        return distinct(self._read_items(Account()))

    def item_files(self) -> Sequence[Path]:
        return [self.items_file] if self.items_file else []

    def item_options(self) -> object:
        return [self.columns, self.fields]

    def read_query_table(self, path: Path) -> Iterator[Record]:
        return distinct(_query_records(list(read_table(path, self._columns(QUERIES), ["query"]))))

    @classmethod
    def draft(cls, files: Sequence[Path], options: Mapping[str, Any]) -> Draft:
        return draft_table(files, options)

    def _columns(self, usual: Columns) -> Columns:
        return {**with_own_names(usual, self.columns), **{_EXTRA + name: [name] for name in self.fields}}

    def _named(self, *columns: Column) -> list[str]:
        """Return those of `columns` that the user has named, and that the table must therefore have."""
        return [column for column in columns if self.columns.get(column)]

    def _require_fields(self) -> None:
        tables = [(self.queries_file, QUERIES, "query"), (self.items_file, ITEMS, "item_id")]
        found: set[str] = set()
        for path, usual, key in tables:
            if path and self.fields:
                found.update(*(row for _, row in islice(read_table(path, self._columns(usual), [key]), 100)))
        if missing := [name for name in self.fields if _EXTRA + name not in found]:
            raise UserError(f"data.fields: neither the queries nor the items have a column '{missing[0]}'")

    def _read_queries(self, path: Path, account: Account, marks: SplitMarks | None = None) -> list[Record]:
        """Read a table of queries. Without `marks` it is the evaluation table, where a split column has no say."""
        table = read_table(path, self._columns(QUERIES), ["query", *self._named("weight", "answers")])
        rows = list(table)
        records = list(_query_records(rows))
        if marks:
            for (place, row), (_, record) in zip(rows, records, strict=True):
                marks.read(record.id, row, place)
        account.sources.append(table.describe("queries") if marks else table.describe("evaluation queries", ["split"]))
        return list(distinct(records, account.notes, "queries"))

    def _read_items(self, account: Account) -> Iterator[tuple[str, Record]]:
        if self.items_file is None:
            return
        columns = self._columns(ITEMS)
        required: Required = ["item_id", ("title", "description"), *self._named("title", "category", "description")]
        dated = read_table(self.items_file, columns, required) if columns["date"] else ()
        day_first = day_comes_first(row.get("date") for _, row in dated)
        table = read_table(self.items_file, columns, required)
        for place, row in table:
            fields = {name: as_text(row[name]) for name in ("title", "category", "description") if name in row}
            key, date = as_id(row["item_id"], place), as_date(row.get("date"), place, day_first)
            yield place, Record(key, fields.get("title", ""), fields | _extra_fields(row), date)
        account.sources.append(table.describe("items"))
        if "title" not in table.used() and table.unused():
            account.sources.append("The items have no titles. If a column holds them, name it in data.columns.title.")

    def _tally(
        self, known: dict[str, Record], account: Account, marks: SplitMarks
    ) -> tuple[Judgments, dict[str, list[str]]]:
        """Read the items' ids and the judgments. Without a table of queries, add the judged ones to `known`."""
        spell_item = _speller({item.id for item in distinct(self._read_items(account), account.notes, "items")})
        files = [(path, held) for path, held in ((self.judgments, False), (self.eval_judgments, True)) if path]
        if not files:
            return {}, {}
        tally, find_queries = Tally(self.grades, account), self._query_finder(known)
        columns, named = with_own_names(JUDGMENTS, self.columns), self._named("grade", "clicks")
        for path, is_held_out in files:
            judged: set[str] = set()
            for place, row in judgment_rows(path, columns, account, named, needs_text=not self.queries_file):
                if (grade := tally.read_grade(row, place)) is None:
                    continue
                if not (keys := find_queries(row, place)):
                    account.notes["judgments name an unknown query, and are left out"] += 1
                for key in keys:
                    tally.add(key, row, grade, place, spell_item)
                    marks.read(key, row, place)
                    judged.add(key)
            if is_held_out:
                if not judged:
                    raise UserError(f"data.eval_judgments: {path} judges none of the known queries")
                marks.hold_out(judged, f"that {path} judges")
            elif self.eval_judgments:
                marks.training |= judged - marks.held_out
        if "threshold" not in self.model_fields_set:
            tally.require_evident_threshold(files[0][0])
        return tally.result(self.threshold)

    def _query_finder(self, known: dict[str, Record]) -> Callable[[Row, str], Sequence[str]]:
        """Return a function from a row of judgments to the ids of the queries that it names, by id or by text."""
        spell, listed, by_text = _speller(known.keys()), set(known), _ids_by_text(known.values())

        def find(row: Row, place: str) -> Sequence[str]:
            text = as_text(row.get("query"))
            if "query_id" not in row and (keys := by_text.get(normalize(text))):
                return keys
            key = spell(as_id(row["query_id"], place)) if "query_id" in row else normalize(text)
            if text and not self.queries_file and key not in listed:
                if key not in known:
                    known[key] = Record(key, text, {"query": text})
                elif text != known[key].text and normalize(text) != normalize(known[key].text):
                    raise UserError(f"{place}: the id '{key}' is already used by the query '{known[key].text}'")
            return [key] if key in known else []

        return find


def _query_records(rows: Sequence[tuple[str, Row]]) -> Iterator[tuple[str, Record]]:
    day_first = day_comes_first(row.get("date") for _, row in rows)
    for place, row in rows:
        if not (text := as_text(row["query"])):
            raise UserError(f"{place}: the query is empty")
        key = as_id(row["query_id"], place) if "query_id" in row else normalize(text)
        date, weight = as_date(row.get("date"), place, day_first), as_weight(row.get("weight", 1), place)
        answers = tuple(as_lines(row.get("answers")))
        yield place, Record(key, text, {"query": text, **_extra_fields(row)}, date, weight, answers)


def _extra_fields(row: Row) -> dict[str, str]:
    extra = (name for name in row if name.startswith(_EXTRA))
    return {"_".join(name.removeprefix(_EXTRA).split()): as_text(row[name]) for name in extra}


def _ids_by_text(queries: Iterable[Record]) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for query in queries:
        ids.setdefault(normalize(query.text), []).append(query.id)
    return ids


def _speller(ids: Collection[str]) -> Callable[[str], str]:
    """Return a function that restores the leading zeros that a spreadsheet dropped, where only one known id fits."""
    numbers = Counter(key.lstrip("0") for key in ids if key.isdecimal())
    sole = {key.lstrip("0"): key for key in ids if numbers[key.lstrip("0")] == 1 and key.isdecimal()}
    return lambda key: key if key in ids else sole.get(key.lstrip("0"), key)
