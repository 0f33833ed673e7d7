"""Joining the ids that judgments use to the ids of the items."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode

from qrl.api import MissingColumn, UserError, as_text, read_table
from qrl_plugins.datasets.readers.columns import JUDGMENTS
from qrl_plugins.datasets.readers.products import Variant, visible

_ROWS_SAMPLED = 1000
_TRACKING = re.compile(r"utm_.*|_.*|srsltid|gclid|fbclid")


def speller(ids: Collection[str]) -> Callable[[str], str]:
    """Return a function that restores the leading zeros that a spreadsheet dropped, where only one known id fits."""
    numbers = Counter(key.lstrip("0") for key in ids if key.isdecimal())
    sole = {key.lstrip("0"): key for key in ids if numbers[key.lstrip("0")] == 1 and key.isdecimal()}
    return lambda key: key if key in ids else sole.get(key.lstrip("0"), key)


class TableIds:
    """Finds the items of a plain table, each of which has one id."""

    def __init__(self, ids: Collection[str]) -> None:
        self._spell = speller(ids)

    def join(self, ids: Collection[str]) -> dict[str, str]:
        return {key: self._spell(key) for key in ids}


class ProductIds:
    """Finds a feed's product by any id of its own or of a variant."""

    def __init__(self, products: Mapping[str, Sequence[Variant]]) -> None:
        self._hidden = {key for key, variants in products.items() if not visible(variants)}
        self._kinds: dict[str, dict[str, set[str]]] = {"own": {}}
        """For each kind of id, the products that have each spelling."""
        for key, variants in products.items():
            for kind, text in [("own", key), *(pair for variant in variants for pair in variant.ids.items())]:
                for spelling in (spelling for line in text.splitlines() for spelling in _spellings(line)):
                    self._kinds.setdefault(kind, {}).setdefault(spelling, set()).add(key)

    def best_column(self, path: Path) -> str | None:
        """Of a table's columns of ids, such as a product's and a variant's, name the one that the feed knows best."""
        table = read_table(path, {"ids": JUDGMENTS["item_id"]}, ["ids"], ["ids"])
        try:
            next(table, None)
        except MissingColumn:
            return None
        if len(names := table.names("ids")) < 2:
            return None
        known: Counter[str] = Counter()
        for _, row in islice(read_table(path, {name: [name] for name in names}, [tuple(names)]), _ROWS_SAMPLED):
            known.update(name for name, cell in row.items() if self._names_one(as_text(cell)))
        return max(names, key=known.__getitem__)

    def _names_one(self, key: str) -> bool:
        return any(len(own.get(spelling, ())) == 1 for spelling in _spellings(key) for own in self._kinds.values())

    def _knows(self, key: str) -> bool:
        return any(spelling in own for spelling in _spellings(key) for own in self._kinds.values())

    def join(self, ids: Collection[str], path: Path, notes: Counter[str]) -> dict[str, str]:
        """Map a file's ids to products. An unknown id stays, unless it is a page's address, such as a category's.

        An id of a hidden product or of several is left out.

        A number may be one product's id and another's variant's. Then the kind that most of `ids` are of decides.
        """
        if ids and not any(map(self._knows, ids)):
            raise UserError(
                f"{path}: none of its item ids, such as '{min(ids)}', is in the product feed. Name another of its"
                " columns in data.columns.item_id, or add these ids to the feed. Shopify's export has no numeric ids,"
                " but columns called 'Product ID' and 'Variant ID' are read"
            )
        spellings = {key: _spellings(key) for key in ids}
        kinds = sorted(
            self._kinds.values(), key=lambda own: -sum(not own.keys().isdisjoint(some) for some in spellings.values())
        )
        joined = {}
        for key, some in spellings.items():
            if key.startswith(("/", "http://", "https://")) and not self._knows(key):
                notes["judged pages are of no product in the feed, and are left out"] += 1
                continue
            found = next((own[spelling] for spelling in some for own in kinds if spelling in own), {key})
            # A draft that was made as a copy has the SKU of the product that is on sale.
            if len(shown := found - self._hidden) == 1:
                [joined[key]] = shown
            else:
                whose = "several items" if shown else "products that shoppers cannot find"
                notes[f"judged ids belong to {whose}, and are left out"] += 1
        return joined


def _spellings(text: str) -> list[str]:
    """Return an id as it is written, and then the ids that it contains, from the narrowest to the widest."""
    parts = []
    if match := re.fullmatch(r"shopify_[A-Za-z]{2}_(\d+)(?:_(\d+))?|gid://shopify/\w+/(\d+)", text):
        parts = [part for part in reversed(match.groups()) if part]
    elif match := re.fullmatch(r"(?:https?://[^/]+|(?=/))(/[^?#]*)\??([^#]*).*", text):
        path = unquote(match[1]).rstrip("/")
        arguments = sorted(pair for pair in parse_qsl(match[2]) if not _TRACKING.fullmatch(pair[0]))
        variants = [value for name, value in arguments if name == "variant"]
        # Where an argument such as ?id=7 chooses the product, the path alone belongs to several, and so to none.
        parts = [*variants, f"{path}?{urlencode(arguments)}", *re.findall(r"/products/([^/]+)$", path), path]
    loose = (part.removeprefix("'").casefold() for part in (text, *parts))
    return list(dict.fromkeys([text, *(part.lstrip("0") or part if part.isdecimal() else part for part in loose)]))
