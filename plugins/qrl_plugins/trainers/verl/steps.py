"""Answering verl's workers. Their samples are gathered into steps, and each step is scored as one batch."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from qrl.api import Event, Outage, RlJob, TrainingError
from qrl.rl import Assessor, Chat, Completion, TextRollouts, TextScorer
from qrl_plugins.trainers.verl.files import Files
from qrl_plugins.trainers.verl.reward_server import Question
from qrl_plugins.trainers.verl.validation import Validation


class Steps:
    """Scores and validates an RL job's steps, and holds their events until verl has logged its own metrics."""

    def __init__(self, job: RlJob, chat: Chat, files: Files) -> None:
        self._job, self._chat, self._files = job, chat, files
        self.tokens = {key: chat.encode(prompt) for key, prompt in job.prompts.items()}
        scorer = TextScorer(job)
        self._assessor = Assessor(job.training, scorer.score, scorer.record)
        self._validation = Validation(job, chat, files)
        self._waiting: dict[tuple[int, bool], list[Question]] = defaultdict(list)
        self._events: dict[int, list[Event]] = defaultdict(list)
        self._weights: dict[str, float] = {}
        """The input's weight for each group of the latest step, by verl's name for the group."""

    def answer(self, question: Question) -> None:
        """Take a worker's error, its request for the groups' weights, or a sample, whose answer waits for its step."""
        job, message = self._job, question.message
        if "error" in message:
            raise TrainingError(f"verl's rollout failed: {message['error']}\nIts whole output is in {self._files.log}")
        if "weights" in message:
            question.reply(self._weights)
            return
        step, validates = message["step"], message["validation"]
        self._waiting[step, validates].append(question)
        expected = len(job.validation_prompts) if validates else job.training.batch_size * job.training.group_size
        if len(self._waiting[step, validates]) == expected:
            batch = sorted(self._waiting.pop((step, validates)), key=lambda asked: asked.message["group"])
            samples = [asked.message for asked in batch]
            rewards = self._validate(step, samples) if validates else self._score(step, samples)
            for asked, reward in zip(batch, rewards, strict=True):
                asked.reply(None if math.isnan(reward) else reward)

    def report(self, step: int, logged: Mapping[str, float]) -> None:
        """Report a step's events, with the metrics that verl logged after its update and any validation."""
        for event in self._events.pop(step, ()):
            self._job.report(replace(event, metrics={**event.metrics, **logged}) if event.phase == "rl" else event)

    def _score(self, step: int, samples: Sequence[dict[str, Any]]) -> list[float]:
        job, chat = self._job, self._chat
        firsts = samples[:: job.training.group_size]
        self._weights = {sample["group"]: job.weights[sample["id"]] for sample in firsts}
        ids = [sample["id"] for sample in firsts]
        completions = [
            Completion(tuple(tokens), tuple(logprobs or [0.0] * len(tokens)), tokens[-1] not in chat.stops)
            for tokens, logprobs in ((sample["tokens"], sample["logprobs"]) for sample in samples)
        ]
        rollouts = TextRollouts.of(ids, job.prompts, [self.tokens[key] for key in ids], completions, chat)
        assessment = self._assessor.assess(step, rollouts)
        if assessment.failure:
            raise TrainingError(assessment.failure)
        self._events[step] += assessment.events(step, job.steps(), {})
        return list(map(float, assessment.rewards))

    def _validate(self, step: int, samples: Sequence[dict[str, Any]]) -> list[float]:
        completions = [sample["tokens"] for sample in sorted(samples, key=lambda sample: int(sample["id"]))]
        try:
            self._events[step] += self._validation.run(step, completions)
        except Outage:
            # These steps are saved and will not be done again, but verl is stopped before it can log them.
            for unreported in sorted(self._events):
                self.report(unreported, {})
            raise
        return [0.0] * len(samples)
