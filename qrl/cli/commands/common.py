"""Reading a command's arguments, and printing its answer."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

from qrl.core.errors import UserError, suggest
from qrl.core.types import SideName
from qrl.recipe.schema import Recipe
from qrl.runs.folder import Run
from qrl.task.task import Task
from qrl.workflows import open_task

_OVERRIDE = re.compile(r"[\w.+]+=")


def answer(value: Any, as_json: bool, show: Callable[[Any], None]) -> None:
    if as_json:
        print(json.dumps(value))
    else:
        show(value)


@contextmanager
def opened(source: str, overrides: Sequence[str]) -> Iterator[tuple[Task, Run | None]]:
    """The task of a recipe or of a run. Meanwhile, whatever a plugin prints goes to standard error."""
    with redirect_stdout(sys.stderr), open_task(source, overrides) as task_and_run:
        yield task_and_run


def reward_text(reward: float | None) -> str:
    return "unscorable" if reward is None else f"{reward:.4g}"


def sort_arguments(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Separate the plain arguments from the overrides."""
    return [text for text in arguments if not _OVERRIDE.match(text)], list(filter(_OVERRIDE.match, arguments))


def one_argument(arguments: Sequence[str], name: str) -> tuple[str, list[str]]:
    """Separate a command's one argument from the overrides around it."""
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
