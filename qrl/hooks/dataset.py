"""Datasets supply queries, items and judgments."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from qrl.core.errors import UserError
from qrl.core.types import Part, Queries, Record
from qrl.hooks.base import Plugin
from qrl.io.cells import as_id, as_text
from qrl.io.files import open_text
from qrl.io.tables import file_kind, read_table


@dataclass(frozen=True)
class Draft:
    """The parts of a new recipe that a dataset proposes to `qrl init recipe`."""

    data: Mapping[str, Any]
    """The recipe's `data` section, with its `type`. Paths start at the current folder."""
    method: str
    """YAML for `backend` and `sides`, with a language model."""
    hints: Sequence[str] = ()
    """Lines to write as comments under `data`."""
    sources: Sequence[str] = ()
    """Sentences that say why files were chosen or left unused. `init` prints them before `Queries.sources`."""
    selector_methods: Mapping[str, str] = field(default_factory=dict)
    """The same YAML with selectors, by the name of its generator. If there are any, `init` prefers them to `method`."""
    choose_generator: Callable[["Dataset", Queries], tuple[str, str]] | None = None
    """Given the data, returns a key of `selector_methods` and a sentence that says why. By default it is the first."""


@dataclass(frozen=True)
class Presentation:
    """How the report and the server's page speak of a dataset."""

    query: str = "query"
    queries: str = "queries"
    item: str = "item"
    items: str = "items"
    corpus: str = "corpus"
    example: str = "standing desk"
    """An input that the server's page suggests."""
    parts: Mapping[str, str] = field(default_factory=dict)
    """If a query is made of fields, as a PICO question is, the label of each. It is typed as `FIELD: text`."""
    screened: bool = False
    """Whether people read through all of a query's hits, so that recall is charted against their number."""


class Dataset(Plugin):
    """A source of queries, the items that they search for, and judgments of which are relevant."""

    kind = "dataset"
    presentation: ClassVar[Presentation] = Presentation()

    @abstractmethod
    def queries(self) -> Queries:
        """Read the training and evaluation queries, with their judgments."""

    @abstractmethod
    def items(self) -> Iterable[Record]:
        """Read the corpus. It may be read several times, and need not fit in memory."""

    def query(self, typed: str | Mapping[str, str]) -> Record:
        """Turn a user's text, or named fields, into a query with the fields that this dataset's queries have."""
        fields = {"query": typed} if isinstance(typed, str) else {"query": typed.get("text", ""), **typed}
        return Record("", fields["query"], fields)

    def read_queries(self, path: Path) -> Iterator[Record]:
        """Read queries to rewrite. A .txt file has one on each line, and any other file is a table."""
        if file_kind(path) == ".txt":
            with open_text(path) as stream:
                lines = ((str(number), as_text(line)) for number, line in enumerate(stream, start=1))
                yield from (replace(self.query(line), id=number) for number, line in lines if line)
        else:
            yield from self.read_query_table(path)

    def read_query_table(self, path: Path) -> Iterator[Record]:
        """Read a table of queries to rewrite. Without an id column, they are numbered from 1."""
        rows = read_table(path, {"id": ["query_id", "_id", "id"], "query": ["query", "text"]}, ["query"])
        for number, (place, row) in enumerate(rows, start=1):
            yield replace(self.query(as_text(row["query"])), id=as_id(row.get("id", number), place))

    def read_seeds(self, path: Path) -> list[str]:
        """Read the distinct ids of the known items that a search should find. Override `read_titled_seeds`."""
        return list(self.read_titled_seeds(path))

    def read_titled_seeds(self, path: Path) -> Mapping[str, str]:
        """Read the seeds' ids, each with any title that the file gives. A .txt file has an id on each line."""
        if file_kind(path) == ".txt":
            with open_text(path) as stream:
                seeds = dict.fromkeys(filter(None, map(as_text, stream)), "")
        else:
            columns = {"id": ["item_id", "product_id", "doc_id", "_id", "id"], "title": ["title"]}
            rows = read_table(path, columns, ["id"])
            seeds = {as_id(row["id"], place): as_text(row.get("title")) for place, row in rows}
        if not seeds:
            raise UserError(f"{path} lists no ids")
        return seeds

    @classmethod
    def draft(cls, files: Sequence[Path], options: Mapping[str, Any]) -> Draft | None:
        """Propose a recipe for `qrl init recipe`, or return None if the files are not this dataset's.

        `options` holds the command line's `data.KEY=VALUE` arguments, which replace the draft's own. If the files are
        this dataset's but their roles are in doubt, raise `UserError`.
        """
        return None

    def item_link(self, item_id: str) -> str | None:
        """Return the address of the item's public page, if it has one."""
        return None

    def files(self) -> Mapping[str, Path]:
        """Return the files that it reads, by name, so that a refused resume can say which one changed."""
        return {key: path for key, path in self.paths().items() if path.is_file()}

    def item_files(self) -> Sequence[Path]:
        """Return the files that alone decide `items()`, if any. Their hash identifies an index without a reading."""
        return ()

    def item_parts(self) -> Sequence[Part]:
        """Return `items()` in parts, if it can be read so. The parts whose entries replace others' come first."""
        return ()

    def item_options(self) -> object:
        """Return the options that change how `item_files()` are read, as a value that JSON can hold."""
        return None
