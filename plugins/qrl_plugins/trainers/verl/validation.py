"""Validating verl's checkpoints, and choosing the one that becomes the stage's model."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from qrl.api import Event, Prompt, RlJob, atomic, write_json
from qrl.rl import UNVALIDATED, Chat
from qrl_plugins.trainers.verl.files import Files


class Validation:
    """Scores what verl writes for the validation prompts, just after it has saved the step that wrote them.

    The completions stay on disk until they are scored, so that a job which stops in between needs to redo only that.
    """

    def __init__(self, job: RlJob, chat: Chat, files: Files) -> None:
        self._job, self._chat, self._files = job, chat, files

    def run(self, step: int, completions: Sequence[Sequence[int]]) -> list[Event]:
        """Score one completion for each of the job's validation prompts. Returns the events to report."""
        job, files = self._job, self._files
        assert job.validate is not None
        write_json(files.unscored, {"step": step, "completions": completions})
        written = dict(zip(map(_key, job.validation_prompts), completions, strict=True))
        score = job.validate(
            lambda prompts, _: [self._chat.decode(prompt, written[_key(prompt)]) for prompt in prompts]
        )
        if score is not None:
            self._keep_if_best(step, score)
        write_json(files.validated, None if score is None else step)
        files.unscored.unlink()
        return [] if score is None else [Event("validation", step=step, total=job.steps(), metrics={"score": score})]

    def resume(self) -> None:
        """Finish a validation that an outage or a crash cut short."""
        if self._files.unscored.exists():
            for event in self.run(**json.loads(self._files.unscored.read_text())):
                self._job.report(event)

    def chosen_checkpoint(self) -> Path:
        """The checkpoint that validated best, or the last one if it could not be compared with that."""
        files, total = self._files, self._job.steps()
        last = files.step(total) / "actor"
        if files.validated.exists() and json.loads(files.validated.read_text()) != total:
            self._job.report(Event("note", text=UNVALIDATED))
            return last
        return files.best if files.best.exists() else last

    def _keep_if_best(self, step: int, score: float) -> None:
        """verl deletes a checkpoint when it saves the next, so the best one's weights are kept by hard links."""
        files = self._files
        if not files.best.exists() or score >= json.loads((files.best / "score.json").read_text()):
            with atomic(files.best) as scratch:
                optimizer_state = shutil.ignore_patterns("optim_*")
                shutil.copytree(files.step(step) / "actor", scratch, ignore=optimizer_state, copy_function=os.link)
                write_json(scratch / "score.json", score)


def _key(prompt: Prompt) -> object:
    return prompt.template, frozenset(prompt.fields.items()), prompt.history, prompt.thinking
