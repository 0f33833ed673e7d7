import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from qrl.cli import display
from qrl.cli.commands.common import answer
from qrl.cli.progress import show_progress
from qrl.hooks.registry import Registry
from qrl.recipe.loading import load_recipe
from qrl.task.task import Task
from qrl.training import engine


def train(recipe: str, overrides: Sequence[str], out: Path, as_json: bool) -> None:
    with redirect_stdout(sys.stderr):
        registry = Registry()
        task = Task(load_recipe(recipe, overrides, registry))
        with show_progress(task.recipe) as watch:
            summary = engine.train(task, out, registry, watch)
    answer(summary, as_json, display.show_evaluation)
    if not as_json:
        display.say(f"The best models are in {out / 'models'}.")
