"""Train language models, by reinforcement learning, to rewrite searches.

`qrl.load` opens a trained run. Plugins import from `qrl.api`, and trainers on torch from `qrl.rl`. This module imports
nothing until it is needed, so that the command line starts quickly.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from qrl.evaluation.comparison import Evaluation
    from qrl.inference.model import Model


def load(run: str | Path, *overrides: str, side: Literal["query", "item"] = "query") -> "Model":
    """The best model of a run folder. Overrides are `key=value`, as on the command line."""
    from qrl.inference.model import Model

    return Model(run, *overrides, side=side)


def evaluate(run: str | Path, *overrides: str) -> "Evaluation":
    """Score a run and its baselines on the evaluation split."""
    from qrl.runs.folder import Run
    from qrl.runs.rewrite_store import Rewriter
    from qrl.task.task import Task
    from qrl.training.engine import evaluate_run

    folder = Run(Path(run))
    task = Task(folder.read_recipe(overrides))
    return evaluate_run(task, folder, Rewriter(task, folder))
