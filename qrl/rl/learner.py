"""Updating any policy from one step's scored rollouts, by GRPO or PPO."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from qrl.core.settings import Training
from qrl.rl.objectives import gae, group_advantages, kl_estimate, policy_loss, value_loss, whiten
from qrl.rl.optimizer import Optimizer
from qrl.rl.policy import Policy, Rollouts, Trainable


@dataclass
class Batch[R: Rollouts]:
    """A step's rollouts, with what must be worked out before the weights change. Each tensor has a value per action."""

    rollouts: R
    scored: np.ndarray
    """Whether each sample has a reward and at least one action."""
    active: np.ndarray
    """Whether each sample adds to the policy's gradient."""
    advantages: Tensor
    old: Tensor | None = None
    """The log-probabilities before the first update. A step with a single update does not need them."""
    reference: Tensor | None = None
    values: Tensor | None = None
    returns: Tensor | None = None

    def select(self, column: Tensor | None, rows: np.ndarray, device: torch.device) -> Tensor:
        assert column is not None
        return self.rollouts.select(column, rows).to(device)


class Learner[R: Rollouts]:
    """Holds a policy's optimiser, with the reference and the critic if the settings call for them."""

    def __init__(self, policy: Policy[R], training: Training) -> None:
        self.policy, self._training = policy, training
        self._reference = policy.reference() if training.kl else None
        self.optimizers = {"policy": self._optimizer(policy, training.learning_rate)}
        self.critic = policy.critic() if training.algorithm == "ppo" else None
        if self.critic:
            self.optimizers["critic"] = self._optimizer(self.critic, training.critic_learning_rate)

    def _optimizer(self, model: Trainable[R], rate: float) -> Optimizer:
        decay, max_norm = self._training.weight_decay, self._training.max_grad_norm
        return Optimizer(model.parameters(), rate, decay, max_norm, weights=model.weights())

    def update(self, rollouts: R, rewards: np.ndarray, weights: np.ndarray, rate: float = 1.0) -> dict[str, float]:
        """Learn from a reward for each sample and a weight for each group, at `rate` times the learning rates.

        Returns the mean metrics of the updates. There are none if no sample had anything to teach.
        """
        training, groups = self._training, len(rollouts.ids)
        if not rollouts.lengths[~np.isnan(rewards)].any():
            return {}
        size = training.mini_batch_size or groups
        batch = self.prepare(rollouts, rewards, weights, on_policy=size >= groups and training.passes == 1)
        scored = np.flatnonzero(batch.scored)
        mini_batches = np.split(scored, np.searchsorted(scored, np.arange(size, groups, size) * rollouts.group_size))
        logged = defaultdict(list)
        for rows in [rows for rows in mini_batches if len(rows)] * training.passes:
            metrics = self.backward(batch, rows)
            if metrics:
                metrics["grad_norm"] = self.optimizers["policy"].step(rate)
            if self.critic:
                metrics |= _descend(self.critic, batch, rows, rollouts.lengths[rows].sum(), self._value_terms)
                self.optimizers["critic"].step(rate)
            for name, value in metrics.items():
                logged[name].append(value)
        return {name: fmean(values) for name, values in logged.items()}

    def prepare(self, rollouts: R, rewards: np.ndarray, weights: np.ndarray, on_policy: bool) -> Batch[R]:
        """Work out the advantages, and all else that depends on the weights that drew the samples."""
        training, policy = self._training, self.policy
        scored = ~np.isnan(rewards) & (rollouts.lengths > 0)
        reference = _evaluate(policy, self._reference, rollouts, scored) if self._reference else None
        if self.critic:
            return self._prepare_ppo(rollouts, rewards, scored, reference, on_policy)
        by_sample = group_advantages(rewards.reshape(-1, rollouts.group_size), training.scale_advantages, weights)
        by_sample = by_sample.ravel().astype(np.float32)
        active = scored if training.kl else scored & (by_sample != 0)
        old = None if on_policy else _evaluate(policy, policy.logprobs, rollouts, active)
        return Batch(rollouts, scored, active, torch.from_numpy(by_sample.repeat(rollouts.lengths)), old, reference)

    def _prepare_ppo(
        self, rollouts: R, rewards: np.ndarray, scored: np.ndarray, reference: Tensor | None, on_policy: bool
    ) -> Batch[R]:
        """A sample's reward arrives at its last action, and each action pays for its own KL."""
        assert self.critic
        training, policy = self._training, self.policy
        values = _evaluate(self.critic, self.critic.values, rollouts, scored)
        old = _evaluate(policy, policy.logprobs, rollouts, scored) if training.kl or not on_policy else None
        by_action = torch.zeros_like(values)
        by_action.numpy()[rollouts.ends[scored] - 1] = rewards[scored]
        if old is not None and reference is not None:
            by_action -= training.kl * (old - reference)
        advantages = gae(by_action, values, rollouts.lengths, training.gamma, training.gae_lambda)
        returns = advantages + values
        if training.scale_advantages:
            counted = scored.repeat(rollouts.lengths)
            advantages.numpy()[counted] = whiten(torch.from_numpy(advantages.numpy()[counted])).numpy()
        active = scored.copy()
        if not training.kl:
            starts = (rollouts.ends - rollouts.lengths)[scored]
            active[scored] = np.logical_or.reduceat(advantages.numpy() != 0, starts)
        return Batch(rollouts, scored, active, advantages, old, reference, values, returns)

    def backward(self, batch: Batch[R], rows: np.ndarray) -> dict[str, float]:
        """Add a mini-batch's gradient. Samples without one are skipped, but their actions still divide the loss."""
        actions = batch.rollouts.lengths[rows].sum()
        return _descend(self.policy, batch, rows[batch.active[rows]], actions, self._policy_terms)

    def _policy_terms(self, batch: Batch[R], rows: np.ndarray) -> dict[str, Tensor]:
        training = self._training
        logprobs = self.policy.logprobs(batch.rollouts, rows)
        device = logprobs.device
        old = logprobs.detach() if batch.old is None else batch.select(batch.old, rows, device)
        ratio = (logprobs - old).exp()
        terms = {
            "loss": policy_loss(ratio, batch.select(batch.advantages, rows, device), training.clip),
            "clipped": (ratio.detach() - 1).abs() > training.clip,
            "sampler_gap": (old - batch.select(batch.rollouts.logprobs, rows, device)).abs(),
        }
        if training.kl:
            terms["kl"] = kl_estimate(logprobs, batch.select(batch.reference, rows, device))
            if not self.critic:
                terms["loss"] = terms["loss"] + training.kl * terms["kl"]
        return terms

    def _value_terms(self, batch: Batch[R], rows: np.ndarray) -> dict[str, Tensor]:
        assert self.critic
        values = self.critic.values(batch.rollouts, rows)
        old, returns = (batch.select(column, rows, values.device) for column in (batch.values, batch.returns))
        return {"value_loss": value_loss(values, old, returns, self._training.value_clip)}


@torch.no_grad()
def _evaluate[R: Rollouts](
    model: Trainable[R], compute: Callable[[R, np.ndarray], Tensor], rollouts: R, wanted: np.ndarray
) -> Tensor:
    """Run `compute` on the samples that the mask `wanted` marks. The actions of all others get 0."""
    column = torch.zeros(len(rollouts.logprobs))
    for rows in model.micro_batches(rollouts, np.flatnonzero(wanted)) if wanted.any() else ():
        column.index_copy_(0, rollouts.positions(rows), compute(rollouts, rows).to(column))
    return column


def _descend[R: Rollouts](
    model: Trainable[R],
    batch: Batch[R],
    rows: np.ndarray,
    actions: int,
    compute: Callable[[Batch[R], np.ndarray], dict[str, Tensor]],
) -> dict[str, float]:
    """Back-propagate the sum of `compute`'s first term, divided by `actions`. Its other terms are only logged."""
    totals: dict[str, float] = defaultdict(float)
    computed = int(batch.rollouts.lengths[rows].sum())
    for part in model.micro_batches(batch.rollouts, rows) if len(rows) else ():
        (name, loss), *others = compute(batch, part).items()
        loss = loss.sum() / int(actions)
        loss.backward()
        totals[name] += loss.item()
        for name, values in others:
            totals[name] += values.sum().item() / computed
    return dict(totals)
