"""The checks of `cuda_check.py` that time training steps, at Qwen3-1.7B's shape."""

from dataclasses import replace
from statistics import median

import torch

import contenders
from cuda_bench import Bench, Result, peak_gb, start_measuring, workload
from qrl.core.settings import Lengths, Training
from qrl.rl import fit_job
from qrl.rl.lm.stage import open_stage
from qrl.rl.loop import Loop
from workloads import Workload, random_rewards

MODEL = "Qwen/Qwen3-1.7B"
GOAL = 2
STEPS = 3
# Each case's prompt tokens, prompts per step, new tokens, and TRL's micro-batch, which is the largest that fits 80 GB.
RACES = {"short": (50, 8, 32, 64), "long": (210, 8, 32, 32), "large": (210, 32, 128, 16)}
CUDNN = {"default": False, "cuDNN": True}


def speed(bench: Bench, case: str) -> Result:
    """Whole GRPO steps against TRL's, with 8 samples for each prompt.

    The peer keeps its weights in fp32, as qrl does. TRL with bf16 weights, which rounds updates away, is timed too.
    """
    prompt, prompts, new, micro_batch = RACES[case]
    work = random_rewards(bench.model(MODEL), 20 if bench.tiny else prompt)
    lengths = Lengths(max_new_tokens=4 if bench.tiny else new)
    work = replace(work, lengths=lengths, training=work.training.model_copy(update={"batch_size": prompts}))
    start_measuring()
    ours, our_peak = contenders.train_ours(work, STEPS), peak_gb()
    # With cuDNN, TRL's first step builds a plan for each new token, which takes too long in the large case.
    tried = [_trl(work, micro_batch, "float32", cudnn) for cudnn in ([False] if case == "large" else [False, True])]
    seconds, (peer, peer_peak) = median(ours["times"]), min(tried)
    return {
        "ours": seconds,
        "peer": peer,
        "ratio": peer / seconds,
        "peer_bf16": _trl(work, micro_batch, "bfloat16", cudnn=False)[0],
        "sampling": ours["seconds/sample"],
        "ours_peak_gb": our_peak,
        "peer_peak_gb": peer_peak,
        "passed": peer / seconds >= GOAL or bench.tiny,
    }


def _trl(work: Workload, micro_batch: int, weights: str, cudnn: bool) -> tuple[float, float]:
    """TRL's seconds for a step, and its peak memory, with cuDNN's attention on or off."""
    start_measuring()
    torch.backends.cuda.enable_cudnn_sdp(cudnn)
    times = contenders.train_trl(work, STEPS, micro_batch, weights)["times"]
    print(f"TRL with {weights} weights and cuDNN's attention {'on' if cudnn else 'off'}: {times}")
    return median(times), peak_gb()


def ablations(bench: Bench, case: str) -> Result:
    """A step with cuDNN's attention off and on. Prompts differ in length, as real ones do."""
    lengths, events = Lengths(max_new_tokens=4 if bench.tiny else 32), []
    job = contenders.rl_job(workload(bench.model(MODEL), lengths, Training(), range(20, 100), 256), events)
    policy, stage = open_stage(job, fit_job(job, contenders.HARDWARE), 0)
    torch.backends.cuda.enable_cudnn_sdp(CUDNN[case])
    loop = Loop(policy, stage)
    for step in range(1, contenders.WARM_UP + STEPS + 1):
        loop.step(step)
    timed = [event.metrics for event in events[-STEPS:]]
    return {name: median(row[name] for row in timed) for name in ("seconds", "seconds/sample", "seconds/update")}
