"""Timing qrl, TRL and transformers' `generate` on a workload."""

import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback

from qrl.core.jobs import RlJob
from qrl.core.settings import Sampling
from qrl.core.types import Event
from qrl.rl import fit_job, keep_freed_memory, open_sampler
from qrl.rl.batches import batch_at
from qrl.rl.lm.chat import Chat
from qrl.rl.lm.stage import open_stage
from qrl.rl.loop import Loop
from qrl_plugins.trainers.torch_options import TorchOptions
from workloads import Workload

WARM_UP = 1
LOGGED = ("completion_tokens", "prompt_tokens", "tied", "seconds/sample", "seconds/update")
# Every contender runs in the precision that qrl chooses, and on a CPU with the allocator setting that its commands use.
HARDWARE = TorchOptions().hardware(gradient_checkpointing=None)
CUDA, DTYPE = HARDWARE.device.type == "cuda", HARDWARE.dtype
if not CUDA:
    keep_freed_memory()


def now() -> float:
    if CUDA:
        torch.cuda.synchronize()
    return time.perf_counter()


def rl_job(work: Workload, events: list[Event]) -> RlJob:
    """A stage that does not validate, and whose files are not written unless a caller gives them a folder."""
    return RlJob(
        model=work.model,
        out=Path("unused"),
        checkpoint=Path("unused.pt"),
        lengths=work.lengths,
        seed=0,
        report=events.append,
        prompts=work.prompts,
        training=work.training,
        sampling=Sampling(),
        score=work.score,
        validate=None,
        validation_prompts=(),
        weights=dict.fromkeys(work.prompts, 1.0),
        extendable=False,
        record=lambda *_: None,
    )


def train_ours(work: Workload, steps: int) -> dict[str, Any]:
    """The loop that `qrl train` runs, at its default settings."""
    events: list[Event] = []
    job = rl_job(work, events)
    loop, marks = Loop(*open_stage(job, fit_job(job, HARDWARE), 0)), [now()]
    for step in range(1, WARM_UP + steps + 1):
        loop.step(step)
        marks.append(now())
    logged = [event.metrics for event in events if event.phase == "rl"][WARM_UP:]
    return {
        "times": [end - start for start, end in pairwise(marks)][WARM_UP:],
        **{name: fmean(row[name] for row in logged) for name in LOGGED},
    }


def train_trl(work: Workload, steps: int, micro_batch: int, weights: str) -> dict[str, Any]:
    """TRL on the same batches, under autocast, with no gradient checkpointing, KL or saving."""
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    training, ids = work.training, list(work.prompts)
    batches = [batch_at(step, len(ids), training.batch_size, 0) for step in range(1, WARM_UP + steps + 1)]
    order = [ids[index] for batch in batches for index in batch]
    marks: list[float] = []

    class Clock(TrainerCallback):
        def on_train_begin(self, *_: Any, **__: Any) -> None:
            marks.append(now())

        on_step_end = on_train_begin

    def reward(completions: list[list[dict[str, str]]], key: list[str], **_: Any) -> list[float | None]:
        outcomes = work.score([(one, turns[0]["content"]) for one, turns in zip(key, completions, strict=True)])
        return [getattr(outcome, "value", None) for outcome in outcomes]

    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(
            folder,
            use_cpu=not CUDA,
            bf16=torch.bfloat16 == DTYPE,
            model_init_kwargs={"dtype": weights},
            gradient_checkpointing=False,
            beta=0.0,
            optim="adamw_torch_fused",
            learning_rate=training.learning_rate,
            lr_scheduler_type="constant",
            temperature=training.temperature,
            num_generations=training.group_size,
            max_completion_length=work.lengths.max_new_tokens,
            per_device_train_batch_size=micro_batch,
            gradient_accumulation_steps=training.batch_size * training.group_size // micro_batch,
            max_steps=len(batches),
            shuffle_dataset=False,
            logging_steps=1,
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
        )
        dataset = Dataset.from_list([{"prompt": work.prompts[key].messages(), "key": key} for key in order])
        trainer = GRPOTrainer(work.model, reward, config, dataset, callbacks=[Clock()])
        trainer.train()
    return {
        "times": [end - start for start, end in pairwise(marks)][WARM_UP:],
        "completion_tokens": fmean(
            row["completions/mean_length"] for row in trainer.state.log_history[WARM_UP : len(batches)]
        ),
    }


def generate_ours(work: Workload) -> dict[str, Any]:
    complete, prompts = (
        open_sampler(work.model, work.lengths, Sampling(), HARDWARE),
        list(work.prompts.values()),
    )
    complete(prompts[:8], [0] * 8)
    began = now()
    texts = complete(prompts, [0] * len(prompts))
    return {"times": [now() - began], "characters": fmean(map(len, texts))}


def generate_stock(work: Workload, batch: int) -> dict[str, Any]:
    """Greedy `generate` in the same precision, on batches sorted by length so that they need little padding."""
    device, stops = "cuda" if CUDA else "cpu", list(Chat(work.model, work.lengths).stops)
    model = AutoModelForCausalLM.from_pretrained(work.model, dtype=DTYPE).to(device)
    tokenizer = AutoTokenizer.from_pretrained(work.model, padding_side="left")

    def complete(prompts: list[Any]) -> list[str]:
        texts = tokenizer.apply_chat_template(
            [prompt.messages() for prompt in prompts], tokenize=False, add_generation_prompt=True
        )
        rows, answers = sorted(tokenizer(texts, add_special_tokens=False)["input_ids"], key=len), []
        for start in range(0, len(rows), batch):
            inputs = tokenizer.pad({"input_ids": rows[start : start + batch]}, return_tensors="pt").to(device)
            output = model.generate(
                **inputs, do_sample=False, max_new_tokens=work.lengths.max_new_tokens, eos_token_id=stops
            )
            answers += tokenizer.batch_decode(output[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return answers

    prompts = list(work.prompts.values())
    complete(prompts[:8])
    began = now()
    texts = complete(prompts)
    return {"times": [now() - began], "characters": fmean(map(len, texts))}
