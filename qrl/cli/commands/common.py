"""Reading a command's arguments, and giving its answer."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from qrl.cli.progress import show_progress
from qrl.core.errors import UserError, suggest
from qrl.core.types import SideName
from qrl.recipe.loading import load_recipe, shipped_recipes
from qrl.recipe.schema import Recipe
from qrl.runs.folder import Run
from qrl.task.task import Task

_OVERRIDE = re.compile(r"[\w.+]+=")


def answer(value: Any, as_json: bool, show: Callable[[Any], None]) -> None:
    if as_json:
        print(json.dumps(value))
    else:
        show(value)


@contextmanager
def opened(source: str, overrides: Sequence[str]) -> Iterator[tuple[Task, Run | None]]:
    """A recipe's task, or a run's. Progress, and whatever a plugin prints, goes to standard error meanwhile."""
    run = Run(Path(source))
    is_run = run.path.is_dir() and (source not in shipped_recipes() or run.manifest.exists())
    with redirect_stdout(sys.stderr):
        task = Task(run.read_recipe(overrides) if is_run else load_recipe(source, overrides))
        with show_progress(task.recipe) as task.watch:
            yield task, run if is_run else None


def sort_arguments(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The plain arguments, and the overrides."""
    return [each for each in arguments if not _OVERRIDE.match(each)], list(filter(_OVERRIDE.match, arguments))


def one_argument(arguments: Sequence[str], name: str) -> tuple[str, list[str]]:
    """Tell a command's one argument from the overrides around it."""
    plain = sort_arguments(arguments)[0] or list(arguments[:1])
    if len(plain) != 1:
        raise UserError(f"expected one {name}, but got {len(plain)}; put it in quotes if it has spaces")
    overrides = list(arguments)
    overrides.remove(plain[0])
    return plain[0], overrides


def named_side(recipe: Recipe, side: str | None) -> SideName:
    for name in recipe.sides:
        if name == side or (side is None and len(recipe.sides) == 1):
            return name
    problem = f"there is no side {side!r}" if side else "name a side"
    raise UserError(f"--side: {problem}; {suggest(side or '', recipe.sides)}")
