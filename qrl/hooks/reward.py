"""Rewards turn search results into a training signal."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from qrl.core.jobs import RewardContext
from qrl.core.types import (
    RewardFn,
    SideName,
)
from qrl.hooks.base import Plugin


class Reward(Plugin):
    """Scores well-formed rewrites. A side adds its rewards by weight.

    The engine multiplies a query's total by the query's weight, so a reward need not.
    """

    kind = "reward"
    languages: ClassVar[tuple[str, ...] | None] = None
    """The languages of the rewrites that it can score, or None for any."""
    sides: ClassVar[tuple[SideName, ...]] = ("query",)
    reads_hits: ClassVar[bool] = True
    """If none of a side's rewards does, its rewrites are not searched."""
    format_reward: ClassVar[float] = 0.0
    """With `format_penalty`, the default for a side whose first reward this is."""
    format_penalty: ClassVar[float] = 0.0

    weight: float = 1.0

    @abstractmethod
    def prepare(self, stage: RewardContext) -> RewardFn:
        """Do the work that a whole stage shares, and return the function that scores its samples."""

    def needs_judgments(self) -> bool:
        """Whether it teaches nothing for an input that has no relevant record. If so, RL leaves those inputs out."""
        return True

    def query_reward(self) -> Any:
        """For an item's reward: the query side's reward that it raises, as a recipe would write it."""
        return "f1"

    def metric(self, reported: Sequence[str]) -> str | None:
        """The evaluation metric that it optimises, if there is one. `reported` lists the backend's metrics."""
        return None
