"""Running an `RlJob`, whose callbacks take text, on the loop that serves every policy."""

from collections.abc import Sequence
from functools import partial

import torch

from qrl.core.jobs import RlJob
from qrl.core.scores import Scores
from qrl.core.types import Outcome
from qrl.rl.hardware import LIMITS, Hardware
from qrl.rl.lm.policy import LmPolicy, TextRollouts
from qrl.rl.lm.sampler import complete
from qrl.rl.loop import Stage, reinforce


class TextScorer:
    """Passes a step's completions to a job's `score`, and then its first group to the job's `record`."""

    def __init__(self, job: RlJob) -> None:
        self._job = job
        self._outcomes: Sequence[Outcome] = ()

    def score(self, rollouts: TextRollouts) -> Scores:
        self._outcomes = self._job.score(rollouts.text_pairs())
        return Scores.of(self._outcomes)

    def record(self, step: int, rollouts: TextRollouts, scores: Scores) -> None:
        size = rollouts.group_size
        self._job.record(step, rollouts.text_pairs()[:size], self._outcomes[:size])


def open_stage(job: RlJob, hardware: Hardware, checkpoint_seconds: float) -> tuple[LmPolicy, Stage[TextRollouts]]:
    """Load the job's model as a policy, and describe the job in the loop's terms."""
    torch.manual_seed(job.seed)
    policy, scorer = LmPolicy(job, hardware), TextScorer(job)
    current_model = partial(complete, policy.network, policy.chat, job.sampling)
    return policy, Stage(
        weights={key: job.weights[key] for key in job.prompts},
        training=job.training,
        seed=job.seed,
        out=job.out,
        checkpoint=job.checkpoint,
        checkpoint_seconds=checkpoint_seconds,
        score=scorer.score,
        validate=partial(job.validate, current_model) if job.validate else None,
        record=scorer.record,
        report=job.report,
        extendable=job.extendable,
        extra={LIMITS: hardware.adjustable_limits()},
    )


def reinforce_lm(job: RlJob, hardware: Hardware, checkpoint_seconds: float) -> None:
    """Run one RL stage of a language model, and leave a Hugging Face folder at `job.out`."""
    reinforce(*open_stage(job, hardware, checkpoint_seconds))
