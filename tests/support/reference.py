"""The plain way to do what the trainer does: one sample at a time, on a stock model."""

import random

import torch
from transformers import AutoModelForCausalLM

from qrl.core.settings import Training
from qrl.rl import choose_hardware
from qrl.rl.learner import Learner, Rollout
from qrl.rl.lm.token_sampling import Completion


def hardware(**options):
    return choose_hardware(**{"device": "cpu", "precision": "fp32", **options})


def stock(model):
    return AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32).eval()


def logprobs(model, prompt, completion, temperature=1.0):
    logits = model(input_ids=torch.tensor([prompt + completion])).logits[0, len(prompt) - 1 : -1]
    return (logits / temperature).log_softmax(-1)[range(len(completion)), completion]


def gradient(model):
    return torch.cat(
        [torch.zeros(each.numel()) if each.grad is None else each.grad.flatten() for each in model.parameters()]
    )


def random_groups(seed, prompts=3, samples=4, longest=30):
    """Few distinct tokens, so that prompts and completions repeat and share beginnings."""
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


def learner_gradient(model, groups, device=None, **settings):
    """The policy's gradient in a learner's first update, before clipping, and the update's metrics."""
    learner = Learner(model, Training(**settings), device or hardware())
    optimizer, seen = learner.optimizers["policy"], []
    step = optimizer.step
    optimizer.step = lambda: (
        seen.append(torch.cat([w.grad.flatten() for w in learner.policy.weights.values()])),
        step(),
    )[1]
    metrics = learner.update(groups)
    return seen[0] if seen else None, metrics


def assert_same(actual, expected, tolerance=1e-4):
    assert expected.norm() > 0
    assert (actual - expected).norm() <= tolerance * expected.norm()
