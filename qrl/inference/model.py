"""A trained run, ready to rewrite."""

import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from qrl.core.errors import UserError, suggest
from qrl.core.types import FormatError, Record, Rewrite, RewriteFn, SideName
from qrl.io.cells import as_text
from qrl.io.hashing import digest
from qrl.runs.folder import Run
from qrl.runs.models import RunModels
from qrl.task.task import Task

LONGEST_INPUT = 20_000

Input = str | Mapping[str, str]


@dataclass(frozen=True)
class Result:
    """One input with its rewrite."""

    id: str
    input: str
    rewrite: Rewrite
    fallback: str | None
    """Why the model's output could not be used, in which case `rewrite` searches for the input as it is."""
    terms: Sequence[str]
    """What to look up in an exported index, if the backend has index terms."""
    services: Mapping[str, Any]
    """The `query`, `link` and `notes` for each public service that can run the rewrite."""


class Model:
    """One side of a run's best stage. It does not read the run's data files."""

    def __init__(self, models: RunModels, side: str = "query") -> None:
        self.recipe, self._models = models.task.recipe, models
        trained = self.recipe.trained_sides()
        if side not in trained:
            raise UserError(f"{models.run.path} has no model for a side '{side}'; {suggest(side, trained)}")
        self.side: SideName = side
        self.stage = models.run.best()
        self._settings, self._terms = self.recipe.sides[self.side], self.recipe.backend.open_terms()

    @classmethod
    def open(cls, folder: str | Path, overrides: Sequence[str] = (), side: str = "query") -> "Model":
        """Open a run. The model stays loaded, and its backend open, until the returned object is collected."""
        run = Run(Path(folder).expanduser())
        task = Task(run.read_recipe(overrides), caches=False)
        model = cls(RunModels(task, run, "cache", reads_data=False), side)
        weakref.finalize(model, task.resources.close)
        return model

    def rewrite(self, inputs: Iterable[Input]) -> list[Result]:
        """Rewrite a list of inputs, or the rows of a data frame. Each is a text, or its fields by name."""
        if isinstance(inputs, str | bytes | Mapping):
            raise UserError("rewrite takes a list of inputs")
        return self.rewrite_records([self.read(given) for given in _rows(inputs)])

    def read(self, given: Input) -> Record:
        """Check one input, and give it the fields that the run's inputs have."""
        if isinstance(given, Mapping):
            typed: Input = {str(name): as_text(text) for name, text in given.items()}
        elif isinstance(given, Iterable) and not isinstance(given, str):
            raise UserError(f"an input should be a text or a mapping of fields, not a {type(given).__name__}")
        else:
            typed = as_text(given)
        if (size := len(typed if isinstance(typed, str) else "".join(typed.values()))) > LONGEST_INPUT:
            raise UserError(f"an input has {size:,} characters, and the limit is {LONGEST_INPUT:,}")
        record = self.recipe.data.query(typed) if self.side == "query" else _item(typed)
        if not record.text:
            fields = f"; its fields are {', '.join(typed)}" if isinstance(typed, Mapping) and typed else ""
            raise UserError(f"an input is empty{fields}")
        return replace(record, id=digest([record.text, record.fields, record.date])[:12])

    def rewrite_records(self, records: Sequence[Record]) -> list[Result]:
        distinct = {record.id: record for record in records}
        rewrites = dict(zip(distinct, self._loaded(list(distinct.values())), strict=True)) if distinct else {}
        return [self._result(record, rewrites[record.id]) for record in records]

    def stream(self, records: Iterable[Record]) -> Iterator[Result]:
        """Rewrite any number of inputs. The results are kept in the run folder, so that none is made twice."""
        for record, rewrite in self._models.stream(self.stage, self.side, records):
            yield self._result(record, rewrite)

    def _result(self, record: Record, rewrite: Rewrite | FormatError) -> Result:
        if isinstance(rewrite, FormatError):
            return self._fallback(record, rewrite.reason)
        if isinstance(links := self._settings.language.service_links(record, rewrite), FormatError):
            return self._fallback(record, links.reason)
        allowed, terms = self._terms(record, rewrite)
        return Result(record.id, record.text, allowed, None, terms, links)

    def _fallback(self, record: Record, reason: str) -> Result:
        """Search for the input as it is. An input of only punctuation has no query that a service would accept."""
        original = self._settings.generator.original(record)
        links = self._settings.language.service_links(record, original)
        allowed, terms = self._terms(record, original)
        return Result(record.id, record.text, allowed, reason, terms, {} if isinstance(links, FormatError) else links)

    @cached_property
    def _loaded(self) -> RewriteFn:
        return self._models.task.resources.enter_context(self._models.load(self.stage, self.side))


def _rows(inputs: Iterable[Input]) -> Iterable[Input]:
    """A table's rows, since iterating over a data frame gives its columns. A table of one column holds texts."""
    if not hasattr(inputs, "columns"):
        return inputs
    import pyarrow

    table = pyarrow.table(inputs.reset_index(drop=True) if hasattr(inputs, "reset_index") else inputs)
    rows: list[Input] = table.column(0).to_pylist() if table.num_columns == 1 else table.to_pylist()
    return rows


def _item(typed: Input) -> Record:
    fields = {"title": typed} if isinstance(typed, str) else typed
    return Record("", fields.get("title", ""), fields)
