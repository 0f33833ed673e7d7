"""Building the `SideContext` that a policy works with."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from qrl.core.types import Record, Rewrites, SideName
from qrl.hooks.backend import Backend
from qrl.hooks.policy import SideContext
from qrl.hooks.suggester import Suggestions
from qrl.io.hashing import digest
from qrl.task.suggesters import ENCODER, FittedSuggesters, fit_suggesters
from qrl.task.task import Task


class Sides:
    """A task's sides with their suggesters.

    `saved` names the folders of suggesters that a run has fitted, and `backend` the one that they search if that is
    not the recipe's. Other suggesters are fitted into a temporary folder when they are first needed, and
    without `fits_to_data` to no items and no queries.
    """

    def __init__(
        self,
        task: Task,
        saved: Mapping[SideName, Path] = {},
        backend: Backend | None = None,
        *,
        reads_data: bool = True,
        fits_to_data: bool = True,
    ) -> None:
        self.task = task
        self.backend = (backend or task.recipe.backend).for_suggesters(task.recipe.sides["query"].generator.language)
        self._saved, self._reads_data, self._fits_to_data = saved, reads_data, fits_to_data
        task.saved_encoders |= {side: folder / ENCODER for side, folder in saved.items() if (folder / ENCODER).is_dir()}
        self.suggesters = cache(self._fitted)

    def context(self, name: SideName, item_rewrites: Callable[[], Rewrites | None] = lambda: None) -> SideContext:
        """`item_rewrites` gives the index that a query's suggesters search, where a policy rewrites the items."""
        recipe, side = self.task.recipe, self.task.recipe.sides[name]
        reads_items = name == "query" and not self.backend.ranks_item_text
        opened = cache(lambda: self.suggesters(name).open(item_rewrites() if reads_items else {}))

        def suggest(records: Sequence[Record]) -> Sequence[Suggestions]:
            return opened().suggest(records) if records else []

        return SideContext(
            name=name,
            generator=side.generator,
            language=side.language,
            warm_start=side.warm_start,
            training=side.train,
            trainer=recipe.trainer,
            sampler=recipe.sampler,
            seed=recipe.seed,
            suggesters=list(recipe.suggesters_of(name)),
            suggest=suggest,
            annotate=lambda records, texts: opened().annotate(records, texts),
            explain=lambda record, rewrite: opened().explain(record, rewrite),
            revise=lambda record, rewrite: opened().revise(record, rewrite),
            revisits=self._reads_data,
            search_key=cache(lambda: self._search_key(name)),
        )

    def _search_key(self, side: SideName) -> str:
        """A suggester's files are left out, since a run uses its own copies of them."""
        suggesters = self.task.recipe.suggesters_of(side).values()
        pathless = (suggester.with_paths(dict.fromkeys(suggester.paths(), Path())) for suggester in suggesters)
        return digest(plugin.fingerprint() for plugin in (self.backend, *pathless))

    def _fitted(self, side: SideName) -> FittedSuggesters:
        if side in self._saved:
            return FittedSuggesters(self.task, side, self._saved[side], self.backend, reads_data=self._reads_data)
        folder = Path(self.task.resources.enter_context(TemporaryDirectory(prefix="qrl-")), side)
        fit_suggesters(self.task, side, folder, standalone=False, to_data=self._fits_to_data)
        return FittedSuggesters(self.task, side, folder, self.backend, reads_data=self._fits_to_data)
