"""Shopify's product export. A product's first row has its texts, and its other rows a variant or only an image."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set

from qrl.api import Columns, Required, Row, UserError, as_id, as_text
from qrl_plugins.datasets.readers.products import Variant

_OPTIONS = (1, 2, 3)
COLUMNS: Columns = {
    "handle": ("handle", "url_handle"),
    "title": ("title",),
    "description": ("body_html", "description"),
    "brand": ("vendor",),
    "category": ("type", "custom_product_type", "product_type"),
    "taxonomy": ("product_category", "standardized_product_type", "standard_product_type", "category"),
    "tags": ("tags",),
    **{f"option{n} {part}": (f"option{n}_{part}",) for n in _OPTIONS for part in ("name", "value")},
    "attributes": (re.compile(r".+ product metafields shopify (?!discovery).+|google shopping (gender|age group)"),),
    "sku": ("variant_sku", "sku"),
    "mpn": ("google_shopping_mpn", "google_shopping_manufacturer_part_number_mpn"),
    "barcode": ("variant_barcode", "barcode", "variant_barcodes", "barcodes"),
    "product id": ("id", "product_id"),
    "variant id": ("variant_id",),
    "status": ("status",),
    "published": ("published", "published_on_online_store"),
}
REQUIRED: Required = ["handle", "title"]
REPEATED = ("attributes",)
SIGNS: Columns = {"own names": ("url_handle", "body_html", "variant_sku", "variant_price", "published_on_online_store")}

_HIDDEN = {"": "", "active": "", "draft": "are drafts", "archived": "are archived", "unlisted": "are unlisted"}
_PUBLISHED = dict.fromkeys(("", "true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)
_OF_PRODUCT = ("title", "description", "brand", "category", "taxonomy", "tags", "attributes", "status", "published")
_IDS = ("handle", "sku", "variant id", "product id", "barcode")


def is_evident(columns: Set[str], rows: Sequence[Row]) -> bool:
    """A table with a handle is Shopify's if it has its options, or two of its own names for columns.

    One name is enough if a product has untitled rows, or if no column could be a plain table's id.
    """
    titled = {as_text(row["handle"]) for row in rows if as_text(row["title"])} - {""}
    has_untitled_rows = any(as_text(row["handle"]) in titled for row in rows if not as_text(row["title"]))
    needed = 1 if has_untitled_rows or "plain id" not in columns else 2
    return "option1 value" in columns or any(len(row.get("own names", ())) >= needed for row in rows)


def read_variants(rows: Iterable[tuple[str, Row]]) -> Iterator[Variant]:
    """Yield each variant with its product's texts, wherever in the file the product's own row is."""
    products: dict[str, list[tuple[str, Row]]] = {}
    for place, row in rows:
        if not as_text(row["handle"]):
            raise UserError(f"{place}: the handle is empty, so the row belongs to no product")
        products.setdefault(as_id(row["handle"], place), []).append((place, row))
    for handle, own in products.items():
        if (head := next((line for line in own if as_text(line[1]["title"])), None)) is None:
            raise UserError(f"{own[0][0]}: no row of the product '{handle}' has a title")
        hidden = _why_hidden(*head)
        inherited = {name: head[1][name] for name in (*_OF_PRODUCT, "product id") if name in head[1]}
        inherited |= {f"option{n} name": head[1].get(f"option{n} name") for n in _OPTIONS}
        if "product id" in inherited and head[1].get("feed_id") == inherited["product id"]:
            inherited["feed_id"] = inherited["product id"]
        for place, row in own:
            if as_text(row["title"]) not in ("", as_text(head[1]["title"])):
                raise UserError(f"{place}: the handle '{handle}' is already used by a product with another title")
            if row is head[1] or any(as_text(row.get(name)) for name in ("option1 value", "sku", "variant id")):
                yield _variant(place, row | inherited, hidden)


def _variant(place: str, row: Row, hidden: str) -> Variant:
    # Shopify puts an apostrophe before a number, so that a spreadsheet keeps it as text.
    cells = {name: as_text(cell).removeprefix("'") for name, cell in row.items()}
    options = [(cells[f"option{n} name"], cells.get(f"option{n} value", "")) for n in _OPTIONS]
    taxonomy = "" if cells.get("taxonomy") == "Uncategorized" else cells.get("taxonomy", "")
    return Variant(
        place,
        row,
        product=as_id(row["handle"], place),
        ids={kind: cells[kind] for kind in _IDS if cells.get(kind)},
        title=as_text(row["title"]),
        html=cells.get("description", ""),
        category=cells.get("category") or taxonomy,
        options=[
            ("" if name == "Title" else name, value) for name, value in options if value not in ("", "Default Title")
        ],
        attributes=[
            cells.get("brand", ""),
            *cells.get("tags", "").split(","),
            *re.split(r"[;\n]", cells.get("attributes", "")),
        ],
        codes=[cells.get("sku", ""), cells.get("mpn", "")],
        hidden=hidden,
    )


def _why_hidden(place: str, row: Row) -> str:
    status = as_text(row.get("status")).casefold()
    if status not in _HIDDEN:
        raise UserError(
            f"{place}: the status '{status}' should be one of {', '.join(filter(None, _HIDDEN))}. To leave the column"
            ' unread, set data.columns.status to ""'
        )
    if (published := as_text(row.get("published")).casefold()) not in _PUBLISHED:
        raise UserError(
            f"{place}: Published is '{published}', and should be true or false. To leave the column unread, set"
            ' data.columns.published to ""'
        )
    return _HIDDEN[status] or ("" if _PUBLISHED[published] else "are not published")
