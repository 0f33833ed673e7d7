"""Each stage's rewrites: read from the run folder where the input is unchanged, and generated otherwise."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from typing import Any

from qrl.errors import UserError
from qrl.evaluation import System
from qrl.files import derive_seed, digest, read_jsonl, write_jsonl
from qrl.run import Run
from qrl.task import Rewrites, Task, rewrite_key
from qrl.types import Complete, Event, FormatError, Record, Rewrite, SideName

CHUNK = 256
SAVE_SECONDS = 20


def to_row(record_id: str, rewrite: Rewrite) -> dict[str, Any]:
    return {"id": record_id, rewrite_key(rewrite): rewrite}


def from_row(row: dict[str, Any]) -> Rewrite | None:
    rewrite: Rewrite | None = tuple(row["keywords"]) if "keywords" in row else row.get("query")
    return rewrite


class Rewriter:
    """Applies a run's models. Only one that `stores` writes to the run folder."""

    def __init__(self, task: Task, run: Run, report: Callable[[Event], None], *, stores: bool = False) -> None:
        self._task, self._run, self._report, self._stores = task, run, report, stores

    def complete(self, model: Complete, side: SideName, records: Sequence[Record]) -> Iterator[list[str]]:
        """Completions, a chunk at a time. Each input's seed is its own."""
        recipe = self._task.recipe
        generator = recipe.sides[side].generator
        for start in range(0, len(records), CHUNK):
            self._report(Event("rewrite", side=side, step=start, total=len(records)))
            chunk = records[start : start + CHUNK]
            yield model([generator.render(r, side) for r in chunk], [derive_seed(recipe.seed, r.id) for r in chunk])
        self._report(Event("rewrite", side=side, step=len(records), total=len(records)))

    def apply(self, model: Complete, side: SideName, records: Sequence[Record]) -> Rewrites:
        """The well-formed rewrites of a model that is already loaded."""
        parse = self._task.recipe.sides[side].generator.parse
        parsed = (parse(completion) for chunk in self.complete(model, side, records) for completion in chunk)
        return {r.id: each for r, each in zip(records, parsed, strict=True) if not isinstance(each, FormatError)}

    def at(
        self, stage: int, side: SideName, records: Sequence[Record] | None = None, *, generate: bool = True
    ) -> Rewrites:
        """The well-formed rewrites of `records`, by default the side's training inputs, at the end of `stage`."""
        task = self._task
        if side not in task.recipe.trained_sides():
            return task.given(side)
        records = task.inputs(side) if records is None else records
        stage = self._run.origin(stage, side)
        path = self._run.rewrites(stage, side)
        rows = {row["id"]: row for _, row in read_jsonl(path)} if path.exists() else {}
        hashes = {record.id: self._hash(side, record) for record in records}
        if stage == 0 and (given := task.given(side)):
            # Held-out queries always go to the model: a given line might have been made from their labels.
            for key in (record.id for record in task.inputs(side) if record.id in given and record.id in hashes):
                rows[key] = to_row(key, given[key]) | {"input": hashes[key]}
        missing = [record for record in records if rows.get(record.id, {}).get("input") != hashes[record.id]]
        if missing and not generate:
            raise UserError(f"stage {stage} has no stored rewrite of the {side} '{missing[0].id}' as it now reads")
        try:
            saved = time.monotonic()
            for chunk in self._generate(stage, side, missing):
                rows |= {row["id"]: row | {"input": hashes[row["id"]]} for row in chunk}
                if self._stores and time.monotonic() - saved > SAVE_SECONDS:
                    write_jsonl(path, rows.values())
                    saved = time.monotonic()
        finally:
            if self._stores and rows and (missing or not path.exists()):
                write_jsonl(path, rows.values())
        return {key: rewrite for key in hashes if (rewrite := from_row(rows[key])) is not None}

    def system(self, stage: int, queries: Sequence[Record]) -> System:
        return System(self.at(stage, "query", queries), self.at(stage, "item"))

    def frozen(self, stage: int, side: SideName, *, generate: bool = True) -> dict[SideName, Rewrites]:
        """What the rewards of `side` need from the end of `stage`: the index, and for items the queries too."""
        needed: tuple[SideName, ...] = ("item",) if side == "query" else ("item", "query")
        return {name: self.at(stage, name, generate=generate) for name in needed}

    def _hash(self, side: SideName, record: Record) -> str:
        recipe = self._task.recipe
        generator = recipe.sides[side].generator
        settings = (generator.model_dump_json(), recipe.sampling.model_dump_json(), recipe.seed)
        return digest([(astuple(generator.render(record, side)), settings)])[:12]

    def _generate(self, stage: int, side: SideName, records: Sequence[Record]) -> Iterator[list[dict[str, Any]]]:
        if not records:
            return
        recipe = self._task.recipe
        generator = recipe.sides[side].generator
        folder = self._run.model(stage, side)
        if not folder.is_dir():
            raise UserError(f"{folder} is missing, and {len(records)} inputs have no stored rewrite")
        ids = (record.id for record in records)
        for chunk in self.complete(recipe.sampler.open(str(folder), generator, recipe.sampling), side, records):
            yield [
                {"id": key, "error": parsed.reason, "completion": completion}
                if isinstance(parsed := generator.parse(completion), FormatError)
                else to_row(key, parsed)
                for completion, key in zip(chunk, ids, strict=False)
            ]
