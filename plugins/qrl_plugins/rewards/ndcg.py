"""The `ndcg` reward."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from math import log2

import numpy as np
from pydantic import PositiveInt

from qrl.api import GroupSample, GroupScore, Reward, RewardContext, RewardFn, Sample


class Ndcg(Reward):
    """nDCG of the first `k` hits, with the grades as gains."""

    name = "ndcg"
    format_reward = 0.1
    format_penalty = -2.0

    k: PositiveInt = 10

    def metric(self, reported: Sequence[str]) -> str | None:
        return f"ndcg@{self.k}"

    def prepare(self, stage: RewardContext) -> RewardFn:
        return _PreparedNdcg(self.k)


class _PreparedNdcg:
    """Scores single samples, and has the `GroupReward` ability. Both add up gains from the first rank on."""

    def __init__(self, depth: int) -> None:
        self.depth = depth

    def __call__(self, samples: Sequence[Sample]) -> list[float]:
        return [
            _discounted([relevant.get(key, 0) for key in hits.ids[: self.depth]]) / self._ideal(relevant)
            for _, _, hits, relevant, _ in samples
        ]

    def score_groups(self, samples: Sequence[GroupSample]) -> list[GroupScore]:
        scores = []
        deepest = min(self.depth, max((sample.hits.rankings.shape[1] for sample in samples), default=0))
        discounts = np.array([log2(rank + 2) for rank in range(deepest)])
        for _, (ids, rankings), relevant in samples:
            # The 0 at the end is the gain of position -1, which stands for no hit.
            gains = np.array([*map(relevant.get, ids, repeat(0)), 0], float)[rankings[:, : self.depth]]
            sums = (gains / discounts[: gains.shape[1]]).cumsum(axis=1)
            scores.append(GroupScore(sums[:, -1] / self._ideal(relevant) if sums.size else np.zeros(len(sums))))
        return scores

    def _ideal(self, relevant: Mapping[str, float]) -> float:
        return _discounted(sorted(relevant.values(), reverse=True)[: self.depth]) or 1


def _discounted(gains: list[float]) -> float:
    total = 0.0
    for rank, gain in enumerate(gains):  # `sum` compensates for rounding, so it would differ from `score_groups`.
        total += gain / log2(rank + 2)
    return total
