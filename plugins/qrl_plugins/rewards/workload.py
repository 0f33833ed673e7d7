"""The `workload` reward."""

from collections.abc import Sequence

from pydantic import NonNegativeFloat

from qrl.api import HIT_COST, Reward, RewardContext, RewardFn, Sample, Score, workload


class Workload(Reward):
    """Recall, less a cost that grows with the log of the records to screen: recall - cost * ln(1 + hits / 20)."""

    name = "workload"
    format_penalty = -1.0

    cost: NonNegativeFloat = HIT_COST
    """At 0.05, doubling a long list of hits is worth it if recall rises by 0.035."""

    def prepare(self, stage: RewardContext) -> RewardFn:
        return lambda samples: [self._score(sample) for sample in samples]

    def metric(self, reported: Sequence[str]) -> str:
        return "workload" if self.cost == HIT_COST else f"workload(cost={self.cost})"

    def _score(self, sample: Sample) -> Score:
        recall, total = sample.hits.count(sample.relevant) / max(1, len(sample.relevant)), sample.hits.total
        return Score(workload(recall, total, self.cost), {"recall": recall, "to_screen": float(total)})
