"""Choosing the inputs of a step, from the seed and the step's number alone."""

import math
from functools import lru_cache

import numpy as np


def batch_at(step: int, inputs: int, size: int, seed: int) -> list[int]:
    """The indices of a step's inputs, with steps counted from 1.

    Each epoch is a new shuffle, cut into batches that differ in size by at most one.
    """
    per_epoch = math.ceil(inputs / size)
    epoch, index = divmod(step - 1, per_epoch)
    return list(
        map(int, _shuffle(inputs, seed, epoch)[index * inputs // per_epoch : (index + 1) * inputs // per_epoch])
    )


@lru_cache(maxsize=1)
def _shuffle(inputs: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(inputs)
