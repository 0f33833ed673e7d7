"""A policy with no text in it. An input has some candidates, possibly none, and each is kept or dropped."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn.functional import logsigmoid

from qrl.api import Training
from qrl.rl import Critic, Policy, Rollouts, Scores, Stage

# Input N has N % 5 candidates, with three features each. A candidate is worth keeping if its first one is positive.
CANDIDATES = {str(n): torch.randn(n % 5, 3, generator=torch.Generator().manual_seed(n)) for n in range(16)}


@dataclass(frozen=True)
class Choices(Rollouts):
    features: torch.Tensor
    signs: torch.Tensor
    """1 for a kept candidate, and -1 for a dropped one."""

    def metrics(self):
        return {"candidates": float(self.lengths.mean())}

    def collapse(self):
        return "nothing was kept" if (self.signs < 0).all() else None


class Linear:
    def __init__(self):
        self.layer = nn.Linear(3, 1)
        nn.init.zeros_(self.layer.weight), nn.init.zeros_(self.layer.bias)

    def parameters(self):
        return dict(self.layer.named_parameters())

    def outputs(self, rollouts, rows):
        assert len(rows) and rollouts.lengths[rows].all()
        return self.layer(rollouts.select(rollouts.features, rows))[:, 0]


class ToyCritic(Linear, Critic):
    values = Linear.outputs


class Toy(Linear, Policy):
    @torch.no_grad()
    def sample(self, ids, seeds, group_size):
        lengths = np.repeat([len(CANDIDATES[key]) for key in ids], group_size)
        features = torch.cat([CANDIDATES[key].repeat(group_size, 1) for key in ids])
        noise = [
            np.random.default_rng(seed).logistic(size=group_size * len(CANDIDATES[key]))
            for key, seed in zip(ids, seeds, strict=True)
        ]
        logits = self.layer(features)[:, 0]
        signs = (logits + torch.tensor(np.concatenate(noise))).sign().float()
        return Choices(ids, group_size, lengths, logsigmoid(signs * logits), features, signs)

    def logprobs(self, rollouts, rows):
        return logsigmoid(rollouts.select(rollouts.signs, rows) * self.outputs(rollouts, rows))

    def critic(self):
        return ToyCritic()

    def save(self, weights, out):
        torch.save(dict(weights), out)


def score(rollouts):
    """The share of a sample's choices that are right. With no candidates, it is 1."""
    wrong = (rollouts.signs * rollouts.features[:, 0] < 0).numpy()
    samples = np.arange(len(rollouts.lengths))
    mistakes = np.bincount(samples.repeat(rollouts.lengths), wrong, len(samples))
    return Scores(1 - mistakes / rollouts.lengths.clip(min=1), {"mistakes": mistakes.mean()})


def stage(folder, training=(), **fields):
    folder.mkdir(exist_ok=True)
    usual = {"weights": dict.fromkeys(CANDIDATES, 1.0), "seed": 0, "checkpoint_seconds": 1000, "score": score}
    settings = Training(**{"steps": 6, "learning_rate": 0.2, "critic_learning_rate": 0.1, **dict(training)})
    return Stage(training=settings, out=folder / "out", checkpoint=folder / "checkpoint", **usual | fields)
