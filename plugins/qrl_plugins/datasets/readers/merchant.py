"""Google Merchant Center's product feed. Each row is a variant, and `item_group_id` says which belong together."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set

from qrl.api import Columns, Required, Row, UserError, as_id, as_text
from qrl_plugins.datasets.readers.cells import is_empty
from qrl_plugins.datasets.readers.products import Variant


def _attribute(*names: str) -> tuple[str, ...]:
    """A table that was made from the XML keeps the prefix of Google's namespace."""
    return (*names, *(f"g:{name}" for name in names))


_OPTIONS = ("color", "size", "material", "pattern")
COLUMNS: Columns = {
    "id": _attribute("id", "offer_id"),
    "group": _attribute("item_group_id"),
    "title": _attribute("title"),
    "description": _attribute("description", "summary", "content"),
    "generated title": (*_attribute("structured_title"), re.compile(r"(g )?structured title .+")),
    "generated description": (re.compile(r"(g )?structured description( .+)?"),),
    "category": _attribute("product_type"),
    "taxonomy": _attribute("google_product_category", "category"),
    "brand": _attribute("brand"),
    **{name: _attribute(name) for name in _OPTIONS},
    "color": _attribute("color", "colour"),
    "attributes": _attribute("gender", "age_group", "size_type", "product_highlight"),
    "details": (re.compile(r"(g )?product detail( .+)?"),),
    "sku": ("sku",),
    "mpn": _attribute("mpn"),
    "gtin": _attribute("gtin"),
    "link": _attribute("link"),
}
REQUIRED: Required = ["id", ("title", "generated title")]
REPEATED = ("category", "attributes", "details", "gtin")
SIGNS: Columns = {
    **{name: _attribute(name) for name in ("image_link", "availability", "price", "google_product_category")},
    "prefixed id": ("g:id",),
}

_CATEGORY_NUMBER = re.compile(r"^\d[\d.,E+ ]*(?:$|- )")
_SOURCE_TYPE = re.compile(r"^(?:trained_algorithmic_media|default)?:|:(?:trained_algorithmic_media|default)$")


def is_evident(columns: Set[str], _: Sequence[Row]) -> bool:
    """A table is a feed if it has the attributes that Google requires, or groups and another of Google's names."""
    has_groups = "group" in columns and bool(columns & {"image_link", "availability", "google_product_category"})
    return has_groups or "prefixed id" in columns or columns >= {"link", "image_link", "availability", "price"}


def read_variants(rows: Iterable[tuple[str, Row]]) -> Iterator[Variant]:
    rows = list(rows)
    # A database gives the parent 0 to all products that have none. Real variants have words in common.
    words = [set(as_text(row.get("title")).split()) for _, row in rows if as_text(row.get("group")) == "0"]
    zero_is_none = bool(words) and not set.intersection(*words)
    titles: dict[str, str] = {}
    for place, row in rows:
        cells = {name: as_text(cell) for name, cell in row.items()}
        key, title = as_id(row["id"], place), _text(cells, "title")
        if titles.setdefault(key, title) != title:
            raise UserError(f"{place}: the id '{key}' is already used by a product with another title")
        ids = {"id": key, **{kind: cells[kind] for kind in ("sku", "link", "gtin") if cells.get(kind)}}
        if not (is_empty(cells.get("group")) or (zero_is_none and cells["group"] == "0")):
            ids["group"] = as_id(row["group"], place)
        category, *other_categories = cells.get("category", "").splitlines() or [""]
        taxonomy = _CATEGORY_NUMBER.sub("", cells.get("taxonomy", ""))
        yield Variant(
            place,
            row,
            product=ids.get("group", key),
            ids=ids,
            title=title,
            html=_text(cells, "description"),
            category=category or taxonomy,
            options=[(name.capitalize(), cells[name]) for name in _OPTIONS if cells.get(name)],
            attributes=[
                cells.get("brand", ""),
                *cells.get("attributes", "").splitlines(),
                *(detail.replace(":", " ") for detail in cells.get("details", "").splitlines()),
                *(name for path in other_categories for name in path.split(">")),
            ],
            codes=[cells.get("sku", ""), cells.get("mpn", "")],
            hidden="" if title else "have no title",
        )


def _text(cells: dict[str, str], name: str) -> str:
    """A text that a model wrote is in an attribute of its own, with a word that says so."""
    return cells.get(name) or _SOURCE_TYPE.sub("", cells.get(f"generated {name}", "")).strip('"')
