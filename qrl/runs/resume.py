"""Deciding whether a recipe may go on in a run folder."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from qrl.core.errors import UserError
from qrl.io.writing import remove
from qrl.io.hashing import digest, file_digest
from qrl.recipe.loading import load_recipe
from qrl.hooks.base import Plugin
from qrl.recipe.schema import Recipe
from qrl.hooks.registry import Registry
from qrl.runs.folder import Run, finished_stage
from qrl.task.task import Task, content, wording


def begin(run: Run, task: Task, registry: Registry) -> None:
    """Start a new run, or check that `task` is the one that the folder holds, perhaps with a longer schedule."""
    recipe, inputs = task.recipe, fingerprints(task)
    if run.has_work():
        old = load_recipe(run.recipe, registry=registry, check_paths=False)
        changes = [*_changed_inputs(run.read_manifest()["inputs"], inputs), *_changed_keys(old, recipe)]
        if problems := changes or list(_shortened(old, task)):
            listed = "".join(f"\n  {problem}" for problem in problems)
            raise UserError(f"{run.path} holds a different run:{listed}\nUndo that, or choose another --out")
        trained_on = run.trained_on()
        run.evaluation.unlink(missing_ok=True)
        last = max(run.started(), default=0)
        if last and _budget(recipe, task, last) > _budget(old, task, last):
            remove(run.stage(last))  # Its checkpoint stays, and the stage goes on from there.
    else:
        trained_on = _inherited(task) | set(map(wording, task.train))
    facts = {
        "inputs": {name: value for name, (value, _) in inputs.items()},
        "prompts": {side: asdict(task.first_prompt(side)) for side in recipe.trained_sides()},
        "validation": [query.id for query in task.validation],
        "trained_on": sorted(trained_on),
    }
    run.describe(recipe, facts)


def fingerprints(task: Task) -> dict[str, tuple[str, str]]:
    """Each input of a run: its name, to its content hash and where it lies."""
    recipe = task.recipe
    paths = {f"data.{name}": path for name, path in recipe.data.files().items()}
    paths |= {f"sides.{name}.rewrites": side.rewrites for name, side in recipe.sides.items() if side.rewrites}
    paths |= {f"backend.{key}": path for key, path in recipe.backend.paths().items() if path.is_file()}
    paths |= {each.name: Path(each.reference.rpartition(":")[0]) for each in recipe.plugins() if each.reference}
    hashes = {name: (file_digest(path), str(path)) for name, path in paths.items()}
    for side in recipe.trained_sides():
        hashes[f"the {side} prompt"] = digest(task.first_prompt(side).messages()), ""
        if (folder := Path(recipe.model_of(side))).is_absolute():
            weights = digest(file_digest(path) for path in sorted(folder.iterdir()) if path.is_file())
            hashes[f"the {side} model"] = weights, str(folder)
    return hashes | {
        "the queries": (digest(map(content, task.queries.values())), ""),
        "the judgments": (digest(task.judgments_of(task.queries.values()).items()), ""),
        "the items": (task.item_fingerprint(), ""),
    }


def _inherited(task: Task) -> set[str]:
    """What the run that this one starts from has trained on. It must hold no query that is held out here."""
    if task.recipe.start_from is None:
        return set()
    seen = finished_stage(task.recipe.start_from)[0].trained_on()
    for split, queries, remedy in (
        ("evaluation", task.eval, "evaluate on others"),
        ("validation", task.validation, "use that run's seed and validation, or validation=0"),
    ):
        if leaked := sum(wording(query) in seen for query in queries):
            raise UserError(f"start_from: that run trained on {leaked} of these {split} queries; {remedy}")
    return seen


def _changed_inputs(before: Mapping[str, str], now: Mapping[str, tuple[str, str]]) -> Iterator[str]:
    for name, (value, place) in now.items():
        if before.get(name) != value:
            yield f"{name} changed" + (f" ({place})" if place else "")
    yield from (f"{name} is gone" for name in sorted(before.keys() - now.keys()))


def _budget(recipe: Recipe, task: Task, stage: int) -> int:
    side = recipe.stages()[stage]
    return recipe.sides[side].train.total_steps(len(task.rl_inputs(side)))


def _shortened(old: Recipe, task: Task) -> Iterator[str]:
    if task.recipe.rounds < old.rounds:
        yield f"rounds fell from {old.rounds} to {task.recipe.rounds}"
    for stage, side in enumerate(old.rl_sides(), start=1):
        before, now = _budget(old, task, stage), _budget(task.recipe, task, stage)
        if now < before:
            yield f"sides.{side}.train.steps fell from {before} to {now}"


def _changed_keys(old: Recipe, new: Recipe) -> Iterator[str]:
    before, now = _fixed_keys(old), _fixed_keys(new)
    for key in sorted(before.keys() | now.keys()):
        if before.get(key) != now.get(key):
            yield f"{key} was {before.get(key)} and is now {now.get(key)}"


def _fixed_keys(recipe: Recipe) -> dict[str, Any]:
    """The keys that may not change. Files may move, since their content is compared instead."""
    free = {"rounds", "train", "exporter", "observers"}
    free |= {f"sides.{side}.{key}" for side in recipe.sides for key in ("rewrites", "train.epochs", "train.steps")}
    for section in ("data", "backend"):
        free |= {f"{section}.{key}" for key in getattr(recipe, section).paths()}
    free |= {f"{key}.{option}" for key, value in recipe if isinstance(value, Plugin) for option in value.changeable_on_resume}

    def flatten(node: Any, key: str) -> Iterator[tuple[str, Any]]:
        if key in free:
            return
        if isinstance(node, dict | list):
            for name, inner in node.items() if isinstance(node, dict) else enumerate(node):
                yield from flatten(inner, f"{key}.{name}".lstrip("."))
        else:
            yield key, node

    return dict(flatten(json.loads(recipe.model_dump_json()), "")) | {"the order of sides": list(recipe.sides)}
