"""A trained run or its bundle, ready to rewrite."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from qrl.core.errors import UserError, suggest
from qrl.core.types import Record, RewriteFn, SideName
from qrl.hooks.policy import Preferences
from qrl.inference.rewriter import Result, Rewriter
from qrl.runs.bundle import Bundle
from qrl.runs.bundle_models import BundleModels, BundleTask
from qrl.runs.folder import Run, is_bundle
from qrl.runs.models import RunModels
from qrl.task.task import Task


class Model(Rewriter):
    """One side of a run's best stage, or of another `stage`. It does not read the run's data files.

    Frozen queries have no model, so they are refused, or with `or_as_typed` left as they were typed.
    """

    def __init__(
        self, models: RunModels, side: str = "query", stage: int | None = None, *, or_as_typed: bool = False
    ) -> None:
        trained = models.task.recipe.trained_sides()
        self.is_as_typed = is_as_typed = side == "query" and side not in trained
        if is_as_typed and not or_as_typed:
            raise UserError(f"{models.run.path} searches for queries as they were typed. Its model is for --side item")
        sides: list[SideName] = ["query"] if is_as_typed else trained
        if side not in sides:
            raise UserError(f"{models.run.path} has no model for a side '{side}'; {suggest(side, sides)}")
        self.models, self.stage = models, (chosen := models.run.best() if stage is None else stage)

        def load() -> RewriteFn:
            if is_as_typed:
                return partial(map, models.task.recipe.sides[side].generator.original)
            return models.task.resources.enter_context(models.load(chosen, side))

        super().__init__(models.task, side, partial(models.context, chosen, side), load)

    @classmethod
    def open(
        cls, folder: str | Path, overrides: Sequence[str] = (), side: str = "query", *, or_as_typed: bool = False
    ) -> "Model":
        """Open a run or a bundle. The model stays loaded, and its backend open, until the object is collected."""
        path = Path(folder).expanduser()
        run = Bundle(path) if is_bundle(path) else Run(path)
        task = BundleTask(run, overrides) if isinstance(run, Bundle) else Task(run.read_recipe(overrides), caches=False)
        model = cls(_models(task, run), side, or_as_typed=or_as_typed)
        weakref.finalize(model, task.resources.close)
        return model

    def before_rl(self) -> "Model":
        """The same side at stage 0. It has its own `RunModels`, since those keep one stage's suggesters open."""
        return Model(_models(self.models.task, self.models.run), self.side, stage=0)

    def stream(self, records: Iterable[Record]) -> Iterator[Result]:
        """Rewrite any number of inputs. A run keeps the results in its folder, so that none is made twice."""
        for record, rewrite in self.models.stream(self.stage, self.side, records):
            yield self.result(record, rewrite)

    def _preferences(self, record: Record) -> Preferences:
        model = str(self.models.run.model_at(self.stage, self.side))
        return self._settings.policy.preferences(self._context(), model, record)


def _models(task: Task, run: Run) -> RunModels:
    return BundleModels(task, run) if isinstance(run, Bundle) else RunModels(task, run, "cache", reads_data=False)
