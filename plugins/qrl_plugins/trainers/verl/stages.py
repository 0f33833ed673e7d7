"""Running a job on verl: writing its data, following its program, and merging its checkpoint into a model."""

import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

import pyarrow
from pyarrow import parquet
from transformers import AutoConfig

from qrl.api import Event, RlJob, SftJob, atomic, remove, write_json
from qrl.rl import Chat, merge_adapters, require_whole, save_model
from qrl_plugins.trainers.verl.config import MERGER, MODEL, VLLM_SHARE, WORKERS, command, head_settings
from qrl_plugins.trainers.verl.files import Files
from qrl_plugins.trainers.verl.memory import GpuBudget
from qrl_plugins.trainers.verl.options import VerlOptions
from qrl_plugins.trainers.verl.process import Program
from qrl_plugins.trainers.verl.reward_server import RewardServer
from qrl_plugins.trainers.verl.steps import Steps
from qrl_plugins.trainers.verl.validation import Validation

POLL_SECONDS = 0.2
# qrl's name for each metric, with the names under which verl's programs log it.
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


def run_job(job: RlJob | SftJob, options: VerlOptions) -> None:
    """Do the steps of the job that are left, and leave its model at `job.out`."""
    require_whole(job.model)
    chat, files, total = Chat(job.model, job.lengths), Files(job.checkpoint), job.steps()
    if not total:
        save_model(job.model, None, {}, chat, job.out)
    elif isinstance(job, SftJob):
        if files.saved_step() < total:
            _fine_tune(job, options, chat, files)
        _merge(files.step(total), job, chat, files)
    else:
        validation = Validation(job, chat, files)
        validation.resume()
        if files.saved_step() < total:
            _reinforce(job, options, chat, files)
        _merge(validation.chosen_checkpoint(), job, chat, files)


def _fine_tune(job: SftJob, options: VerlOptions, chat: Chat, files: Files) -> None:
    rows = [
        {"prompt": chat.encode(prompt), "target": chat.encode_target(prompt, text)} for prompt, text in job.examples
    ]
    _write(files.train, rows)
    fitted = head_settings(chat.config, job.lora, "model")
    with Program(command(job, options, fitted), files, options.ray_address) as program:
        for step, logged in program.follow(_pause):
            job.report(Event("sft", step=step, total=job.steps(), metrics=_renamed(logged)))


def _reinforce(job: RlJob, options: VerlOptions, chat: Chat, files: Files) -> None:
    steps = Steps(job, chat, files)
    rows = [{"id": key, "prompt": tokens, "validation": False} for key, tokens in steps.tokens.items()]
    held_out = [
        {"id": str(number), "prompt": chat.encode(prompt), "validation": True}
        for number, prompt in enumerate(job.validation_prompts)
    ]
    _write(files.train, rows)
    _write(files.validation, held_out or rows[:1])  # verl wants this file even if it never validates.
    write_json(files.agent, [{"name": "qrl", "_target_": f"{WORKERS}.Rollout", "stops": chat.stops}])
    budget = GpuBudget(job.model, chat, list(map(len, steps.tokens.values())), job.training, options)
    fitted = head_settings(chat.config, job.training.lora, MODEL) | {VLLM_SHARE: budget.vllm_share()}

    def answer_until_quiet() -> None:
        with suppress(Empty):
            while True:
                steps.answer(server.questions.get(timeout=POLL_SECONDS))

    host = (options.host or socket.gethostname()) if options.ray_address else "127.0.0.1"
    with (
        RewardServer(files.endpoint, host) as server,
        Program(command(job, options, fitted), files, options.ray_address) as program,
    ):
        for step, logged in program.follow(answer_until_quiet):
            steps.report(step, _renamed(logged))


def _pause() -> None:
    time.sleep(POLL_SECONDS)


def _write(path: Path, rows: list[dict[str, Any]]) -> None:
    with atomic(path) as scratch:
        parquet.write_table(pyarrow.Table.from_pylist(rows), scratch)


def _renamed(logged: dict[str, Any]) -> dict[str, float]:
    numbers = {key: value for key, value in logged.items() if isinstance(value, int | float)}
    return {name: numbers[key] for name, keys in _METRICS.items() for key in keys if key in numbers}


def _merge(checkpoint: Path, job: RlJob | SftJob, chat: Chat, files: Files) -> None:
    """Turn a sharded checkpoint into a Hugging Face folder at `job.out`, in fp32."""
    merged = Files(files.folder / "merging")
    remove(merged.folder)
    merged.folder.mkdir()
    model = merged.folder / "model"
    places = ["--local_dir", str(checkpoint), "--target_dir", str(model)]
    with Program([sys.executable, "-m", MERGER, "merge", "--backend", "fsdp", *places], merged) as program:
        while program.running():
            _pause()
    if (adapters := model / "lora_adapter").exists():
        merge_adapters(job.model, adapters, chat, job.out)
    else:
        with atomic(job.out) as scratch:
            model.rename(scratch)
            chat.tokenizer.save_pretrained(scratch)
            AutoConfig.from_pretrained(scratch, dtype="float32").save_pretrained(scratch)  # The merger wrote bf16.
    remove(merged.folder)
