"""`qrl score` gives the rewards of completions in a file, without loading a model."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qrl.cli.commands.common import named_side, one_argument, opened, reward_text
from qrl.core.errors import UserError
from qrl.core.types import Rewrites, Score, SideName
from qrl.display.results import printable
from qrl.io.cells import as_id, require
from qrl.io.files import read_jsonl
from qrl.runs.folder import Run
from qrl.runs.models import RunModels
from qrl.task.scoring import Scorer
from qrl.task.task import Task


def score(source: str, arguments: Sequence[str], side: str | None, stage: int | None, as_json: bool) -> None:
    file, overrides = one_argument(arguments, "FILE")
    with opened(source, overrides) as (task, run):
        pairs = []
        for place, row in read_jsonl(Path(file)):
            if not isinstance(completion := require(row, "completion", place), str):
                raise UserError(f"{place}: 'completion' should be text")
            pairs.append((as_id(require(row, "id", place), place), completion))
        name, frozen = _of_stage(task, run, side, stage) if run else _of_recipe(task, side, stage)
        queries = list(task.splits.by_id.values()) if name == "query" else None
        outcomes = Scorer(task, name, frozen, queries).score_completions(pairs)
    rows: list[dict[str, Any]] = [
        {"id": key, "reward": outcome.value, "parts": outcome.parts, "format_error": outcome.format_error}
        if isinstance(outcome, Score)
        else {"id": key, "reward": None, "unscorable": outcome.reason}
        for (key, _), outcome in zip(pairs, outcomes, strict=True)
    ]
    if as_json:
        sys.stdout.writelines(json.dumps(row) + "\n" for row in rows)
    else:
        for row in rows:
            cause = row.get("format_error") or row.get("unscorable") or ""
            print(printable(row["id"]), reward_text(row["reward"]), printable(cause), sep="\t")


def _of_recipe(task: Task, side: str | None, stage: int | None) -> tuple[SideName, dict[SideName, Rewrites]]:
    """The side to score, and the recipe's existing rewrites to score it against."""
    if stage is not None:
        raise UserError("--stage needs a run folder, and this is a recipe")
    sides, name = task.recipe.sides, named_side(task.recipe, side)
    required: list[SideName] = ["item", "query"] if name == "item" else ["item"]
    for other in required:
        starts_empty = other == "item" and task.recipe.backend.ranks_item_text
        if other in task.recipe.trained_sides() and sides[other].rewrites is None and not starts_empty:
            raise UserError(f"sides.{other}.rewrites: scoring a recipe loads no model, so it needs this file")
    frozen = {other: task.initial_rewrites(other) for other in required}
    return name, frozen | ({"query": task.as_typed(task.splits.train)} if sides["query"].frozen else {})


def _of_stage(task: Task, run: Run, side: str | None, stage: int | None) -> tuple[SideName, dict[SideName, Rewrites]]:
    """The side that a stage trained, and the rewrites that were frozen for it. Stage 0 has the warm start's."""
    stages, finished = task.recipe.stages(), run.finished()
    ready = [number for number in stages if number - 1 in finished]
    if stage is None and len(stages) == 1:
        stage = 1
    if stage not in ready and not (stage == 0 and ready):
        raise UserError(f"--stage: choose a stage that has begun: {', '.join(map(str, ready)) or 'none has yet'}")
    assert stage is not None
    name = named_side(task.recipe, side or stages[max(stage, 1)])
    if stage and name != stages[stage]:
        raise UserError(f"--side: stage {stage} trains the {stages[stage]} side, not the {name} side")
    return name, RunModels(task, run, loads=False).frozen_for(max(stage - 1, 0), name)
