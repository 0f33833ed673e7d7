"""Credit and losses, as small pure functions. Losses are per token; the caller divides by the update's token count."""

from collections.abc import Sequence
from statistics import fmean, stdev

import torch
from torch import Tensor


def is_tied(rewards: Sequence[float | None]) -> bool:
    """Whether a group has nothing to compare. Rewards that differ only by rounding count as equal."""
    scored = [reward for reward in rewards if reward is not None]
    return not scored or max(scored) - min(scored) <= 1e-12 * max(1.0, *map(abs, scored))


def group_advantages(rewards: Sequence[float | None], scale: bool) -> list[float]:
    """GRPO's advantages. An unscorable sample (None) gets 0 and is no part of the baseline; a tied group gets 0."""
    if is_tied(rewards):
        return [0.0] * len(rewards)
    scored = [reward for reward in rewards if reward is not None]
    mean, spread = fmean(scored), stdev(scored) + 1e-4 if scale else 1.0
    return [0.0 if reward is None else (reward - mean) / spread for reward in rewards]


def gae(rewards: Tensor, values: Tensor, gamma: float, decay: float) -> Tensor:
    """Generalised advantage estimates for one completion's tokens. The value after the last token is 0."""
    advantages, following, running = [], 0.0, 0.0
    for reward, value in zip(reversed(rewards.tolist()), reversed(values.tolist()), strict=True):
        running = reward + gamma * following - value + gamma * decay * running
        advantages.append(running)
        following = value
    return values.new_tensor(advantages[::-1])


def policy_loss(logprobs: Tensor, old: Tensor, advantages: Tensor, clip: float) -> Tensor:
    ratio = (logprobs - old).exp()
    return -torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)


def kl_estimate(logprobs: Tensor, reference: Tensor) -> Tensor:
    """The k3 estimator, which is never negative."""
    gap = reference - logprobs
    return gap.exp() - gap - 1


def value_loss(values: Tensor, old: Tensor, returns: Tensor, clip: float) -> Tensor:
    clipped = old + (values - old).clamp(-clip, clip)
    return torch.maximum((values - returns) ** 2, (clipped - returns) ** 2) / 2
