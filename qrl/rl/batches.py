"""Which inputs a step takes. It follows from the seed and the step alone."""

import math

import numpy as np


def batch_at(step: int, inputs: int, size: int, seed: int) -> list[int]:
    """Step 1 is the first. Each epoch is a new shuffle, cut into batches that differ in size by at most one."""
    per_epoch = math.ceil(inputs / size)
    epoch, index = divmod(step - 1, per_epoch)
    order = np.random.default_rng([seed, epoch]).permutation(inputs)
    return [int(each) for each in order[index * inputs // per_epoch : (index + 1) * inputs // per_epoch]]
