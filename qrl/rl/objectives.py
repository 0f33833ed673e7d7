"""Advantages and losses, as pure functions.

Rewards come as an array with a row for each group, in which NaN marks an unscorable sample. Each loss is returned per
action, and the caller divides its sum by the number of actions in the update.
"""

import numpy as np
import torch
from torch import Tensor


def tied(rewards: np.ndarray) -> np.ndarray:
    """Whether each group has nothing to compare. Rewards that differ only by rounding count as equal."""
    high, low = np.fmax.reduce(rewards, axis=1), np.fmin.reduce(rewards, axis=1)
    differ: np.ndarray = high - low > 1e-12 * np.maximum(1.0, np.maximum(np.abs(high), np.abs(low)))
    return ~differ


def group_advantages(rewards: np.ndarray, scale: bool, weights: np.ndarray) -> np.ndarray:
    """GRPO's advantages: each reward less its group's mean, and with `scale`, divided by the standard deviation.

    An unscorable sample gets 0 and is no part of the baseline, and a tied group gets 0. The rewards already include
    their input's weight. Scaling cancels it, so a scaled group is multiplied by its entry of `weights` again.
    """
    counted = ~np.isnan(rewards) & ~tied(rewards)[:, None]
    counts = counted.sum(axis=1, keepdims=True).clip(min=2)
    means = np.where(counted, rewards, 0).sum(axis=1, keepdims=True) / counts
    advantages: np.ndarray = np.where(counted, rewards - means, 0)
    if scale:
        advantages /= np.sqrt((advantages**2).sum(axis=1, keepdims=True) / (counts - 1)) + 1e-4
        advantages *= weights[:, None]
    return advantages


def gae(rewards: Tensor, values: Tensor, lengths: np.ndarray, gamma: float, decay: float) -> Tensor:
    """Generalised advantage estimates for samples of these `lengths`. The value after a sample's last action is 0."""
    estimates = values.double().numpy()
    following = np.roll(estimates, -1)
    following[np.cumsum(lengths[lengths > 0]) - 1] = 0
    # With a row for each sample, one pass backwards over the columns serves all the samples.
    longest = int(lengths.max())
    present = np.arange(longest) < lengths[:, None]
    table = np.zeros(present.shape, order="F")
    table[present] = rewards.numpy() + gamma * following - estimates
    for column in reversed(range(longest - 1)):
        table[:, column] += gamma * decay * table[:, column + 1]
    return torch.from_numpy(table[present]).float()


def whiten(advantages: Tensor) -> Tensor:
    """Shift and scale to a mean of 0 and a standard deviation of 1."""
    precise = advantages.double()
    spread, mean = torch.std_mean(precise, correction=0)
    return ((precise - mean) / (spread + 1e-4)).float()


def policy_loss(ratio: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """PPO's clipped objective, which GRPO shares. `ratio` is an action's probability over what it was when sampled."""
    return -torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)


def kl_estimate(logprobs: Tensor, reference: Tensor) -> Tensor:
    """The k3 estimator of the KL divergence from the reference, which is never negative."""
    gap = reference - logprobs
    return gap.exp() - gap - 1


def value_loss(values: Tensor, old: Tensor, returns: Tensor, clip: float) -> Tensor:
    """The critic's squared error, with no gain for moving a value further than `clip` from `old`."""
    clipped = old + (values - old).clamp(-clip, clip)
    return torch.maximum((values - returns) ** 2, (clipped - returns) ** 2) / 2
