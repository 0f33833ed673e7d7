"""Rewards turn search results into a training signal."""

from abc import abstractmethod
from typing import ClassVar

from qrl.core.jobs import RewardContext
from qrl.core.types import (
    RewardFn,
    SideName,
)
from qrl.hooks.base import Plugin


class Reward(Plugin):
    """Grades well-formed completions. A side adds its rewards by weight."""

    kind = "reward"
    languages: ClassVar[tuple[str, ...] | None] = None
    """The rewrites that it can grade, or None for any."""
    sides: ClassVar[tuple[SideName, ...]] = ("query",)
    format_reward: ClassVar[float] = 0.0
    """With `format_penalty`, the default of a side whose first reward this is."""
    format_penalty: ClassVar[float] = 0.0

    weight: float = 1.0

    @abstractmethod
    def prepare(self, stage: RewardContext) -> RewardFn: ...

    def needs_judgments(self) -> bool:
        """Whether an input with nothing relevant has nothing to learn from it. If so, RL leaves those out."""
        return True
