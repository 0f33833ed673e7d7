"""The layout of a run folder."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from qrl.core.errors import UserError
from qrl.core.types import SideName
from qrl.hooks.registry import Registry
from qrl.io.saved import read_json
from qrl.io.writing import atomic, remove, write_json, write_text
from qrl.recipe.loading import load_recipe, read_tree
from qrl.recipe.schema import Recipe
from qrl.runs.copies import Copies

FORMAT = 2
"""Format 1 differs only by lacking `suggesters/`, `backend/`, `plugins/` and some keys of the manifest."""
BUNDLE_MANIFEST = "bundle.json"


def is_bundle(path: Path) -> bool:
    return (path / BUNDLE_MANIFEST).is_file() and not Run(path).manifest.exists()


def refuse_bundle(path: Path) -> None:
    if is_bundle(path):
        raise UserError(f"{path} is a bundle, which only `qrl rewrite`, `qrl serve` and `qrl.load` can use; give a run")


class Run:
    """A run folder.

    While a finished stage is being trained further, its successor is built in `stages/N.next`. A `Run` made with
    `extending=N` sees that folder as stage N, and every other `Run` still sees the finished stage.
    """

    def __init__(self, path: Path, extending: int | None = None) -> None:
        self.path, self._extending = path, extending
        self.manifest = path / "run.json"
        self.recipe = path / "recipe.yaml"
        self.metrics = path / "metrics.jsonl"
        self.rollouts = path / "rollouts.jsonl"
        self.evaluation = path / "eval.json"
        self.details = path / "eval.jsonl"
        self.findings = path / "findings.json.gz"
        self.checkpoints = path / "checkpoints"
        self._copies = Copies(path)

    def read_manifest(self) -> dict[str, Any]:
        if not self.manifest.is_file():
            refuse_bundle(self.path)
            raise UserError(f"{self.path} is not a run folder: it has no run.json")
        if not isinstance(found := read_json(self.manifest).get("format"), int):
            raise UserError(f"{self.path} is not a run folder: qrl did not write its run.json")
        if not 1 <= found <= FORMAT:
            raise UserError(f"{self.path} has run format {found}; this qrl reads up to {FORMAT}. Upgrade qrl")
        return read_json(self.manifest, "rl_sides", "shared_model", "inputs", "trained_on")

    def read_recipe(self, overrides: Sequence[str] = (), registry: Registry | None = None) -> Recipe:
        """Read the run's recipe. Its paths are checked only when they are read, since the run may not need them.

        A local plugin's file or a backend's file that has gone is replaced by the run's copy.
        """
        self.read_manifest()
        tree = read_tree(self.recipe)
        if unset := {"seed", "sampler", "observers"} - tree.keys():
            # A run stores every key, and these come last. A file without them would silently take the defaults.
            raise UserError(f"{self.recipe} is damaged: it has no '{min(unset)}'")
        overrides = [*self._copies.plugin_overrides(tree), *overrides]
        return self._copies.with_backend_files(load_recipe(self.recipe, overrides, registry, check_paths=False))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for training. The system frees the lock if the process is killed."""
        ours = {".lock", self.recipe.name, f".{self.recipe.name}.partial", f".{self.manifest.name}.partial"}
        lock = self.path / ".lock"
        refuse_bundle(self.path)
        if self.manifest.exists():
            self.read_manifest()  # This refuses a folder whose run.json belongs to something else.
        elif self.path.exists():
            found = {entry.name for entry in self.path.iterdir()} if self.path.is_dir() else {self.path.name}
            if found - (ours if lock.exists() else set()):
                raise UserError(f"{self.path} exists and is not a run; choose a new or empty folder")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(lock).acquire(timeout=0)
        except Timeout as error:
            raise UserError(f"{self.path} is in use by another process") from error
        with held:
            yield

    def describe(self, recipe: Recipe, facts: Mapping[str, object]) -> None:
        """Write the recipe with every default, the manifest, and copies of the small files that the recipe names."""
        text = yaml.safe_dump(json.loads(recipe.model_dump_json()), sort_keys=False, allow_unicode=True)
        if self.manifest.exists() and not self.has_work() and not self._holds(text, facts["inputs"]):
            # Any recipe may take over a folder without work, but suggesters fitted to other data or splits must go.
            remove(self.suggesters("query").parent)
        write_text(self.recipe, text)
        schedule = {"rl_sides": recipe.rl_sides(), "shared_model": recipe.shared_model}
        write_json(self.manifest, {"format": FORMAT, "qrl": version("qrl-retrieval"), **schedule, **facts})
        self._copies.save(recipe)

    def _holds(self, recipe_text: str, inputs: object) -> bool:
        same_inputs = self.read_manifest()["inputs"] == inputs
        return same_inputs and self.recipe.is_file() and self.recipe.read_text(encoding="utf-8") == recipe_text

    def has_work(self) -> bool:
        """Whether training has begun, after which only the same recipe and data may go on in the folder."""
        return self.manifest.exists() and (self.stage(0).exists() or self.checkpoints.exists())

    def trained_in(self) -> str | None:
        """If this run is a refresh, the folder of the run that trained its models."""
        return self.read_manifest().get("trained_in")

    def stage(self, number: int) -> Path:
        return self.path / "stages" / (f"{number}.next" if number == self._extending else str(number))

    def model(self, number: int, side: SideName) -> Path:
        return self.stage(number) / side / "model"

    def rewrites(self, number: int, side: SideName) -> Path:
        return self.stage(number) / side / "rewrites.jsonl"

    def rewrites_in_training(self, number: int) -> Path:
        """The items' rewrites as they are without the judgments of the queries that give rewards."""
        return self.rewrites(number, "item").with_name("rewrites-in-training.jsonl")

    def rewrite_cache(self, number: int, side: SideName) -> Path:
        """The rewrites made outside training by the models of a stage. It is deleted when that stage is extended."""
        stage, owner = self.origin(number, side)
        return self.stage(number) / (owner if stage == number else side) / "bulk.sqlite"

    def targets(self, side: SideName) -> Path:
        return self.stage(0) / side / "targets.jsonl"

    def samples(self, side: SideName) -> Path:
        return self.stage(0) / side / "samples.jsonl"

    def suggesters(self, side: SideName) -> Path:
        return self.path / "suggesters" / side

    def checkpoint(self, number: int, side: SideName) -> Path:
        return self.checkpoints / f"{number}-{side}"

    def started(self) -> list[int]:
        return sorted(int(path.name) for path in self.path.glob("stages/*") if path.name.isdecimal())

    def finish(self, number: int, validation: float | None) -> None:
        write_json(self.stage(number) / "stage.json", {"validation": validation})

    def finished(self) -> dict[int, float | None]:
        """Each finished stage's validation score."""
        markers = {number: self.stage(number) / "stage.json" for number in self.started()}
        return {
            number: read_json(path, "validation")["validation"] for number, path in markers.items() if path.exists()
        }

    def best(self) -> int:
        """The finished stage that validated best. The later one wins a tie, and the last if none was validated."""
        finished = self.finished()
        if not finished:
            raise UserError(f"{self.path} has not finished its warm start; run the same `qrl train` command to go on")
        scored = [(score, number) for number, score in finished.items() if score is not None]
        return max(scored)[1] if scored else max(finished)

    def adopt_extensions(self) -> None:
        """Replace each stage whose successor has finished. After a crash, calling this again completes the change."""
        for marker in self.path.glob("stages/*.next/stage.json"):
            self.evaluation.unlink(missing_ok=True)
            remove(marker.parent.with_suffix(""))
            marker.parent.rename(marker.parent.with_suffix(""))

    @cached_property
    def _schedule(self) -> tuple[list[SideName], bool]:
        manifest = self.read_manifest()
        return manifest["rl_sides"], manifest["shared_model"]

    def origin(self, number: int, side: SideName) -> tuple[int, SideName]:
        """The stage and side that trained the model which `side` has at the end of stage `number`."""
        order, shared = self._schedule
        for past in range(number, 0, -1):
            if (trained := order[(past - 1) % len(order)]) == side or shared:
                return past, trained
        return 0, side

    def model_at(self, number: int, side: SideName) -> Path:
        return self.model(*self.origin(number, side))

    def prune(self, sides: Sequence[SideName], running: Path) -> None:
        """Keep the models of the warm start, the best stage and the latest one, and only the running checkpoint."""
        latest = max(self.finished())
        kept = {self.model_at(number, side) for number in (0, self.best(), latest) for side in sides}
        for model in {self.model(number, side) for number in range(latest) for side in sides} - kept:
            remove(model)
        for path in (*self.checkpoints.glob("*"), *self.path.glob("stages/*.next")):
            if path != running:
                remove(path)

    def publish(self, sides: Iterable[SideName]) -> None:
        """Point `models/SIDE` at the best stage's model."""
        for side in sides:
            target = self.model_at(self.best(), side)
            with atomic(self.path / "models" / side) as scratch:
                scratch.symlink_to(".." / target.relative_to(self.path), target_is_directory=True)


def finished_stage(stage: Path) -> tuple[Run, int]:
    """The run and the number that the path `RUN/stages/N` names."""
    run = Run(stage.parent.parent)
    refuse_bundle(run.path)
    if stage not in map(run.stage, run.finished()):
        raise UserError(f"start_from: {stage} is not a finished stage of a run, such as RUN/stages/1")
    return run, int(stage.name)


def finished_model(stage: Path, side: SideName) -> Path:
    """The model that `side` had at the end of `RUN/stages/N`."""
    run, number = finished_stage(stage)
    model = run.model_at(number, side)
    if not model.parent.is_dir():
        raise UserError(f"start_from: {run.path} has no model for the {side} side")
    if not model.is_dir():
        raise UserError(f"start_from: there is no {model}; a run keeps its warm start, best stage and last stage")
    return model
