"""Carrying a run's models over to its data files as they now are, with no training.

The new run has the old one's stages, and the models of its start and of its best stage. So `start` is still what RL
began with, and `trained` what it made, while both draw on the new items.
"""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qrl.core.errors import UserError
from qrl.core.types import Watch
from qrl.evaluation.comparison import Evaluation
from qrl.io.writing import atomic, write_jsonl
from qrl.recipe.schema import Recipe
from qrl.runs import provenance
from qrl.runs.evaluation import evaluate_and_store
from qrl.runs.folder import Run
from qrl.runs.models import RunModels
from qrl.runs.resume import data_facts, data_fingerprints
from qrl.runs.rewrite_store import read_rows
from qrl.task.suggesters import ENCODER
from qrl.task.task import Task
from qrl.training.warm_start import open_models

CHANGEABLE = ("data", "backend", "baselines", "metrics", "exporter", "sampler")
_CHANGEABLE_KEY = re.compile(rf"({'|'.join(CHANGEABLE)}|sides\.\w+\.(rewrites|policy\.device))[.=]")


def refreshed_recipe(run: Run, overrides: Sequence[str]) -> Recipe:
    """The run's recipe, which must still describe how its models were trained."""
    for override in overrides:
        if "=" in override and not _CHANGEABLE_KEY.match(override):
            raise UserError(
                f"{override.partition('=')[0]}: a refresh keeps the run's models, so it can change only"
                f" {', '.join(CHANGEABLE)}, and a side's rewrites or policy.device. For more, train with start_from"
            )
    return run.read_recipe(overrides)


def refresh(old: Run, recipe: Recipe, out: Path, watch: Watch = lambda _: None) -> Evaluation:
    """Write the new run in `out`, which appears only once it is whole, and evaluate it. `old` is only read."""
    out = out.resolve()
    _require_free(out, old)
    recipe.require_installed()
    with atomic(out) as scratch:
        with Task(recipe, watch) as task:
            evaluation = evaluate_and_store(_carry_over(old, Run(scratch), task))
        _require_free(out, old)
    return evaluation


def _require_free(out: Path, old: Run) -> None:
    if out.is_relative_to(old.path.resolve()):
        raise UserError(f"a refresh never changes {old.path}, so choose an --out outside it")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} exists; choose a new or empty folder")


def _carry_over(old: Run, new: Run, task: Task) -> RunModels:
    sides, stages, finished = sorted(task.recipe.trained_sides()), sorted({0, old.best()}), old.finished()
    task.require_trainable()
    task.splits.scorable()
    task.require_reachable()
    new.describe(task.recipe, _facts(old, task))
    for stage, side in {old.origin(stage, side) for stage in stages for side in sides}:
        shutil.copytree(old.model(stage, side), new.model(stage, side))
        provenance.of_run(new).save(new.model(stage, side))
    # A selector's stored rewrites came from suggestions that are about to change.
    if "item" in sides and not task.recipe.sides["item"].reads_suggestions():
        for stage in {old.origin(stage, "item")[0] for stage in stages}:
            _copy_item_rewrites(old, new, stage, task)
    # The encoder's name may since have come to stand for other weights, or for none.
    task.saved_encoders |= {side: saved for side in sides if (saved := old.suggesters(side) / ENCODER).is_dir()}

    models = open_models(task, new)
    for side in sides:
        models.adopt_initial_rewrites(side)
    for stage in stages:
        models.rewrites_after(stage, "item")  # Once a stage is marked as finished, these are trusted unchecked.
    for stage, validation in finished.items():
        new.finish(stage, validation)
    new.publish(sides)
    if old.metrics.exists():
        shutil.copyfile(old.metrics, new.metrics)
    return models


def _facts(old: Run, task: Task) -> dict[str, Any]:
    """The new manifest. The models remember the old run's queries, and the suggesters will have seen this one's."""
    before = old.read_manifest()
    seen = provenance.of_run(old) | provenance.inherited(task.recipe) | provenance.of_splits(task.splits)
    return {
        **{key: before[key] for key in ("prompts", "metric") if key in before},
        **data_facts(task, data_fingerprints(task), seen),
        "trained_in": old.trained_in() or str(old.path.resolve()),
    }


def _copy_item_rewrites(old: Run, new: Run, stage: int, task: Task) -> None:
    """Each is stored with a hash of its prompt, so that of a changed item will be made again."""
    stored = read_rows(old.rewrites(stage, "item"))
    if kept := [stored[item.id] for item in task.items.all if item.id in stored]:
        write_jsonl(new.rewrites(stage, "item"), kept)
    if (exported := old.rewrite_cache(stage, "item")).exists():
        shutil.copyfile(exported, new.rewrite_cache(stage, "item"))
