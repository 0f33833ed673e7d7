"""The mean and spread of runs that differ only in their seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from qrl.core.metrics import Values
from qrl.core.types import Record
from qrl.recipe.schema import Recipe

SEEDED = ("start", "guided", "trained")
"""The systems that a seed can change."""


@dataclass(frozen=True)
class SeedRun:
    """What is kept of one run's evaluation for comparing it with other seeds."""

    seed: int
    settings: Mapping[str, Any]
    """The rest of the recipe, without the keys that cannot change the run's rewrites."""
    scores: Mapping[str, Mapping[str, float]]
    """System to query id to the primary metric."""

    @classmethod
    def of(cls, recipe: Recipe, queries: Sequence[Record], main: Mapping[str, Values]) -> Self:
        ids = [query.id for query in queries]
        scores = {name: dict(zip(ids, main[name].tolist(), strict=True)) for name in SEEDED if name in main}
        return cls(recipe.seed, recipe.model_dump(exclude={"seed", "baselines", "observers", "exporter"}), scores)


def across_seeds(runs: Sequence[SeedRun], queries: Sequence[Record]) -> tuple[dict[str, Any], dict[str, Values]] | None:
    """Each system's spread over the runs, and its mean for each query. None unless only the runs' seeds differ."""
    seeds = [run.seed for run in runs]
    if len(set(seeds)) < len(seeds) or any(run.settings != runs[0].settings for run in runs):
        return None
    tables = {
        name: np.array([[run.scores[name][query.id] for query in queries] for run in runs])
        for name in SEEDED
        if all(name in run.scores for run in runs)
    }
    systems = {name: _spread(table.mean(axis=1)) for name, table in tables.items()}
    return {"seeds": seeds, "systems": systems}, {name: table.mean(axis=0) for name, table in tables.items()}


def _spread(means: Values) -> dict[str, float]:
    figures = {"mean": means.mean(), "std": means.std(ddof=1), "min": means.min(), "max": means.max()}
    return {name: float(figure) for name, figure in figures.items()}
