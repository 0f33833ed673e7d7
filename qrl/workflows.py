"""Training and evaluating from a path, a name or a mapping. `qrl.train`, `qrl.evaluate` and the commands call these."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from qrl.core.errors import UserError
from qrl.display.progress import show_progress
from qrl.evaluation.comparison import Evaluation
from qrl.recipe.loading import load_recipe, shipped_recipes
from qrl.runs.evaluation import evaluate_recipe, evaluate_run, prompted_system
from qrl.runs.folder import Run
from qrl.runs.models import RunModels
from qrl.task.sides import Sides
from qrl.task.task import Task
from qrl.training import engine

Source = str | Path | Mapping[str, Any]
"""A recipe's file, a shipped recipe's name or a recipe as a mapping. Where it makes sense, a run folder too."""


def default_folder(recipe: Source) -> Path:
    if isinstance(recipe, Mapping):
        raise UserError("a recipe that is a mapping has no name for its run, so give `out`")
    return Path("runs", Path(recipe).stem)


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
    folder, recipe = default_folder(source) if out is None else Path(out).expanduser(), load_recipe(source, overrides)
    with show_progress(recipe) if progress else nullcontext(lambda _: None) as watch:
        return engine.train(recipe, folder, watch)


def evaluate(source: Source, overrides: Sequence[str], prompted: bool, progress: bool) -> Evaluation:
    with open_task(source, overrides, progress) as (task, run):
        models = RunModels(task, run) if run else None
        sides = models.sides if models else Sides(task)
        others = {"prompted": prompted_system(sides)} if prompted else {}
        return evaluate_run(models, others) if models else evaluate_recipe(sides, others)
