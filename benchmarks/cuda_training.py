"""The checks of `cuda_check.py` that train: whole runs, resuming, and memory."""

import json
from dataclasses import replace
from statistics import fmean

import torch

import contenders
import qrl
import random_models
from cuda_bench import CUDA, GB, Bench, Result, leave_free, peak_gb, start_measuring, workload
from paper_recipes import on_one_gpu
from qrl.core.errors import TrainingError, UserError
from qrl.core.settings import Lengths, Training
from qrl.core.types import Event, Score
from qrl.io.hashing import file_digest
from qrl.rl import fit_job
from qrl.rl.lm.stage import open_stage
from qrl.rl.loop import Loop
from qrl_plugins.trainers.torch import TorchTrainer
from workloads import Workload

RECIPES = ["demo-boolean", "demo-selector"]
# Each case's training settings, and the GB that are free when its stage begins.
RESUMED = {"grpo": ({}, 8), "ppo with lora": ({"algorithm": "ppo", "kl": 0.01, "lora": {}}, 5)}
# Each case is a paper's recipe, the side that needs the most memory, and the GB that other programs leave free.
PEAKS = {
    "cogr-wands-1.7b": ("cogr-wands-1.7b", "item", 80),
    "cogr-wands-1.7b in 40 GB": ("cogr-wands-1.7b", "item", 40),
    "cogr-wands-4b": ("cogr-wands-4b", "item", 80),
    "deepretrieval-pubmed": ("deepretrieval-pubmed", "query", 80),
}
UNTIED_GROUPS = 4
ADVICE = {"refusal": "train.lora={}", "out of memory": "trainer.micro_batch_tokens=8192"}


def policies(bench: Bench, recipe: str) -> Result:
    """`qrl.train` on a shipped recipe of each policy, from the warm start to the evaluation."""
    if recipe == "demo-selector":
        overrides = [f"model={random_models.encoder(bench.folder / 'MiniLM')}", "rounds=1", "train.steps=60"]
    else:
        # A random model has to learn the answer's format from its warm start alone, and its tokens are short.
        longer = ["warm_start.epochs=12", "warm_start.learning_rate=1e-2", "generator.max_new_tokens=96"]
        overrides = [f"model={bench.model('tiny')}", "train.steps=4", *(f"sides.query.{key}" for key in longer)]
    start_measuring()
    run, idle = bench.folder / recipe, peak_gb()
    qrl.train(recipe, *overrides, out=run, progress=False)
    rows = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    steps = [row for row in rows if row["phase"] == "rl"]
    updates, malformed = sum("grad_norm" in row for row in steps), fmean(row["format_errors"] for row in steps)
    passed = updates > len(steps) / 2 and malformed < 0.9 and (peak_gb() > idle or not CUDA)
    return {"updates": updates, "format_errors": malformed, "peak_gb": peak_gb(), "passed": passed}


def resume(bench: Bench, case: str) -> Result:
    """A stage that stops halfway, and resumes with more memory free, must end with the weights of an unbroken one."""
    (settings, free), lengths = RESUMED[case], Lengths(max_new_tokens=8 if bench.tiny else 48)
    training = Training(steps=4, batch_size=16, **settings)
    work = workload(bench.model("medium"), lengths, training, range(20, 40 if bench.tiny else 200), 64)
    # The reward must follow from the sample alone, so that a step that is done again gets the same.
    work = replace(work, score=lambda pairs: [Score(len(text) % 7) for _, text in pairs])
    torch.use_deterministic_algorithms(True)  # CUDA otherwise sums gradients in no fixed order.
    whole = _stage(bench, work, f"{case} whole", 4, free * GB)
    _stage(bench, work, f"{case} broken", 2, free * GB)
    resumed = _stage(bench, work, f"{case} broken", 4, 1000 * GB)
    same = resumed["weights"] == whole["weights"]
    return {
        "same_weights": same,
        "limits": resumed["limits"],
        "peak_gb": whole["peak_gb"],
        "resumed_peak_gb": resumed["peak_gb"],
        "left_gb": resumed["left_gb"],
        "passed": same and resumed["peak_gb"] <= whole["peak_gb"] + 0.1 and resumed["left_gb"] < 1,
    }


def _stage(bench: Bench, work: Workload, name: str, steps: int, free: float) -> Result:
    """Train as `qrl train` does. `left_gb` is what the process then still holds, which vLLM could not take."""
    events: list[Event] = []
    out, training = bench.folder / f"{name} {steps}", work.training.model_copy(update={"steps": steps})
    job = replace(contenders.rl_job(work, events), training=training, extendable=steps < work.training.steps)
    others = leave_free(free)
    start_measuring()
    TorchTrainer().train(replace(job, out=out, checkpoint=bench.folder / f"{name}.pt"))
    return {
        "weights": [file_digest(path) for path in sorted(out.glob("*.safetensors"))],
        "limits": " ".join(event.text for event in events if event.phase == "note"),
        "peak_gb": peak_gb() - len(others) / GB,
        "left_gb": (torch.cuda.memory_reserved() - len(others)) / GB,
    }


def memory(bench: Bench, case: str) -> Result:
    """Two steps of a paper's recipe on one GPU, with every prompt and completion as long as the recipe allows."""
    name, side_name, free = PEAKS[case]
    recipe = on_one_gpu(name)
    side, events = recipe.sides[side_name], []
    lengths = Lengths(max_prompt_tokens=32, max_new_tokens=4) if bench.tiny else side.generator
    work = workload(bench.model(recipe.model_of(side_name)), lengths, side.train, range(600, 601), 256)
    others = leave_free(free * GB)
    estimate = recipe.trainer.estimate(work.model, list(work.prompts.values())[:4], lengths, side.train)
    hardware = fit_job(contenders.rl_job(work, events), contenders.HARDWARE)
    # A step repeats the same work, so one full decoding batch and a few full micro-batches reach the peak.
    size = min(side.train.batch_size, hardware.decode_rows // side.train.group_size)
    untied = UNTIED_GROUPS * side.train.group_size if side.train.algorithm == "grpo" else size
    work = replace(
        work,
        training=side.train.model_copy(update={"batch_size": size}),
        prompts=dict(list(work.prompts.items())[:size]),
        score=lambda pairs: [Score(row % 3 * (row < untied)) for row in range(len(pairs))],
    )
    start_measuring()
    loop = Loop(*open_stage(contenders.rl_job(work, events), hardware, 0))
    for step in (1, 2):
        loop.step(step)
    last, peak = events[-1].metrics, peak_gb() - len(others) / GB
    return {
        "limits": hardware.describe_limits(),
        "estimate_gb": estimate.memory / GB,
        "peak_gb": peak,
        "reserved_gb": (torch.cuda.max_memory_reserved() - len(others)) / GB,
        "sampled_per_second": size * side.train.group_size * last["completion_tokens"] / last["seconds/sample"],
        "update_seconds": last["seconds/update"],
        "passed": peak <= estimate.memory / GB <= estimate.available_memory / GB,
    }


def shortage(bench: Bench, case: str) -> Result:
    """A run that cannot fit is refused with the setting that would, and running out of memory is a plain message."""
    if bench.tiny:
        return {}
    model, _others = bench.model("medium"), leave_free(4 * GB)
    work = workload(model, Lengths(max_new_tokens=4), Training(steps=1, batch_size=64, lora={}), range(600, 601), 64)
    job = replace(contenders.rl_job(work, []), out=bench.folder / "short", checkpoint=bench.folder / "short.pt")
    try:
        if case == "refusal":
            qrl.train("demo-boolean", f"model={model}", out=bench.folder / "refused", progress=False)
        else:
            TorchTrainer(micro_batch_tokens=16384, gradient_checkpointing=False).train(job)
    except (UserError, TrainingError) as error:
        return {"message": str(error), "passed": ADVICE[case] in str(error)}
    return {"passed": False}
