"""Training, evaluating and refreshing from a path, a name or a mapping, for `qrl`'s functions and the commands."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from qrl.core.errors import UserError
from qrl.display.progress import show_progress
from qrl.evaluation.comparison import Evaluation
from qrl.recipe.loading import load_recipe, shipped_recipes
from qrl.runs.evaluation import evaluate_recipe, evaluate_run, prompted_system
from qrl.runs.folder import Run, refuse_bundle
from qrl.runs.models import RunModels
from qrl.task.sides import Sides
from qrl.task.task import Task
from qrl.training import engine
from qrl.training import refresh as refreshing

Source = str | Path | Mapping[str, Any]
"""A recipe's file, a shipped recipe's name or a recipe as a mapping. Where it makes sense, a run folder too."""


def default_folder(recipe: Source) -> Path:
    if isinstance(recipe, Mapping):
        raise UserError("a recipe that is a mapping has no name for its run, so give `out`")
    return Path("runs", Path(recipe).stem)


def refreshed_folder(run: str | Path) -> Path:
    """The folder after the last of `shop-refresh1`, `shop-refresh2` and so on, for `shop` or for any of those."""
    folder = Path(run).expanduser().resolve()
    stem = re.sub(r"-refresh\d+$", "", folder.name) + "-refresh"
    numbers = [other.name.removeprefix(stem) for other in folder.parent.glob("*") if other.name.startswith(stem)]
    return folder.parent / f"{stem}{max(map(int, filter(str.isdecimal, numbers)), default=0) + 1}"


def run_folder(source: Source) -> Run | None:
    """The run that `source` names, or None if it is a recipe."""
    if isinstance(source, Mapping):
        return None
    run = Run(Path(source).expanduser())
    return run if run.path.is_dir() and (source not in shipped_recipes() or run.manifest.exists()) else None


@contextmanager
def open_task(source: Source, overrides: Sequence[str], progress: bool = True) -> Iterator[tuple[Task, Run | None]]:
    """The task of a recipe or of a run, with its progress shown on standard error."""
    run = run_folder(source)
    recipe = run.read_recipe(overrides) if run else load_recipe(source, overrides)
    with show_progress(recipe) if progress else nullcontext(lambda _: None) as watch, Task(recipe, watch) as task:
        yield task, run


def train(source: Source, overrides: Sequence[str], out: str | Path | None, progress: bool) -> Evaluation:
    if run := run_folder(source):
        refuse_bundle(run.path)
    folder, recipe = default_folder(source) if out is None else Path(out).expanduser(), load_recipe(source, overrides)
    with show_progress(recipe) if progress else nullcontext(lambda _: None) as watch:
        return engine.train(recipe, folder, watch)


def refresh(source: str | Path, overrides: Sequence[str], out: str | Path | None, progress: bool) -> Evaluation:
    run = Run(Path(source).expanduser())
    recipe = refreshing.refreshed_recipe(run, overrides)
    folder = refreshed_folder(source) if out is None else Path(out).expanduser()
    with show_progress(recipe) if progress else nullcontext(lambda _: None) as watch:
        return refreshing.refresh(run, recipe, folder, watch)


def evaluate(source: Source, overrides: Sequence[str], prompted: bool, progress: bool) -> Evaluation:
    with open_task(source, overrides, progress) as (task, run):
        models = RunModels(task, run) if run else None
        sides = models.sides if models else Sides(task)
        others = {"prompted": prompted_system(sides)} if prompted else {}
        return evaluate_run(models, others) if models else evaluate_recipe(sides, others)
