"""Deciding whether a recipe may go on in a run folder."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from qrl.core.errors import UserError
from qrl.core.types import Prompt, Record, SideName
from qrl.hooks.registry import Registry
from qrl.io.hashing import digest, file_digest
from qrl.recipe.schema import Recipe
from qrl.runs import provenance
from qrl.runs.folder import Run
from qrl.task.sides import Sides
from qrl.task.splits import wording
from qrl.task.task import Task

Fingerprints = dict[str, tuple[str, str]]
"""The name of each input of a run, to its content hash and where it lies."""


@dataclass(frozen=True)
class Resumption:
    """How a recipe goes on in a folder."""

    facts: Mapping[str, Any]
    """What the manifest should record."""
    metric: str
    """The metric that the run's stages are validated by. It never changes, so that their scores compare."""
    lengthened: int | None
    """The latest stage, if its budget of steps has been raised."""


def plan_resumption(run: Run, task: Task, registry: Registry | None) -> Resumption:
    """Check that `task` is new to the folder, or is the one that it holds, perhaps with a longer schedule."""
    recipe, splits, inputs = task.recipe, task.splits, fingerprints(task)
    seen, metric, lengthened = provenance.of_splits(splits), recipe.checkpoint_metric(), None
    if run.has_work():
        if run.trained_in():  # Its stages were validated on other data, so a further one could not be compared.
            remedy = f"choose another --out, with start_from={run.stage(run.best())}"
            raise UserError(f"{run.path} is a refresh, in which training cannot go on; {remedy}")
        manifest, old = run.read_manifest(), run.read_recipe(registry=registry)
        before = manifest["inputs"]
        if manifest["format"] == 1:  # It hashed no files of a side's plugins, and validated by one metric.
            unhashed = (name for name in inputs if name.startswith("sides.") and not name.endswith(".rewrites"))
            before = {name: inputs[name][0] for name in unhashed} | before
            metric = old.backend.metrics()[0]
        changes = [*_changed_inputs(before, inputs), *_changed_keys(old, recipe)]
        if problems := changes or list(_shortened(old, task)):
            listed = "".join(f"\n  {problem}" for problem in problems)
            raise UserError(f"{run.path} holds a different run:{listed}\nUndo that, or choose another --out")
        seen, metric = seen | provenance.of_run(run), manifest.get("metric", metric)
        last = max(run.started(), default=0)
        # Once the run has moved past a finished stage, that stage's checkpoint and starting model may have been pruned.
        can_lengthen = last == max(old.stages()) or last not in run.finished()
        if last and can_lengthen and _budget(recipe, task, last) > _budget(old, task, last):
            lengthened = last
    else:
        provenance.refuse_leaks(recipe, splits)
        seen |= provenance.inherited(recipe)
    prompts = {side: asdict(prompt) for side, prompt in first_prompts(task).items()}
    return Resumption({"prompts": prompts, "metric": metric, **data_facts(task, inputs, seen)}, metric, lengthened)


def data_facts(task: Task, inputs: Fingerprints, seen: provenance.Provenance) -> dict[str, Any]:
    """What a manifest records of the data."""
    return {
        "inputs": {name: value for name, (value, _) in inputs.items()},
        "validation": [query.id for query in task.splits.validation],
        "trained_on": sorted(set(map(wording, task.splits.train))),
        "provenance": seen.as_json(),
    }


def first_prompts(task: Task) -> dict[SideName, Prompt]:
    """The prompt for each side's first input, without suggestions. A side whose policy has no prompts is left out."""
    prompts = {}
    for name in task.recipe.trained_sides():
        side = Sides(task).context(name).without_suggestions()
        if prompt := task.recipe.sides[name].policy.prompt(side, task.inputs(name)[0]):
            prompts[name] = prompt
    return prompts


def fingerprints(task: Task) -> Fingerprints:
    recipe = task.recipe
    paths = {f"sides.{name}.rewrites": side.rewrites for name, side in recipe.sides.items() if side.rewrites}
    for key, plugin in recipe.plugins().items():
        if _decides_training(key):
            paths |= {f"{key}.{option}": path for option, path in plugin.paths().items() if path.is_file()}
        if plugin.reference and not key.startswith("baselines"):
            paths[plugin.name] = Path(plugin.reference.rpartition(":")[0])
    hashes = {name: (file_digest(path), str(path)) for name, path in paths.items()}
    hashes |= {f"the {side} prompt": (digest(prompt.messages()), "") for side, prompt in first_prompts(task).items()}
    for side in recipe.trained_sides():
        if (folder := Path(recipe.model_of(side))).is_absolute():
            weights = digest(file_digest(path) for path in sorted(folder.iterdir()) if path.is_file())
            hashes[f"the {side} model"] = weights, str(folder)
    return data_fingerprints(task) | hashes


def data_fingerprints(task: Task) -> Fingerprints:
    splits = task.splits
    return {f"data.{name}": (file_digest(path), str(path)) for name, path in task.recipe.data.files().items()} | {
        "the queries": (digest(map(Record.content, splits.by_id.values())), ""),
        "the judgments": (digest(splits.judgments_of(splits.by_id.values()).items()), ""),
        "the items": (task.items.fingerprint, ""),
    }


def _decides_training(key: str) -> bool:
    """Whether the files that this plugin's options name are inputs of the run. The dataset lists its own."""
    return key.startswith(("backend", "sides."))


def _changed_inputs(before: Mapping[str, str], now: Fingerprints) -> Iterator[str]:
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
    free = {"rounds", "train", "keep_checkpoint", "exporter", "observers", "metrics", "baselines"}
    budget = "train.epochs", "train.steps", "train.max_epochs"
    free |= {f"sides.{side}.{key}" for side in recipe.sides for key in ("rewrites", *budget)}
    for key, plugin in recipe.plugins().items():
        movable = plugin.paths() if key == "data" or _decides_training(key) else ()
        free |= {f"{key}.{option}" for option in (*movable, *plugin.changeable_on_resume)}
    local = {f"{key}.type" for key, plugin in recipe.plugins().items() if plugin.reference}

    def flatten(node: Any, key: str) -> Iterator[tuple[str, Any]]:
        if key in free:
            return
        if isinstance(node, dict | list):
            for name, inner in node.items() if isinstance(node, dict) else enumerate(node):
                yield from flatten(inner, f"{key}.{name}".lstrip("."))
        else:
            yield key, node.rpartition(":")[2] if key in local else node

    return dict(flatten(json.loads(recipe.model_dump_json()), "")) | {"the order of sides": list(recipe.sides)}
