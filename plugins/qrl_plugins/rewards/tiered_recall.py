"""The `tiered_recall` reward."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from qrl.api import Reward, RewardContext, RewardFn, Sample, Score


class TieredRecall(Reward):
    """DeepRetrieval's reward: a step function of the recall of the fetched hits."""

    name = "tiered_recall"
    format_reward = 1.0
    format_penalty = -4.0

    tiers: dict[Annotated[float, Field(ge=0, le=1)], float] = Field(
        {0.7: 5, 0.5: 4, 0.4: 3, 0.3: 1, 0.1: 0.5, 0.05: 0.1}, min_length=1, validate_default=True
    )
    """The least recall of each tier, and its reward."""
    below: float = -3.5
    """The reward under the lowest tier."""

    def metric(self, reported: Sequence[str]) -> str | None:
        """A backend that fetches the top k lists recall at that depth before any other."""
        return next((name for name in reported if name.startswith("recall")), "recall")

    def prepare(self, stage: RewardContext) -> RewardFn:
        return lambda samples: [self._score(sample) for sample in samples]

    def _score(self, sample: Sample) -> Score:
        recall = sample.hits.count(sample.relevant) / max(1, len(sample.relevant))
        tier = max((least for least in self.tiers if recall >= least), default=None)
        parts = {"recall": recall, "rejected": float(sample.hits.rejected is not None)}
        parts |= {f"tier_{least:g}": float(least == tier) for least in self.tiers}
        return Score(self.below if tier is None else self.tiers[tier], parts)
