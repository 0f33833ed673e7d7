"""Each stage's rewrites: read from the run folder where the input is unchanged, and generated otherwise."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qrl.evaluation.comparison import System
from qrl.core.errors import UserError, blaming
from qrl.io.files import read_jsonl
from qrl.io.writing import write_jsonl
from qrl.io.hashing import derive_seed, digest
from qrl.task.initial_rewrites import rewrite_key
from qrl.recipe.schema import Recipe
from qrl.runs.folder import Run
from qrl.core.settings import Sampling
from qrl.task.task import Rewrites, Task
from qrl.core.types import Complete, Event, FormatError, Record, Rewrite, SideName

SAVE_SECONDS = 20

Rows = dict[str, dict[str, Any]]
"""The lines of a rewrites file, by id. Each holds a rewrite or an error, and a hash of what it was made from."""


def to_row(record_id: str, rewrite: Rewrite) -> dict[str, Any]:
    return {"id": record_id, rewrite_key(rewrite): rewrite}


def read_rows(path: Path) -> Rows:
    return {row["id"]: row for _, row in read_jsonl(path)} if path.exists() else {}


def as_rewrite(row: Mapping[str, Any]) -> Rewrite | FormatError:
    return FormatError(row["error"]) if "error" in row else row["query"] if "query" in row else tuple(row["keywords"])


def well_formed(rows: Rows) -> Rewrites:
    return {key: rewrite for key, row in rows.items() if not isinstance(rewrite := as_rewrite(row), FormatError)}


def rewritten_in(recipe: Recipe, run: Run, stage: int, side: SideName) -> int:
    """The last stage that changed a side's rewrites. Prompts with feedback show the index, so they change with it."""
    return max(run.origin(stage, each)[0] for each in (side, "item" if recipe.sides[side].generator.feedback else side))


def input_hashes(recipe: Recipe, side: SideName, records: Sequence[Record], sampling: Sampling) -> dict[str, str]:
    """Defaults are left out, so that an option added in a later release changes no hash."""
    generator = recipe.sides[side].generator
    dumps = (each.model_dump_json(exclude_defaults=True) for each in (generator, sampling))
    settings = digest([recipe.seed, *dumps])
    return {record.id: digest([settings, generator.render(record, side).messages()])[:12] for record in records}


def generate(recipe: Recipe, complete: Complete, side: SideName, records: Sequence[Record]) -> Iterator[Rows]:
    """A chunk at a time. Each input's seed is its own."""
    generator = recipe.sides[side].generator
    for start in range(0, len(records), recipe.sampler.chunk):
        chunk = records[start : start + recipe.sampler.chunk]
        prompts = [generator.render(record, side) for record in chunk]
        completions = complete(prompts, [derive_seed(recipe.seed, record.id) for record in chunk])
        with blaming("generator", generator.name):
            parsed = list(map(generator.parse, completions))
        yield {
            record.id: {"id": record.id, "error": rewrite.reason, "completion": completion}
            if isinstance(rewrite, FormatError)
            else to_row(record.id, rewrite)
            for record, completion, rewrite in zip(chunk, completions, parsed, strict=True)
        }


@contextmanager
def open_model(recipe: Recipe, model: str, side: SideName, sampling: Sampling) -> Iterator[Complete]:
    recipe.sampler.require_installed()
    complete = recipe.sampler.open(model, recipe.sides[side].generator, sampling)
    try:
        yield complete
    finally:
        recipe.sampler.close(complete)


class Rewriter:
    """Applies a run's models. Only one that `stores` writes to the run folder."""

    def __init__(
        self, task: Task, run: Run, report: Callable[[Event], None] = lambda _: None, *, stores: bool = False
    ) -> None:
        self._task, self._run, self._report, self._stores = task, run, report, stores

    def at(
        self, stage: int, side: SideName, records: Sequence[Record] | None = None, *, generate: bool = True
    ) -> Rewrites:
        """The well-formed rewrites of `records`, by default the side's training inputs, at the end of `stage`."""
        task = self._task
        if side not in task.recipe.trained_sides():
            return task.given(side)
        made, sampling = rewritten_in(task.recipe, self._run, stage, side), task.recipe.sampling
        model = str(self._run.model_at(stage, side)) if generate else None
        items = self.at(stage, "item", generate=generate) if task.recipe.sides[side].generator.feedback else {}
        path = self._run.rewrites(made, side)
        if self._stores and made == 0 and not path.exists() and (given := task.given(side)):
            # Held-out queries always go to the model: a given line might have been made from their labels.
            listed = task.shown(side, [record for record in task.inputs(side) if record.id in given], items)
            hashes = input_hashes(self._task.recipe, side, listed, sampling)
            write_jsonl(path, (to_row(key, given[key]) | {"input": value} for key, value in hashes.items()))
        shown = task.shown(side, task.inputs(side) if records is None else records, items)
        return self.through(path, model, side, shown, sampling)

    def system(self, stage: int, queries: Sequence[Record]) -> System:
        return System(self.at(stage, "query", queries), self.at(stage, "item"))

    def frozen(self, stage: int, side: SideName, *, generate: bool = True) -> dict[SideName, Rewrites]:
        """What the rewards of `side` need from the end of `stage`: the index, and for items the queries too."""
        needed: tuple[SideName, ...] = ("item",) if side == "query" else ("item", "query")
        return {name: self.at(stage, name, generate=generate) for name in needed}

    def through(
        self, path: Path, model: str | None, side: SideName, records: Sequence[Record], sampling: Sampling
    ) -> Rewrites:
        """Rewrites from the file at `path`. `model` is loaded only for those that it lacks, and they are added."""
        rows, hashes = read_rows(path), input_hashes(self._task.recipe, side, records, sampling)
        missing = [record for record in records if rows.get(record.id, {}).get("input") != hashes[record.id]]
        if missing:
            if model is None:
                raise UserError(f"{path} has no rewrite of the {side} '{missing[0].id}' as it now reads")
            saved = time.monotonic()
            try:
                with open_model(self._task.recipe, model, side, sampling) as complete:
                    for chunk in self._generate(complete, side, missing):
                        rows |= {key: row | {"input": hashes[key]} for key, row in chunk.items()}
                        if self._stores and time.monotonic() - saved > SAVE_SECONDS:
                            write_jsonl(path, rows.values())
                            saved = time.monotonic()
            finally:
                if self._stores:
                    write_jsonl(path, rows.values())
        return well_formed({key: rows[key] for key in hashes})

    def apply(self, complete: Complete, side: SideName, records: Sequence[Record]) -> Rewrites:
        """The well-formed rewrites of a model that is already loaded."""
        return well_formed(
            {key: row for chunk in self._generate(complete, side, records) for key, row in chunk.items()}
        )

    def _generate(self, complete: Complete, side: SideName, records: Sequence[Record]) -> Iterator[Rows]:
        self._report(Event("rewrite", side=side, step=(done := 0), total=len(records)))
        for chunk in generate(self._task.recipe, complete, side, records):
            yield chunk
            self._report(Event("rewrite", side=side, step=(done := done + len(chunk)), total=len(records)))
