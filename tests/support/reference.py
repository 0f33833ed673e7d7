"""The plain way to do what the trainer does, one sample at a time on a stock model, and inputs to compare it on."""

import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM

from qrl.api import Lengths, RlJob, Sampling, Training
from qrl.rl import Completion, TextRollouts, choose_hardware
from qrl.rl.learner import Learner
from qrl.rl.lm.policy import LmPolicy


@dataclass
class Rollout:
    """One sample with its reward, which is None if it is unscorable."""

    prompt: tuple[int, ...]
    completion: Completion
    reward: float | None

    @property
    def pair(self):
        return self.prompt, self.completion.tokens


def hardware(**options):
    return choose_hardware(**{"device": "cpu", "precision": "fp32", **options})


def stock(model):
    return AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32).eval()


def logprobs(model, prompt, completion, temperature=1.0):
    logits = model(input_ids=torch.tensor([prompt + completion])).logits[0, len(prompt) - 1 : -1]
    return (logits / temperature).log_softmax(-1)[range(len(completion)), completion]


def gradient(model):
    parameters = model.parameters()
    return torch.cat([torch.zeros(one.numel()) if one.grad is None else one.grad.flatten() for one in parameters])


def random_groups(seed, prompts=3, samples=4, longest=30):
    """Groups of rollouts with few distinct tokens, so that prompts and completions repeat and share beginnings."""
    rng = random.Random(seed)

    def tokens(least, most):
        return tuple(rng.choices(range(10, 13), k=rng.randint(least, most)))

    start = tokens(0, longest)
    return [
        [rollout(prompt, tokens(1, rng.choice([2, longest])), rng.random()) for _ in range(samples)]
        for prompt in (start + tokens(1, longest) for _ in range(prompts))
    ]


def rollout(prompt, tokens, reward):
    return Rollout(prompt, Completion(tokens, (0.0,) * len(tokens), truncated=False), reward)


def columns(groups):
    """Groups of rollouts as a learner takes them: the rollouts, the samples' rewards and the groups' weights."""
    completions = [sample.completion for group in groups for sample in group]
    rollouts = TextRollouts(
        ids=[str(number) for number in range(len(groups))],
        group_size=len(groups[0]),
        lengths=np.array([len(completion.tokens) for completion in completions]),
        logprobs=torch.tensor([logprob for completion in completions for logprob in completion.logprobs]),
        prompts=[group[0].prompt for group in groups],
        completions=completions,
        texts=[""] * len(completions),
        title="",
    )
    return rollouts, np.array([sample.reward for group in groups for sample in group], float), np.ones(len(groups))


def rl_job(model, training, **fields):
    """A job with nothing in it but the given fields."""
    empty = {
        "out": Path(),
        "checkpoint": Path(),
        "lengths": Lengths(),
        "seed": 0,
        "report": lambda _: None,
        "prompts": {},
        "weights": dict.fromkeys(fields.get("prompts", ()), 1.0),
        "sampling": Sampling(),
        "score": None,
        "validate": None,
        "validation_prompts": (),
        "extendable": False,
        "record": lambda *_: None,
    }
    return RlJob(model=model, training=training, **empty | fields)


def lm_learner(model, training, device=None):
    return Learner(LmPolicy(rl_job(model, training), device or hardware()), training)


def first_gradient(learner, *batch):
    """The policy's gradient in a learner's first update, before clipping, and the update's metrics."""
    optimizer, seen = learner.optimizers["policy"], []
    step = optimizer.step

    def spy(rate):
        seen.append(torch.cat([weight.grad.flatten() for weight in optimizer.state_dict()["weights"].values()]))
        return step(rate)

    optimizer.step = spy
    metrics = learner.update(*batch)
    return seen[0] if seen else None, metrics


def learner_gradient(model, groups, device=None, **settings):
    return first_gradient(lm_learner(model, Training(**settings), device), *columns(groups))


def assert_same(actual, expected, tolerance=1e-4):
    assert expected.norm() > 0
    assert (actual - expected).norm() <= tolerance * expected.norm()
