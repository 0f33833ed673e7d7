"""Recognising a shop's product feed, and reading it as products."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from qrl.api import Columns, MissingColumn, Required, Row, UserError, as_id, as_text, file_kind, read_table
from qrl_plugins.datasets.readers import merchant, shopify
from qrl_plugins.datasets.readers.columns import ITEMS, with_own_names
from qrl_plugins.datasets.readers.products import Variant, visible
from qrl_plugins.datasets.readers.records import Account

_ROWS_SAMPLED = 100
_RENAMED = ("title", "description", "category", "status", "published")
_ADDED = ("feed_id", "item_id", "date")


@dataclass(frozen=True)
class Feed:
    """A format in which shops export their products."""

    name: str
    columns: Columns
    required: Required
    repeated: tuple[str, ...]
    signs: Columns
    """Columns that are not read, but help to recognise the format."""
    is_evident: Callable[[Set[str], Sequence[Row]], bool]
    """Whether a table has this format, given the columns that it has and its first rows."""
    read_variants: Callable[[Iterable[tuple[str, Row]]], Iterator[Variant]]
    default_id: str

    def read(
        self, path: Path, own_names: Mapping[Any, str], more: Columns, account: Account
    ) -> dict[str, list[Variant]]:
        """Return each product's variants, hidden ones included. `more` are further columns to keep in their rows."""
        named = {key: [name] if name else [] for key, name in own_names.items() if key in (*_RENAMED, *_ADDED)}
        columns = {**self.columns, **named, **more}
        # `item_id` names a column of the judgments, which the feed need not have.
        required = [*self.required, *(key for key, names in named.items() if names and key not in ("item_id", "date"))]
        table = read_table(path, columns, required, self.repeated)
        products: dict[str, list[Variant]] = {}
        for variant in self.read_variants(table):
            if key := as_text(variant.row.get("item_id")):
                variant.ids["named"] = key
            # In a Merchant feed, a product without variants has no group, and keeps its own id.
            if named.get("feed_id") and table.used()["feed_id"] != table.used().get("group"):
                if not (key := as_text(variant.row.get("feed_id")).removeprefix("'")):
                    account.notes[f"variants have no '{own_names['feed_id']}', and are left out"] += 1
                    continue
                variant.product = as_id(key, variant.place)
            products.setdefault(variant.product, []).append(variant)

        if not products:
            having = f" with a '{own_names['feed_id']}'" if named.get("feed_id") else ""
            raise UserError(f"{path} lists no products{having}")
        hidden = Counter(variants[0].hidden for variants in products.values() if not visible(variants))
        account.notes.update({f"products {why}, and are left out": count for why, count in hidden.items()})
        if hidden.total() == len(products):
            raise UserError(
                f"{path}: all of its products {' or '.join(hidden)}, so none is left to search. To read them all the"
                ' same, set data.columns.status or data.columns.published to ""'
            )
        shown = [len(visible(variants)) for variants in products.values()]
        key = f"'{own_names['feed_id']}'" if named.get("feed_id") else self.default_id
        account.sources += [
            table.describe("items"),
            f"It is {self.name}, in which {sum(shown):,} variants make {sum(map(bool, shown)):,} items. An item's id is"
            f" its {key}. If your search index has other ids, name their column in data.columns.feed_id.",
        ]
        return products


_FEEDS = (
    Feed(
        "a Shopify export",
        shopify.COLUMNS,
        shopify.REQUIRED,
        shopify.REPEATED,
        shopify.SIGNS,
        shopify.is_evident,
        shopify.read_variants,
        "handle",
    ),
    Feed(
        "a Google Merchant feed",
        merchant.COLUMNS,
        merchant.REQUIRED,
        merchant.REPEATED,
        merchant.SIGNS,
        merchant.is_evident,
        merchant.read_variants,
        "item_group_id, or else its id",
    ),
)


def feed_format(path: Path, own_names: Mapping[Any, str]) -> Feed | None:
    """Return the format of a product feed, or None for any other file.

    A plain table may share a few names with a feed, so one of them is no evidence. The user's `feed_id` is.
    """
    is_xml = file_kind(path) in (".xml", ".rss", ".atom")
    for feed in _FEEDS:
        columns = {**feed.columns, **feed.signs, "plain id": with_own_names(ITEMS, own_names)["item_id"]}
        # As repeated columns, those that a plain table has twice are no error.
        table = read_table(path, columns, feed.required, columns)
        try:
            rows = [row for _, row in islice(table, 1 if is_xml else _ROWS_SAMPLED)]
        except MissingColumn:
            continue
        if is_xml or own_names.get("feed_id") or feed.is_evident(table.used().keys(), rows):
            return feed
    return None
