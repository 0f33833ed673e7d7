"""A trained run, ready to rewrite."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from qrl.core.errors import UserError, suggest
from qrl.core.types import Complete, Event, FormatError, Record, Rewrite, SideName
from qrl.io.cells import as_text
from qrl.io.hashing import digest
from qrl.runs.bulk import stream
from qrl.runs.folder import Run
from qrl.runs.rewrite_store import as_rewrite, generate, open_model
from qrl.task.task import Task

LONGEST_INPUT = 20_000

Input = str | Mapping[str, str]


@dataclass(frozen=True)
class Result:
    id: str
    input: str
    rewrite: Rewrite
    """A query, or keywords."""
    fallback: str | None
    """Why the model's output could not be used, in which case `rewrite` searches for the input as it is."""
    terms: Sequence[str]
    """For keywords, what to look up in an exported index."""
    services: Mapping[str, Any]
    """For a Boolean query, each service's `query`, `link` and `notes`."""


class Model:
    """The best stage's model of one side. It needs the run's data files only if its prompts show feedback."""

    def __init__(self, run: str | Path, *overrides: str, side: SideName = "query") -> None:
        self._run, self.side = Run(Path(run).expanduser()), side
        self.recipe = self._run.read_recipe(overrides)
        if side not in self.recipe.trained_sides():
            raise UserError(f"{run} has no model for a side '{side}'; {suggest(side, self.recipe.trained_sides())}")
        self.stage = self._run.best()
        self._generator, self._terms = self.recipe.sides[side].generator, self.recipe.backend.open_terms()
        self.watch: Callable[[Event], None] = lambda _: None

    def rewrite(self, inputs: Sequence[Input]) -> list[Result]:
        """Each input is a text, or its fields by name, such as `{"P": …, "I": …}`."""
        if isinstance(inputs, str | Mapping):
            raise UserError("rewrite takes a list of inputs")
        return self.rewrite_records([self.read(each) for each in inputs])

    def read(self, given: Input) -> Record:
        typed = as_text(given) if isinstance(given, str) else {name: as_text(text) for name, text in given.items()}
        if (size := len(typed if isinstance(typed, str) else "".join(typed.values()))) > LONGEST_INPUT:
            raise UserError(f"an input has {size:,} characters, and the limit is {LONGEST_INPUT:,}")
        record = self.recipe.data.query(typed) if self.side == "query" else _item(typed)
        if not record.text:
            raise UserError("an input is empty")
        return replace(record, id=digest([record.text, record.fields, record.date])[:12])

    def rewrite_records(self, records: Sequence[Record]) -> list[Result]:
        distinct = list({record.id: self._show(record) for record in records}.values())
        chunks = generate(self.recipe, self._complete, self.side, distinct) if distinct else ()
        rows = {key: row for chunk in chunks for key, row in chunk.items()}
        return [self._result(record, as_rewrite(rows[record.id])) for record in records]

    def stream(self, records: Iterable[Record]) -> Iterator[Result]:
        """For many inputs. What is made is kept in the run folder, so nothing is done twice."""
        for record, rewrite in stream(self.recipe, self._run, self.side, map(self._show, records), self.watch):
            yield self._result(record, rewrite)

    def _result(self, record: Record, rewrite: Rewrite | FormatError) -> Result:
        services = rewrite if isinstance(rewrite, FormatError) else self._generator.present(record, rewrite)
        fallback = services.reason if isinstance(services, FormatError) else None
        if isinstance(services, FormatError) or isinstance(rewrite, FormatError):
            services = self._generator.present(record, rewrite := self._generator.original(record))
        allowed, terms = self._terms(record, rewrite)
        return Result(
            record.id, record.text, allowed, fallback, terms, {} if isinstance(services, FormatError) else services
        )

    @cached_property
    def _complete(self) -> Complete:
        """The model stays loaded for as long as this object lives."""
        model, stack = str(self._run.model_at(self.stage, self.side)), ExitStack()
        weakref.finalize(self, stack.close)
        return stack.enter_context(open_model(self.recipe, model, self.side, self.recipe.sampling))

    @cached_property
    def _show(self) -> Callable[[Record], Record]:
        if not self._generator.feedback:
            return lambda record: record
        task = Task(self.recipe)
        task.watch, items = self.watch, task.given("item")
        if "item" in self.recipe.trained_sides():
            made = stream(self.recipe, self._run, "item", task.items, self.watch)
            items = {item.id: rewrite for item, rewrite in made if not isinstance(rewrite, FormatError)}
        return task.with_feedback(items)


def _item(typed: Input) -> Record:
    fields = {"title": typed} if isinstance(typed, str) else typed
    return Record("", fields.get("title", ""), fields)
