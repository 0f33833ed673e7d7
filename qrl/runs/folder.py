"""The run folder. This module alone names its paths."""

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
from qrl.io.writing import atomic, remove, write_json, write_text
from qrl.recipe.loading import load_recipe
from qrl.recipe.schema import Recipe
from qrl.core.types import SideName

FORMAT = 1


class Run:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "run.json"
        self.recipe = path / "recipe.yaml"
        self.metrics = path / "metrics.jsonl"
        self.rollouts = path / "rollouts.jsonl"
        self.evaluation = path / "eval.json"
        self.details = path / "eval.jsonl"
        self.checkpoints = path / "checkpoints"

    def read_manifest(self) -> dict[str, Any]:
        if not self.manifest.is_file():
            raise UserError(f"{self.path} is not a run folder: it has no run.json")
        manifest: dict[str, Any] = json.loads(self.manifest.read_text(encoding="utf-8"))
        if manifest.get("format") != FORMAT:
            raise UserError(
                f"{self.path} has run format {manifest.get('format')}; this qrl reads {FORMAT}. Upgrade qrl"
            )
        return manifest

    def read_recipe(self, overrides: Sequence[str] = ()) -> Recipe:
        """A run may no longer need its base model or its data, so their paths are checked only as they are read."""
        self.read_manifest()
        return load_recipe(self.recipe, overrides, check_paths=False)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for training. The system frees the lock if the process is killed."""
        ours = {".lock", self.recipe.name, f".{self.recipe.name}.partial", f".{self.manifest.name}.partial"}
        lock = self.path / ".lock"
        if self.path.exists() and not self.manifest.exists():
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
        keys = json.loads(recipe.model_dump_json())
        write_text(self.recipe, yaml.safe_dump(keys, sort_keys=False, allow_unicode=True))
        schedule = {"rl_sides": recipe.rl_sides(), "shared_model": recipe.shared_model}
        write_json(self.manifest, {"format": FORMAT, "qrl": version("qrl-retrieval"), **schedule, **facts})

    def trained_on(self) -> set[str]:
        """The wording of each query that the run's models have trained on."""
        return set(self.read_manifest()["trained_on"])

    def has_work(self) -> bool:
        return self.manifest.exists() and (self.stage(0).exists() or self.checkpoints.exists())

    def stage(self, number: int) -> Path:
        return self.path / "stages" / str(number)

    def model(self, number: int, side: SideName) -> Path:
        return self.stage(number) / side / "model"

    def rewrites(self, number: int, side: SideName) -> Path:
        return self.stage(number) / side / "rewrites.jsonl"

    def bulk(self, number: int, side: SideName) -> Path:
        """It lies beside the model that fills it, and goes when that is trained further."""
        return self.model_at(number, side).with_name("bulk.sqlite")

    def targets(self, side: SideName) -> Path:
        return self.stage(0) / side / "targets.jsonl"

    def samples(self, side: SideName) -> Path:
        return self.stage(0) / side / "samples.jsonl"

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
            number: json.loads(path.read_bytes())["validation"] for number, path in markers.items() if path.exists()
        }

    def best(self) -> int:
        """The finished stage that validated best. The later one wins a tie, and the last if none was validated."""
        finished = self.finished()
        if not finished:
            raise UserError(f"{self.path} has not finished its warm start; run the same `qrl train` command to go on")
        scored = [(score, number) for number, score in finished.items() if score is not None]
        return max(scored)[1] if scored else max(finished)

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
        for path in self.checkpoints.glob("*"):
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
    if stage not in map(run.stage, run.finished()):
        raise UserError(f"start_from: {stage} is not a finished stage of a run, such as RUN/stages/1")
    return run, int(stage.name)


def finished_model(stage: Path, side: SideName) -> Path:
    """The model that `side` had at the end of `RUN/stages/N`."""
    run, number = finished_stage(stage)
    model = run.model_at(number, side)
    if not model.is_dir():
        raise UserError(f"start_from: there is no {model}; a run keeps its warm start, best stage and last stage")
    return model


class Log:
    """A JSON Lines file of steps. A step that is done again after a resume replaces those logged from there on."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._opened = False

    def write(self, rows: list[dict[str, Any]]) -> None:
        if not self._opened and self._path.exists():
            lines = self._path.read_text(encoding="utf-8").splitlines(keepends=True)
            kept = (line for line in lines if line.endswith("\n") and _order(json.loads(line)) < _order(rows[0]))
            write_text(self._path, "".join(kept))
        self._opened = True
        with self._path.open("a", encoding="utf-8") as stream:
            stream.write("".join(json.dumps(row) + "\n" for row in rows))


def _order(row: Mapping[str, Any]) -> tuple[int, bool, bool, int, bool]:
    """Where a row falls in a run. Items warm up before queries, and a row without a side closes its stage."""
    return row["stage"], not row["side"], row["side"] == "query", row["step"], row.get("phase") == "validation"
