"""A trained run, ready to rewrite."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from qrl.core.errors import UserError, suggest
from qrl.core.types import Record, RewriteFn
from qrl.hooks.policy import Preferences
from qrl.inference.rewriter import Result, Rewriter
from qrl.runs.folder import Run
from qrl.runs.models import RunModels
from qrl.task.task import Task


class Model(Rewriter):
    """One side of a run's best stage, or of another `stage`. It does not read the run's data files."""

    def __init__(self, models: RunModels, side: str = "query", stage: int | None = None) -> None:
        trained = models.task.recipe.trained_sides()
        if side == "query" and side not in trained:
            raise UserError(f"{models.run.path} searches for queries as they were typed. Its model is for --side item")
        if side not in trained:
            raise UserError(f"{models.run.path} has no model for a side '{side}'; {suggest(side, trained)}")
        self.models, self.stage = models, (chosen := models.run.best() if stage is None else stage)

        def load() -> RewriteFn:
            return models.task.resources.enter_context(models.load(chosen, side))

        super().__init__(models.task, side, partial(models.context, chosen, side), load)

    @classmethod
    def open(cls, folder: str | Path, overrides: Sequence[str] = (), side: str = "query") -> "Model":
        """Open a run. The model stays loaded, and its backend open, until the returned object is collected."""
        run = Run(Path(folder).expanduser())
        task = Task(run.read_recipe(overrides), caches=False)
        model = cls(RunModels(task, run, "cache", reads_data=False), side)
        weakref.finalize(model, task.resources.close)
        return model

    def stream(self, records: Iterable[Record]) -> Iterator[Result]:
        """Rewrite any number of inputs. The results are kept in the run folder, so that none is made twice."""
        for record, rewrite in self.models.stream(self.stage, self.side, records):
            yield self.result(record, rewrite)

    def _preferences(self, record: Record) -> Preferences:
        model = str(self.models.run.model_at(self.stage, self.side))
        return self._settings.policy.preferences(self._context(), model, record)
