"""The `ndcg` reward."""

from collections.abc import Sequence
from math import log2

from pydantic import PositiveInt

from qrl.api import Reward, RewardContext, RewardFn, Sample


class Ndcg(Reward):
    """nDCG of the first `k` hits, with the grades as gains."""

    name = "ndcg"
    format_reward = 0.1
    format_penalty = -2.0

    k: PositiveInt = 10

    def metric(self, reported: Sequence[str]) -> str | None:
        return f"ndcg@{self.k}"

    def prepare(self, stage: RewardContext) -> RewardFn:
        return lambda samples: [self._score(sample) for sample in samples]

    def _score(self, sample: Sample) -> float:
        ideal = _discounted(sorted(sample.relevant.values(), reverse=True)[: self.k])
        return _discounted([sample.relevant.get(key, 0) for key in sample.hits.ids[: self.k]]) / (ideal or 1)


def _discounted(gains: list[float]) -> float:
    return sum(gain / log2(rank + 2) for rank, gain in enumerate(gains))
