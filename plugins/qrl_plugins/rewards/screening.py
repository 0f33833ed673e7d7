"""The `screening` reward."""

from math import log

from pydantic import NonNegativeFloat

from qrl.api import Reward, RewardContext, RewardFn, Sample, Score


class Screening(Reward):
    """AutoBool's reward: recall, and more of it the fewer records there are to screen."""

    name = "screening"
    format_reward = 1.0
    format_penalty = -25.0
    """Below `nothing`, so that breaking the format never pays."""

    alpha: NonNegativeFloat = 1.0
    """The higher, the more recall it takes before precision pays."""
    nothing: float = -20
    """The reward for no hits."""
    nothing_relevant: float = -5

    def prepare(self, stage: RewardContext) -> RewardFn:
        return lambda samples: [self._score(sample) for sample in samples]

    def _score(self, sample: Sample) -> Score:
        found, total = sample.hits.count(sample.relevant), sample.hits.total
        recall, precision = found / max(1, len(sample.relevant)), found / max(1, total)
        value = 10 * recall + 10 * recall**self.alpha * log(1 + 100 * precision, 101)
        parts = {"recall": recall, "precision": precision, "to_screen": float(total)}
        return Score(value if found else self.nothing_relevant if total else self.nothing, parts)
