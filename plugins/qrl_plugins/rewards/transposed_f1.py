"""The `transposed_f1` reward."""

import numpy as np

from qrl.api import RewardContext, RewardFn, Sample, f_measure
from qrl_plugins.rewards.marginal_f1 import ItemReward, Wanted


class TransposedF1(ItemReward):
    """The item is scored as if it were a query over the training queries, each counting by its weight."""

    name = "transposed_f1"

    def prepare(self, stage: RewardContext) -> RewardFn:
        wanted = Wanted(stage)

        def score(sample: Sample) -> float:
            retrieved, relevant = wanted.retrieving(sample.hits), wanted.by(sample.record)
            sets = np.intersect1d(retrieved, relevant, assume_unique=True), retrieved, relevant
            found, total, size = (float(wanted.weights[rows].sum()) for rows in sets)
            return f_measure(found, total, size, self.beta)

        return lambda samples: [score(sample) for sample in samples]
