"""The `table` dataset: queries, items and judgments in the user's own tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from qrl.api import (
    Columns,
    Draft,
    InputPath,
    Presentation,
    Queries,
    Record,
    Row,
    UserError,
    as_id,
    as_text,
    normalize,
    read_table,
)
from qrl_plugins.datasets.readers.cells import as_date, as_lines, as_weight, day_comes_first
from qrl_plugins.datasets.readers.columns import ITEMS, QUERIES, Column, extra_columns, extra_fields, with_own_names
from qrl_plugins.datasets.readers.feeds import Feed, feed_format
from qrl_plugins.datasets.readers.grades import LABELS
from qrl_plugins.datasets.readers.item_ids import ProductIds, TableIds
from qrl_plugins.datasets.readers.records import Account, distinct
from qrl_plugins.datasets.splitting import SplitMarks, Splitting
from qrl_plugins.datasets.table_draft import draft_table
from qrl_plugins.datasets.table_items import feed_items, table_items
from qrl_plugins.datasets.table_judgments import Judging, Rules


class Table(Splitting):
    """Queries, items and judgments, each in a table."""

    name = "table"
    presentation = Presentation(corpus="catalogue")

    queries_file: InputPath | None = Field(None, alias="queries")
    """A table of queries. Without it, the queries are the texts that the judgments name."""
    eval: InputPath | None = None
    """A table of the evaluation queries. Without it, `eval_ids`, a `split` column or a seeded split chooses them."""
    items_file: InputPath | None = Field(None, alias="items")
    """A table of items, a Shopify export or a Google Merchant feed. A backend that searches a service needs none."""
    feed: bool = True
    """Whether a Shopify export or a Merchant feed is read as products. If not, it is a plain table of items."""
    judgments: InputPath | None = None
    """A table of graded or clicked pairs, a search log, or TREC qrels."""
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
    click_ratio: float = Field(0.5, ge=0)
    """In a log with impressions or positions, the share of its expected clicks that a relevant pair must have."""

    @model_validator(mode="after")
    def _has_queries(self) -> Self:
        if not (self.queries_file or self.judgments):
            raise ValueError("give queries, judgments or both")
        return self

    def queries(self) -> Queries:
        self._require_fields()
        account, marks = Account(), SplitMarks()
        weighted: set[str] = set()
        listed = self._read_queries(self.queries_file, account, weighted, marks) if self.queries_file else []
        evaluation = self._read_queries(self.eval, account, weighted) if self.eval else None
        known = {query.id: query for query in (*listed, *(evaluation or ()))}
        rules = Rules(self.columns, self.grades, self.threshold, "threshold" in self.model_fields_set, self.click_ratio)
        judging = Judging(rules, known, not self.queries_file, self._item_ids(account), account, marks)
        judgments, irrelevant = judging.read(self.judgments, self.eval_judgments)
        if self.columns.get("split") and not (marks.training or marks.held_out):
            raise UserError(f"data.columns.split: neither the queries nor the judgments have '{self.columns['split']}'")
        if not self.queries_file:
            listed = list(known.values())[len(evaluation or ()) :]
        if self.columns.get("weight") != "" and (traffic := judging.traffic(unless=weighted)):
            listed = _with_weights(listed, traffic)
            evaluation = evaluation and _with_weights(evaluation, traffic)
        train, evaluation = self.split(listed, marks, account, evaluation)
        return Queries(train, evaluation, judgments, irrelevant, account.notes, account.sources)

    def items(self) -> Iterator[Record]:
        if self.items_file is None:
            return iter(())
        if feed := self._feed():
            return feed_items(feed.read(self.items_file, self.columns, extra_columns(self.fields), Account()))
        return distinct(table_items(self.items_file, self.columns, self.fields, Account()))

    def item_files(self) -> Sequence[Path]:
        return [self.items_file] if self.items_file else []

    def item_options(self) -> object:
        feed = self._feed()
        return [self.columns, self.fields, *([feed.name] if feed else [])]

    def read_query_table(self, path: Path) -> Iterator[Record]:
        return distinct(_query_records(list(read_table(path, self._columns(QUERIES), ["query"]))))

    @classmethod
    def draft(cls, files: Sequence[Path], options: Mapping[str, Any]) -> Draft:
        return draft_table(files, options)

    def _columns(self, usual: Columns) -> Columns:
        return {**with_own_names(usual, self.columns), **extra_columns(self.fields)}

    def _named(self, *columns: Column) -> list[str]:
        """Return those of `columns` that the user has named, and that the table must therefore have."""
        return [column for column in columns if self.columns.get(column)]

    def _feed(self) -> Feed | None:
        if not (self.items_file and self.feed):
            return None
        if not (feed := feed_format(self.items_file, self.columns)) and self.columns.get("feed_id"):
            raise UserError(
                f"data.columns.feed_id: {self.items_file} is no product feed, which has a title and a handle or an id."
                " Name a plain table's ids in data.columns.item_id"
            )
        return feed

    def _require_fields(self) -> None:
        if not self.fields:
            return
        found: set[str] = set()
        if self.queries_file:
            found.update(_first_columns(read_table(self.queries_file, self._columns(QUERIES), ["query"])))
        if self.items_file and (feed := self._feed()):
            columns = {**feed.columns, **extra_columns(self.fields)}
            found.update(_first_columns(read_table(self.items_file, columns, feed.required, feed.repeated)))
        elif self.items_file:
            found.update(_first_columns(read_table(self.items_file, self._columns(ITEMS), ["item_id"])))
        if missing := [name for name in self.fields if not found >= extra_columns([name]).keys()]:
            raise UserError(f"data.fields: neither the queries nor the items have a column '{missing[0]}'")

    def _read_queries(
        self, path: Path, account: Account, weighted: set[str], marks: SplitMarks | None = None
    ) -> list[Record]:
        """Read a table of queries. Without `marks` it is the evaluation table, where a split column has no say.

        If it has weights, the queries' ids are added to `weighted`.
        """
        table = read_table(path, self._columns(QUERIES), ["query", *self._named("weight", "answers")])
        rows = list(table)
        records = list(_query_records(rows))
        if "weight" in table.used():
            weighted.update(record.id for _, record in records)
        if marks:
            for (place, row), (_, record) in zip(rows, records, strict=True):
                marks.read(record.id, row, place)
        account.sources.append(table.describe("queries") if marks else table.describe("evaluation queries", ["split"]))
        return list(distinct(records, account.notes, "queries"))

    def _item_ids(self, account: Account) -> ProductIds | TableIds:
        if self.items_file is None:
            return TableIds(())
        if feed := self._feed():
            return ProductIds(feed.read(self.items_file, self.columns, extra_columns(self.fields), account))
        items = table_items(self.items_file, self.columns, self.fields, account)
        return TableIds({item.id for item in distinct(items, account.notes, "items")})


def _first_columns(rows: Iterable[tuple[str, Row]]) -> set[str]:
    return {column for _, row in islice(rows, 100) for column in row}


def _query_records(rows: Sequence[tuple[str, Row]]) -> Iterator[tuple[str, Record]]:
    day_first = day_comes_first(row.get("date") for _, row in rows)
    for place, row in rows:
        if not (text := as_text(row["query"])):
            raise UserError(f"{place}: the query is empty")
        key = as_id(row["query_id"], place) if "query_id" in row else normalize(text)
        date, weight = as_date(row.get("date"), place, day_first), as_weight(row.get("weight", 1), place)
        answers = tuple(as_lines(row.get("answers")))
        yield place, Record(key, text, {"query": text, **extra_fields([row])}, date, weight, answers)


def _with_weights(queries: Sequence[Record], weights: Mapping[str, float]) -> list[Record]:
    return [replace(query, weight=weights.get(query.id, query.weight)) for query in queries]
