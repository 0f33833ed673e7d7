import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from qrl import display, engine
from qrl.commands.common import answer
from qrl.loading import load_recipe
from qrl.progress import show_progress
from qrl.registry import Registry
from qrl.task import Task


def train(recipe: str, overrides: Sequence[str], out: Path, as_json: bool) -> None:
    with redirect_stdout(sys.stderr):
        registry = Registry()
        task = Task(load_recipe(recipe, overrides, registry))
        with show_progress(task.recipe) as watch:
            summary = engine.train(task, out, registry, watch)
    answer(summary, as_json, display.show_evaluation)
    if not as_json:
        display.say(f"The best models are in {out / 'models'}.")
