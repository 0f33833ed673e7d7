"""The checks of `cuda_check.py` that compare what a GPU computes with a plain reference."""

import random
import time
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM

import random_models
from cuda_bench import Bench, Result
from qrl.core.settings import Sampling
from qrl.encoding.network import SentenceNetwork
from qrl.rl import choose_hardware
from qrl.rl.lm.network import Network
from qrl.rl.lm.prefix_tree import SHARING

# The largest relative error of the gradient, and mean error of a log-probability, against fp32 one sample at a time.
TOLERANCE = {"fp32": 1e-3, "bf16": 0.1}
FAMILIES = [*sorted(SHARING), "gemma2"]


def gradients(bench: Bench, precision: str) -> Result:
    """The sampler's and the trainer's log-probabilities, and the gradient, at Qwen3-1.7B's shape."""
    return _compare(bench.model("Qwen/Qwen3-1.7B"), precision)


def architectures(bench: Bench, family: str) -> Result:
    """The same for a tiny model of each family that runs as a prefix tree, and of one that does not."""
    settings = random_models.SHAPES["tiny"] | {"model_type": family, "initializer_range": 0.15}
    settings |= {"sliding_window": None} if family == "mistral" else {}
    return _compare(random_models.language_model(bench.folder / family, settings), "fp32")


def _compare(folder: str, precision: str) -> Result:
    hardware, rng = choose_hardware(precision=precision), random.Random(0)
    network = Network(folder, hardware, trains=True)
    prompts = [(5,) * 40 + tuple(rng.choices(range(3, 500), k=rng.randint(10, 60))) for _ in range(4)]
    # One token in 40 ends a completion, so samples finish at all times.
    completions = network.sample(prompts, range(4), 4, 80, Sampling(temperature=0.8), tuple(range(0, 152_000, 40)))
    pairs = [(prompts[row // 4], drawn.tokens) for row, drawn in enumerate(completions)]
    ours = network.logprobs(pairs, 0.8)
    weights = torch.randn_like(ours)
    (ours @ weights).backward()

    model, pieces = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).to(hardware.device).eval(), []
    for prompt, completion in pairs:
        logits = model(torch.tensor([prompt + completion], device=hardware.device)).logits[0, len(prompt) - 1 : -1]
        pieces.append((logits / 0.8).log_softmax(-1)[range(len(completion)), completion])
    plain = torch.cat(pieces)
    (plain @ weights).backward()

    # The two most likely tokens may swap by rounding, so greedy decoding is held to a gap and not to the same tokens.
    narrow = network.sample(prompts[:1], [0], 1, 40, Sampling(temperature=0.7, top_k=1, top_p=0.8), (0,))[0].tokens
    greedy = network.sample(prompts[:1], [0], 1, 40, Sampling(), (0,))[0].tokens
    both = list(zip(network.model.parameters(), model.parameters(), strict=True))
    gap, size = sum((a.grad - b.grad).square().sum() for a, b in both), sum(b.grad.square().sum() for _, b in both)
    sampled = plain.new_tensor([value for drawn in completions for value in drawn.logprobs])
    errors = {
        "gradient": float(gap / size) ** 0.5,
        "logprobs": (ours - plain).abs().mean().item(),
        "sampler": (sampled - plain).abs().mean().item(),
        "greedy": max(_gap_to_best(model, prompts[0], tokens) for tokens in (narrow, greedy)),
    }
    return {**errors, "passed": all(error < TOLERANCE[precision] for error in errors.values())}


@torch.no_grad()
def _gap_to_best(model: Any, prompt: tuple[int, ...], completion: tuple[int, ...]) -> float:
    """How far, on average, the logit of a completion's token lies below the largest."""
    logits = model(torch.tensor([prompt + completion], device=model.device)).logits[0, len(prompt) - 1 : -1]
    return (logits.amax(-1) - logits[range(len(completion)), completion]).mean().item()


def encoder(bench: Bench, case: str) -> Result:
    """The selector's sentence encoder against itself on the CPU, on the lines of the demo's corpus of studies."""
    folder = random_models.encoder(bench.folder / case)
    lines = (random_models.DATA / "reviews/corpus.jsonl").read_text().splitlines()[: 32 if bench.tiny else None]
    rng = random.Random(0)
    texts = [line[: rng.randint(20, 600)] for line in lines * 2][:2048]
    vectors, rates = {}, {}
    for device in ("auto", "cpu"):
        network = SentenceNetwork(folder, device, max_tokens=128)
        network.embed(texts[:256], "document")
        began = time.perf_counter()
        vectors[device] = network.embed(texts, "document")
        rates[device] = len(texts) / (time.perf_counter() - began)
    error = float(np.linalg.norm(vectors["auto"] - vectors["cpu"], axis=1).max())
    return {"error": error, "items_per_second": rates["auto"], "on_cpu": rates["cpu"], "passed": error < 1e-4}
