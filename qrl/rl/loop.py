"""The RL loop, for any policy: sample, score, update, and from time to time validate and save a checkpoint."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from torch import Tensor

from qrl.core.errors import Outage, TrainingError
from qrl.core.scores import Scores
from qrl.core.settings import Training
from qrl.core.types import Event
from qrl.io.hashing import derive_seed
from qrl.rl.batches import batch_at
from qrl.rl.checkpoints import Checkpoints
from qrl.rl.health import Assessor
from qrl.rl.learner import Learner
from qrl.rl.policy import Policy, Rollouts

UNVALIDATED = "The last step could not be validated, so its weights are kept without a comparison with earlier steps."


@dataclass(frozen=True, kw_only=True)
class Stage[R: Rollouts]:
    """All that the loop needs besides the policy."""

    weights: Mapping[str, float]
    """The id of each training input, with its weight. Where GRPO scales advantages, it multiplies them by this."""
    training: Training
    seed: int
    out: Path
    """Where the policy saves itself at the end."""
    checkpoint: Path
    """The file that holds the loop's state. If it exists, the stage goes on from it."""
    checkpoint_seconds: float
    score: Callable[[R], Scores]
    """Scores a step's samples. If it raises `Outage`, the stage stops, and does that step again when it is resumed."""
    validate: Callable[[], float | None] | None = None
    """Scores the policy's current weights, higher being better. After an `Outage`, only the validation is redone."""
    record: Callable[[int, R, Scores], None] = lambda step, rollouts, scores: None
    """Keeps a sample of a step's rollouts."""
    report: Callable[[Event], None] = lambda event: None
    extendable: bool = False
    """Leave a checkpoint at the last step, for a longer schedule to go on from."""
    schedule: Callable[[int], float] = lambda step: 1.0
    """The share of the learning rate to use at each step, counted from 1."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Plain values to save in each checkpoint, for the policy to read before it resumes."""

    def steps(self) -> int:
        return self.training.total_steps(len(self.weights))


class Loop[R: Rollouts]:
    """Does one step at a time. A step's inputs and seeds follow from its number, so no random state is kept."""

    def __init__(self, policy: Policy[R], stage: Stage[R]) -> None:
        self._policy, self._stage, self._ids = policy, stage, list(stage.weights)
        self._assessor = Assessor(stage.training, stage.score, stage.record)
        self.learner = Learner(policy, stage.training)

    def step(self, step: int) -> str | None:
        """Sample, score and update. Returns why training must stop, if it must."""
        stage, training, began = self._stage, self._stage.training, perf_counter()
        ids = [self._ids[index] for index in batch_at(step, len(self._ids), training.batch_size, stage.seed)]
        rollouts = self._policy.sample(ids, [derive_seed(stage.seed, step, key) for key in ids], training.group_size)
        sampled = perf_counter()
        assessment = self._assessor.assess(step, rollouts)
        scored = perf_counter()
        weights = np.array([stage.weights[key] for key in ids], float)
        metrics = self.learner.update(rollouts, assessment.rewards, weights, stage.schedule(step))
        ended = perf_counter()

        metrics |= {"seconds/sample": sampled - began, "seconds/update": ended - scored, "seconds": ended - began}
        for event in assessment.events(step, stage.steps(), metrics):
            stage.report(event)
        return assessment.failure


class _Validation[R: Rollouts]:
    """Validates the policy, and keeps a copy of the weights that scored best.

    Its state is saved in the checkpoints' `extra`: the best `score` and its `weights`, whether a validation is `owed`
    to the checkpoint's step, and the step at which one last `failed`.
    """

    def __init__(self, policy: Policy[R], stage: Stage[R], checkpoints: Checkpoints) -> None:
        self._policy, self._stage, self._checkpoints, self._state = policy, stage, checkpoints, checkpoints.extra

    def resume(self) -> None:
        if self._state.get("owed"):
            self.run()

    def run(self) -> None:
        stage, state, step = self._stage, self._state, self._checkpoints.step
        if stage.validate is None:
            return
        try:
            score = stage.validate()
        except Outage:
            state["owed"] = True
            self._checkpoints.save()
            raise
        if state.pop("owed", False):
            self._checkpoints.mark_changed()
        if score is None:
            state["failed"] = step
            return
        stage.report(Event("validation", step=step, total=stage.steps(), metrics={"score": score}))
        if score >= state.get("score", -math.inf):
            state.pop("weights", None)  # This frees the old copy before the new one is made.
            state["score"] = float(score)
            state["weights"] = {name: weight.to("cpu", copy=True) for name, weight in self._policy.weights().items()}

    def chosen_weights(self) -> Mapping[str, Tensor]:
        if self._state.get("failed") == self._checkpoints.step:
            self._stage.report(Event("note", text=UNVALIDATED))
            return self._policy.weights()
        return self._state.get("weights") or self._policy.weights()


def reinforce[R: Rollouts](policy: Policy[R], stage: Stage[R]) -> None:
    """Train `policy` for one stage, then save the weights that validated best, or else the last ones.

    Seed torch before building the policy, if its weights or its critic's start at random.
    """
    loop, total = Loop(policy, stage), stage.steps()
    checkpoints = Checkpoints(stage.checkpoint, loop.learner.optimizers, stage.checkpoint_seconds)
    checkpoints.extra.update(stage.extra)
    validation = _Validation(policy, stage, checkpoints)
    with checkpoints.steps(total) as steps:
        validation.resume()
        for step in steps:
            try:
                failure = loop.step(step)
            except Outage:
                checkpoints.step -= 1  # Nothing was learnt, so the step is done again.
                checkpoints.save()
                raise
            if step == total or step % (stage.training.validate_every or total) == 0:
                validation.run()
            if failure:
                checkpoints.save()
                raise TrainingError(failure)
        if stage.extendable:
            checkpoints.save()
    policy.save(validation.chosen_weights(), stage.out)
