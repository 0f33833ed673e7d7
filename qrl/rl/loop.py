"""The RL loop: prompt, sample, score, update."""

import math
import time
from functools import partial
from typing import Any

import torch

from qrl.core.errors import Outage, TrainingError
from qrl.core.jobs import RlJob
from qrl.core.settings import Sampling
from qrl.core.types import Event, Score
from qrl.io.hashing import derive_seed
from qrl.rl.batches import batch_at
from qrl.rl.checkpoints import Checkpoints
from qrl.rl.hardware import Hardware
from qrl.rl.health import Health, describe
from qrl.rl.learner import Learner, Rollout
from qrl.rl.lm.chat import Chat
from qrl.rl.lm.network import save_model
from qrl.rl.lm.sampler import complete


class Loop:
    def __init__(self, job: RlJob, hardware: Hardware) -> None:
        torch.manual_seed(job.seed)
        self._job, self._ids = job, list(job.prompts)
        self.total = job.steps()
        self.chat = Chat(job.model, job.lengths)
        self.learner = Learner(job.model, job.training, hardware)
        self._health = Health(job.training.patience)

    def step(self, step: int) -> str | None:
        """Do one step. Returns why training must stop, if it must."""
        job, chat, size = self._job, self.chat, self._job.training.group_size
        began = time.perf_counter()
        ids = [self._ids[index] for index in batch_at(step, len(self._ids), job.training.batch_size, job.seed)]
        prompts = [chat.encode(job.prompts[key]) for key in ids]
        seeds = [derive_seed(job.seed, step, key) for key in ids]
        sampling = Sampling(temperature=job.training.temperature)
        completions = self.learner.policy.sample(prompts, seeds, size, chat.max_new_tokens, sampling, chat.stops)
        sampled = time.perf_counter()

        owners = [key for key in ids for _ in range(size)]
        pairs = [
            (key, chat.decode(job.prompts[key], each.tokens)) for key, each in zip(owners, completions, strict=True)
        ]
        outcomes = job.score(pairs)
        scored = time.perf_counter()

        rollouts = [
            Rollout(prompts[row // size], each, outcome.value if isinstance(outcome, Score) else None, job.weights[key])
            for row, (key, each, outcome) in enumerate(zip(owners, completions, outcomes, strict=True))
        ]
        groups = [rollouts[start : start + size] for start in range(0, len(rollouts), size)]
        metrics = describe(groups, outcomes) | self.learner.update(groups)
        ended = time.perf_counter()

        metrics |= {
            "seconds/sample": sampled - began,
            "seconds/score": scored - sampled,
            "seconds/update": ended - scored,
        }
        job.record(step, pairs[:size], outcomes[:size])
        example = f"{next(iter(job.prompts[ids[0]].fields.values()), ids[0])} → {pairs[0][1]}"
        job.report(Event("rl", step=step, total=self.total, metrics=metrics | {"seconds": ended - began}, text=example))
        if not self.learner.critic and (warning := self._health.warning(metrics["tied"])):
            job.report(Event("note", text=warning))
        return self._health.failure(groups, outcomes)

    def validate(self, step: int, best: dict[str, Any]) -> None:
        """If the weights validate at least as well as `best`, put them there."""
        job, policy = self._job, self.learner.policy
        score = job.validate(partial(complete, policy, self.chat, job.sampling)) if job.validate else None
        if score is None:
            return
        job.report(Event("validation", step=step, total=self.total, metrics={"score": score}))
        if score >= best.get("score", -math.inf):
            best.clear()
            best |= {
                "score": score,
                "weights": {name: each.to("cpu", copy=True) for name, each in policy.weights.items()},
            }


def reinforce(job: RlJob, hardware: Hardware, checkpoint_seconds: float) -> None:
    """Run one RL stage, and write the weights that validated best, or else the last."""
    loop = Loop(job, hardware)
    checkpoints = Checkpoints(job.checkpoint, loop.learner.optimizers, checkpoint_seconds)
    best, every = checkpoints.extra, job.training.validate_every or loop.total
    with checkpoints.steps(loop.total) as steps:
        for step in steps:
            try:
                failure = loop.step(step)
            except Outage:
                checkpoints.step -= 1  # Nothing was learnt, so the step is done again.
                checkpoints.save()
                raise
            if step % every == 0 or step == loop.total:
                loop.validate(step, best)
            if failure:
                checkpoints.save()
                raise TrainingError(failure)
        if job.extendable:
            checkpoints.save()
    save_model(job.model, job.training.lora, best.get("weights", loop.learner.policy.weights), loop.chat, job.out)
