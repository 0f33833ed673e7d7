"""Train search rewriters by reinforcement learning.

`train`, `evaluate`, `refresh` and `load` do what the commands do. Overrides are `key=value` strings, as on the command
line, and a mistake in the input raises `qrl.api.UserError`. Plugins import from `qrl.api`, and policies and trainers on
torch from `qrl.rl`. This module imports nothing until it is needed, so that the command line starts quickly.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from qrl.evaluation.comparison import Evaluation
    from qrl.inference.model import Model
    from qrl.workflows import Source


def train(recipe: "Source", *overrides: str, out: str | Path | None = None, progress: bool = True) -> "Evaluation":
    """Train into the folder `out`, or resume the run that is there, and evaluate the result.

    `recipe` is a YAML file, a shipped recipe's name or a mapping. `out` defaults to `runs/NAME`.
    """
    from qrl import workflows

    return workflows.train(recipe, overrides, out, progress)


def evaluate(run: "Source", *overrides: str, prompted: bool = False, progress: bool = True) -> "Evaluation":
    """Score a run and its baselines on the evaluation split. Given a recipe, score the baselines alone.

    `prompted` adds the recipe's model as it is before training.
    """
    from qrl import workflows

    return workflows.evaluate(run, overrides, prompted, progress)


def refresh(run: str | Path, *overrides: str, out: str | Path | None = None, progress: bool = True) -> "Evaluation":
    """Carry a run's models over to its data files as they now are, in the new run `out`, and evaluate that.

    `out` defaults to `RUN-refreshN`, with the next number.
    """
    from qrl import workflows

    return workflows.refresh(run, overrides, out, progress)


def load(run: str | Path, *overrides: str, side: Literal["query", "item"] = "query") -> "Model":
    """Open the best model of a run folder, for rewriting."""
    from qrl.inference.model import Model

    return Model.open(run, overrides, side)
