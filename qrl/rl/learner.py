"""One update from one batch of scored rollouts, by GRPO or PPO."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean

import torch
from torch import Tensor

from qrl.core.settings import Training
from qrl.rl.hardware import Hardware
from qrl.rl.lm.chat import Tokens
from qrl.rl.lm.network import Network, Pair
from qrl.rl.lm.token_sampling import Completion
from qrl.rl.objectives import gae, group_advantages, kl_estimate, policy_loss, value_loss
from qrl.rl.optimizer import Optimizer


@dataclass
class Rollout:
    prompt: Tokens
    completion: Completion
    reward: float | None
    """None if it is unscorable."""
    weight: float = 1.0
    columns: dict[str, Tensor] = field(default_factory=dict)
    """What the update works out, with a value for each completion token."""

    @property
    def pair(self) -> Pair:
        return self.prompt, self.completion.tokens


Group = Sequence[Rollout]


class Learner:
    def __init__(self, model: str, training: Training, hardware: Hardware) -> None:
        self._training = training
        self.policy = Network(model, hardware, trains=True, lora=training.lora)
        # With adapters, the reference is the policy with them switched off.
        self._reference = Network(model, hardware) if training.kl and not training.lora else self.policy
        optimizer = partial(Optimizer, weight_decay=training.weight_decay, max_norm=training.max_grad_norm)
        self.optimizers = {"policy": optimizer(self.policy, training.learning_rate)}
        self.critic = None
        if training.algorithm == "ppo":
            self.critic = Network(model, hardware, trains=True, lora=training.lora, critic=True)
            self.optimizers["critic"] = optimizer(self.critic, training.critic_learning_rate)

    def update(self, groups: Sequence[Group]) -> dict[str, float]:
        training = self._training
        size = training.mini_batch_size or len(groups)
        mini_batches = [_scored(groups[start : start + size]) for start in range(0, len(groups), size)]
        if not any(mini_batches):
            return {}
        self.prepare(groups, on_policy=len(mini_batches) == training.passes == 1)
        logged = defaultdict(list)
        for rollouts in filter(None, mini_batches * training.passes):
            metrics = self.backward(rollouts)
            if metrics:
                metrics["grad_norm"] = self.optimizers["policy"].step()
            if self.critic:
                metrics |= _descend(self.critic, rollouts, _tokens(rollouts), self._value_terms)
                self.optimizers["critic"].step()
            for name, value in metrics.items():
                logged[name].append(value)
        return {name: fmean(values) for name, values in logged.items()}

    def backward(self, rollouts: Group) -> dict[str, float]:
        """Add one mini-batch's gradient. Rollouts without one are skipped, but their tokens still divide the loss."""
        return _descend(self.policy, self._active(rollouts), _tokens(rollouts), self._policy_terms)

    def _active(self, rollouts: Group) -> Group:
        return rollouts if self._training.kl else [each for each in rollouts if each.columns["advantage"].any()]

    def prepare(self, groups: Sequence[Group], on_policy: bool) -> None:
        """Fill the columns that must come from the weights as they were when sampling."""
        training, rollouts = self._training, _scored(groups)
        for rollout in rollouts:
            rollout.columns["sampler"] = torch.tensor(rollout.completion.logprobs)
        logprobs = partial(Network.logprobs, temperature=training.temperature)
        if training.kl:
            with self.policy.adapters.disable_adapter() if self.policy.adapters else nullcontext():
                _fill(self._reference, rollouts, "reference", logprobs)
        if self.critic:
            _fill(self.critic, rollouts, "value", Network.values)
            if training.kl or not on_policy:
                _fill(self.policy, rollouts, "old", logprobs)
            self._credit_tokens(rollouts)
            return
        for group in groups:
            advantages = group_advantages([rollout.reward for rollout in group], training.scale_advantages)
            for rollout, advantage in zip(group, advantages, strict=True):
                # Standardising a group cancels its input's weight in the reward.
                weight = rollout.weight if training.scale_advantages else 1.0
                rollout.columns["advantage"] = torch.full((len(rollout.completion.tokens),), weight * advantage)
        if not on_policy:
            _fill(self.policy, self._active(rollouts), "old", logprobs)

    def _credit_tokens(self, rollouts: Group) -> None:
        """PPO's advantages. The reward arrives at the last token, and each token pays for its own KL."""
        training = self._training
        for rollout in rollouts:
            columns = rollout.columns
            rewards = torch.zeros_like(columns["value"])
            rewards[-1] = rollout.reward or 0.0
            if training.kl:
                rewards -= training.kl * (columns["old"] - columns["reference"])
            columns["advantage"] = gae(rewards, columns["value"], training.gamma, training.gae_lambda)
            columns["return"] = columns["advantage"] + columns["value"]
        if training.scale_advantages:
            everything = torch.cat([rollout.columns["advantage"] for rollout in rollouts]).double()
            spread, mean = torch.std_mean(everything, correction=0)
            for rollout in rollouts:
                rollout.columns["advantage"] = (
                    (rollout.columns["advantage"].double() - mean) / (spread + 1e-4)
                ).float()

    def _policy_terms(self, network: Network, pairs: Sequence[Pair], columns: dict[str, Tensor]) -> dict[str, Tensor]:
        training = self._training
        logprobs = network.logprobs(pairs, training.temperature)
        old = columns.get("old", logprobs.detach())
        terms = {
            "loss": policy_loss(logprobs, old, columns["advantage"], training.clip),
            "clipped": ((logprobs - old).exp() - 1).abs() > training.clip,
            "sampler_gap": (old - columns["sampler"]).abs(),
        }
        if training.kl:
            terms["kl"] = kl_estimate(logprobs, columns["reference"])
            if not self.critic:
                terms["loss"] = terms["loss"] + training.kl * terms["kl"]
        return terms

    def _value_terms(self, network: Network, pairs: Sequence[Pair], columns: dict[str, Tensor]) -> dict[str, Tensor]:
        values = network.values(pairs)
        return {"value_loss": value_loss(values, columns["value"], columns["return"], self._training.value_clip)}


def _scored(groups: Sequence[Group]) -> list[Rollout]:
    return [rollout for group in groups for rollout in group if rollout.reward is not None]


def _tokens(rollouts: Group) -> int:
    return sum(len(rollout.completion.tokens) for rollout in rollouts)


@torch.no_grad()
def _fill(network: Network, rollouts: Group, column: str, compute: Callable[[Network, Sequence[Pair]], Tensor]) -> None:
    for part in network.micro_batches([rollout.pair for rollout in rollouts]):
        pairs = [rollouts[index].pair for index in part]
        pieces = compute(network, pairs).cpu().split([len(completion) for _, completion in pairs])
        for index, piece in zip(part, pieces, strict=True):
            rollouts[index].columns[column] = piece


def _descend(
    network: Network,
    rollouts: Group,
    tokens: int,
    compute: Callable[[Network, Sequence[Pair], dict[str, Tensor]], dict[str, Tensor]],
) -> dict[str, float]:
    """Back-propagate the first of `compute`'s terms, divided by `tokens`. The others are averaged for the log."""
    totals: dict[str, float] = defaultdict(float)
    computed = _tokens(rollouts)
    for part in network.micro_batches([rollout.pair for rollout in rollouts]):
        chosen = [rollouts[index] for index in part]
        device = network.hardware.device
        columns = {name: torch.cat([each.columns[name] for each in chosen]).to(device) for name in chosen[0].columns}
        (name, loss), *others = compute(network, [rollout.pair for rollout in chosen], columns).items()
        loss = loss.sum() / tokens
        loss.backward()
        totals[name] += loss.item()
        for name, values in others:
            totals[name] += values.sum().item() / computed
    return dict(totals)
