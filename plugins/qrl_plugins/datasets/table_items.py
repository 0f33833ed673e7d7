"""The items of the `table` dataset, from a plain table or a shop's product feed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from qrl.api import Record, Required, as_id, as_text, read_table
from qrl_plugins.datasets.readers.cells import as_date, day_comes_first
from qrl_plugins.datasets.readers.columns import ITEMS, Column, extra_columns, extra_fields, with_own_names
from qrl_plugins.datasets.readers.products import Variant, product_fields, visible
from qrl_plugins.datasets.readers.records import Account


def table_items(
    path: Path, own_names: Mapping[Column, str], fields: Collection[str], account: Account
) -> Iterator[tuple[str, Record]]:
    columns = {**with_own_names(ITEMS, own_names), **extra_columns(fields)}
    named = [column for column in ("title", "category", "description") if own_names.get(column)]
    required: Required = ["item_id", ("title", "description"), *named]
    dated = read_table(path, columns, required) if columns["date"] else ()
    day_first = day_comes_first(row.get("date") for _, row in dated)
    table = read_table(path, columns, required)
    for place, row in table:
        texts = {name: as_text(row[name]) for name in ("title", "category", "description") if name in row}
        key, date = as_id(row["item_id"], place), as_date(row.get("date"), place, day_first)
        yield place, Record(key, texts.get("title", ""), texts | extra_fields([row]), date)
    account.sources.append(table.describe("items"))
    if "title" not in table.used() and table.unused():
        account.sources.append("The items have no titles. If a column holds them, name it in data.columns.title.")


def feed_items(products: Mapping[str, Sequence[Variant]]) -> Iterator[Record]:
    day_first = day_comes_first(variant.row.get("date") for variants in products.values() for variant in variants)
    for key, variants in products.items():
        if shown := visible(variants):
            fields = product_fields(shown) | extra_fields([variant.row for variant in shown])
            yield Record(key, fields["title"], fields, as_date(shown[0].row.get("date"), shown[0].place, day_first))
