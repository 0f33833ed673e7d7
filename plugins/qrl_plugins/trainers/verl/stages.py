"""A stage on verl: write its data, run it while scoring its samples, and merge its checkpoint."""

import json
import math
import os
import shutil
import socket
import sys
import time
from collections import defaultdict
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from queue import Empty
from typing import Any

import pyarrow
from pyarrow import parquet

from qrl.api import Event, RlJob, SftJob, TrainingError, atomic, remove, write_json
from qrl.rl import Assessor, Chat, Completion, TextRollouts, TextScorer, merge_adapters, save_model
from qrl_plugins.trainers.verl.config import WORKERS, Files, VerlOptions, command
from qrl_plugins.trainers.verl.process import Program
from qrl_plugins.trainers.verl.reward_server import Desk, Handed

POLL_SECONDS = 0.2
_METRICS = {
    "loss": ("train/loss", "actor/pg_loss"),
    "grad_norm": ("train/grad_norm", "actor/grad_norm"),
    "value_loss": ("critic/vf_loss",),
    "clipped": ("actor/pg_clipfrac",),
    "kl": ("actor/kl_loss", "actor/reward_kl_penalty"),
    "seconds": ("timing_s/step",),
    "seconds/sample": ("timing_s/gen",),
    "seconds/update": ("timing_s/update_actor",),
}


def fine_tune(job: SftJob, options: VerlOptions) -> None:
    chat, files = Chat(job.model, job.lengths), Files(job.checkpoint)
    if not (total := job.steps()):
        save_model(job.model, None, {}, chat, job.out)
        return
    if files.saved_step() < total:
        rows = [{"prompt": chat.encode(each), "target": chat.encode_target(each, text)} for each, text in job.examples]
        _write(files.train, rows, job.batch_size)
        with Program(command(job, options), files, options.ray_address) as program:
            going = True
            while going:
                time.sleep(POLL_SECONDS)
                going = program.running()
                for step, logged in program.new_metrics():
                    job.report(Event("sft", step=step, total=total, metrics=_renamed(logged)))
    _merge(files.step(total), job, chat, files)


def reinforce(job: RlJob, options: VerlOptions) -> None:
    chat, files = Chat(job.model, job.lengths), Files(job.checkpoint)
    if not (total := job.steps()):
        save_model(job.model, None, {}, chat, job.out)
        return
    if files.saved_step() < total:
        steps = _Steps(job, chat, files)
        host = (options.host or socket.gethostname()) if options.ray_address else "127.0.0.1"
        with Desk(files.endpoint, host) as desk, Program(command(job, options), files, options.ray_address) as program:
            while program.running():
                with suppress(Empty):
                    while True:
                        handed = desk.samples.get(timeout=POLL_SECONDS)
                        steps.take(handed)
                steps.report(program)
            steps.report(program)
    _merge(files.best if files.best.exists() else files.step(total) / "actor", job, chat, files)


class _Steps:
    """Scores each step as one batch, as the torch trainer does."""

    def __init__(self, job: RlJob, chat: Chat, files: Files) -> None:
        self._job, self._chat, self._files = job, chat, files
        self._tokens = {key: chat.encode(prompt) for key, prompt in job.prompts.items()}
        scorer = TextScorer(job)
        self._assessor = Assessor(job.training, scorer.score, scorer.record)
        self._handed: dict[tuple[int, bool], list[Handed]] = defaultdict(list)
        self._events: dict[int, list[Event]] = defaultdict(list)

        rows = [{"id": key, "prompt": tokens, "validation": False} for key, tokens in self._tokens.items()]
        held_out = [
            {"id": str(number), "prompt": chat.encode(prompt), "validation": True}
            for number, prompt in enumerate(job.validation_prompts)
        ]
        _write(files.train, rows, job.training.batch_size)
        _write(files.validation, held_out or rows[:1], 1)
        agent = {"name": "qrl", "_target_": f"{WORKERS}.Rollout", "endpoint": str(files.endpoint), "stops": chat.stops}
        write_json(files.agent, [agent])

    def take(self, handed: Handed) -> None:
        if "error" in handed.sample:
            raise TrainingError(
                f"verl's rollout failed: {handed.sample['error']}\nIts whole output is in {self._files.log}"
            )
        job, step, validation = self._job, handed.sample["step"], handed.sample["validation"]
        batch = self._handed[step, validation]
        batch.append(handed)
        if len(batch) == (
            len(job.validation_prompts) if validation else job.training.batch_size * job.training.group_size
        ):
            del self._handed[step, validation]
            (self._validate if validation else self._score)(step, sorted(batch, key=lambda each: each.sample["group"]))

    def report(self, program: Program) -> None:
        """verl logs a step after its update and any validation."""
        for step, logged in program.new_metrics():
            for event in self._events.pop(step, ()):
                own = {**event.metrics, **_renamed(logged)} if event.phase == "rl" else event.metrics
                self._job.report(Event(event.phase, step=step, total=self._job.steps(), metrics=own, text=event.text))

    def _score(self, step: int, batch: list[Handed]) -> None:
        job, samples = self._job, [each.sample for each in batch]
        ids = [sample["id"] for sample in samples[:: job.training.group_size]]
        completions = [
            Completion(tuple(tokens), tuple(logprobs or [0.0] * len(tokens)), tokens[-1] not in self._chat.stops)
            for tokens, logprobs in ((sample["tokens"], sample["logprobs"]) for sample in samples)
        ]
        rollouts = TextRollouts.of(ids, job.prompts, [self._tokens[key] for key in ids], completions, self._chat)
        assessment = self._assessor.assess(step, rollouts)
        self._events[step].append(Event("rl", metrics=assessment.metrics, text=rollouts.example()))
        if assessment.failure:
            raise TrainingError(assessment.failure)
        for handed, reward in zip(batch, assessment.rewards.tolist(), strict=True):
            handed.reply(None if math.isnan(reward) else reward)

    def _validate(self, step: int, batch: list[Handed]) -> None:
        """verl has just saved this step, and waits for the replies. If the step is the best, its files are linked."""
        job, files, chat = self._job, self._files, self._chat
        tokens = {chat.encode(job.validation_prompts[int(each.sample["id"])]): each.sample["tokens"] for each in batch}
        assert job.validate is not None
        score = job.validate(lambda prompts, _: [chat.decode(each, tokens[chat.encode(each)]) for each in prompts])
        if score is not None:
            self._events[step].append(Event("validation", metrics={"score": score}))
            if not files.best.exists() or score >= json.loads((files.best / "score.json").read_text()):
                with atomic(files.best) as scratch:
                    shutil.copytree(
                        files.step(step) / "actor",
                        scratch,
                        ignore=shutil.ignore_patterns("optim_*"),
                        copy_function=os.link,
                    )
                    write_json(scratch / "score.json", score)
        for handed in batch:
            handed.reply(0.0)


def _write(path: Path, rows: list[dict[str, Any]], batch_size: int) -> None:
    """verl drops a last batch that is not full, so the first rows are used again to fill it."""
    with atomic(path) as scratch:
        filled = list(islice(cycle(rows), len(rows) + -len(rows) % batch_size))
        parquet.write_table(pyarrow.Table.from_pylist(filled), scratch)


def _renamed(logged: dict[str, Any]) -> dict[str, float]:
    numbers = {key: value for key, value in logged.items() if isinstance(value, int | float)}
    return {name: numbers[key] for name, keys in _METRICS.items() for key in keys if key in numbers}


def _merge(checkpoint: Path, job: RlJob | SftJob, chat: Chat, files: Files) -> None:
    merged = Files(files.folder / "merging")
    remove(merged.folder)
    merged.folder.mkdir()
    model = merged.folder / "model"
    places = ["--local_dir", str(checkpoint), "--target_dir", str(model)]
    with Program([sys.executable, "-m", "verl.model_merger", "merge", "--backend", "fsdp", *places], merged) as program:
        while program.running():
            time.sleep(POLL_SECONDS)
    if (adapters := model / "lora_adapter").exists():
        merge_adapters(job.model, adapters, chat, job.out)
    else:
        with atomic(job.out) as scratch:
            model.rename(scratch)
            chat.tokenizer.save_pretrained(scratch)
    remove(merged.folder)
