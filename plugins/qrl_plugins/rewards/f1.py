"""The `f1` reward."""

from collections.abc import Sequence

from pydantic import PositiveFloat

from qrl.api import Reward, RewardContext, RewardFn, Sample, Score, f_measure


class F1(Reward):
    """The F-measure of everything that a query retrieves."""

    name = "f1"

    beta: PositiveFloat = 1.0
    """Above 1, recall counts for more than precision."""

    def metric(self, reported: Sequence[str]) -> str | None:
        return "f1" if self.beta == 1 else None

    def prepare(self, stage: RewardContext) -> RewardFn:
        return lambda samples: [self._score(sample) for sample in samples]

    def _score(self, sample: Sample) -> Score:
        found, retrieved, relevant = sample.hits.count(sample.relevant), sample.hits.total, len(sample.relevant)
        parts = {"precision": found / (retrieved or 1), "recall": found / (relevant or 1)}
        return Score(f_measure(found, retrieved, relevant, self.beta), parts)
