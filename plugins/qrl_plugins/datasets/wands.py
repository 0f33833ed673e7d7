"""The `wands` dataset: Wayfair's product search judgments, or any data in their layout."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from pydantic import field_validator, model_validator

from qrl.api import (
    InputPath,
    Presentation,
    Queries,
    Record,
    UserError,
    built_once,
    cache_folder,
    digest,
    invalid,
    read_table,
)
from qrl_plugins.datasets.splitting import Splitting
from qrl_plugins.datasets.table import Table

ROWS = {"query.csv": 480, "product.csv": 42_994, "label.csv": 233_448}
GRADES: dict[str, float] = {"Exact": 2, "Partial": 1, "Irrelevant": 0}


class Wands(Splitting):
    """Product search in the layout of Wayfair's WANDS. Exact and Partial matches are relevant."""

    name = "wands"
    presentation = Presentation(item="product", items="products", corpus="catalogue")

    path: InputPath | None = None
    """The folder of query.csv, product.csv and label.csv."""
    download: str | None = None
    """Without `path`, the address of that folder. It is fetched once, and must hold the whole set."""
    weights: str | None = None
    """The column of query.csv that holds each query's weight, if it is not called `weight`."""

    @field_validator("path")
    @classmethod
    def _complete(cls, path: Path | None) -> Path | None:
        if path and path.exists() and (missing := [name for name in ROWS if not (path / name).is_file()]):
            raise ValueError(f"{path} should be a folder with {', '.join(ROWS)}, but lacks {', '.join(missing)}")
        return path

    @model_validator(mode="after")
    def _located(self) -> Self:
        if not (self.path or self.download):
            raise invalid("this key is required", "path")
        return self

    def queries(self) -> Queries:
        return self._table().queries()

    def items(self) -> Iterator[Record]:
        return self._table().items()

    def files(self) -> Mapping[str, Path]:
        return {**super().files(), **{name: self._folder() / name for name in ROWS}}

    def item_files(self) -> Sequence[Path]:
        return [self._folder() / "product.csv"]

    def _table(self) -> Table:
        """Return the same files as a `table` dataset. `query_class` gives away the answer, so it is never read."""
        queries, items, judgments = (self._folder() / name for name in ROWS)
        return Table.model_construct(
            queries_file=queries,
            items_file=items,
            judgments=judgments,
            columns={"grade": "label", "title": "product_name", **({"weight": self.weights} if self.weights else {})},
            grades=GRADES,
            threshold=None,
            **{key: getattr(self, key) for key in Splitting.model_fields},
        )

    def _folder(self) -> Path:
        if self.path:
            return self.path

        def fetch(folder: Path) -> None:
            for name, expected in ROWS.items():
                _fetch(f"{str(self.download).rstrip('/')}/{name}", folder / name, expected)

        return built_once(cache_folder() / "downloads" / f"wands-{digest([self.download])}", fetch)


def _fetch(url: str, path: Path, expected: int) -> None:
    """Download one file, and refuse it unless it has the expected number of rows."""
    import requests

    try:
        response = requests.get(url, timeout=60)
        response.raise_for_status()
    except requests.RequestException as error:
        raise UserError(
            f"data.download: cannot fetch {url} ({type(error).__name__}); give data.path instead"
        ) from error
    path.write_bytes(response.content)
    if (rows := sum(1 for _ in read_table(path, {"id": ["query_id", "product_id"]}, ["id"]))) != expected:
        raise UserError(f"data.download: {url} has {rows:,} rows, and WANDS has {expected:,}")
