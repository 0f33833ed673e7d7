"""Forecasting one side's cost from its model's shape, without loading weights."""

import time
from collections.abc import Sequence
from os.path import commonprefix
from statistics import fmean

import psutil
import torch
from transformers import AutoModelForCausalLM

from qrl.core.errors import UserError
from qrl.core.jobs import Estimate
from qrl.core.settings import Lengths, Training
from qrl.core.types import Prompt
from qrl.rl.hardware import Hardware
from qrl.rl.lm.chat import Chat
from qrl.rl.lm.loading import adapt

EFFICIENCY = 0.35
"""The share of the hardware's matrix speed that whole steps reach."""
LIBRARIES = 700_000_000
"""Bytes that torch and transformers take before any model loads."""


def estimate(
    name: str, prompts: Sequence[Prompt], lengths: Lengths, training: Training, hardware: Hardware
) -> Estimate:
    """Check that the model can take these prompts, and forecast the memory, disk space and speed of training it."""
    chat = Chat(name, lengths)
    tokens = [chat.encode(prompt) for prompt in prompts]
    try:
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(chat.config)
    except ValueError as error:
        raise UserError(f"model: '{name}' is not a causal language model") from error
    parameters = sum(parameter.numel() for parameter in model.parameters())
    if training.lora:
        with torch.device("meta"):
            adapt(model, training.lora)
    trained = sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)

    config, width = chat.config.get_text_config(), hardware.dtype.itemsize
    networks = 2 if training.algorithm == "ppo" else 1
    references = 1 if training.kl and not training.lora else 0
    # Each trained weight has an fp32 copy, its gradient and two moments.
    weights = (networks + references) * parameters * width + networks * trained * 16
    hidden, layers = config.hidden_size, config.num_hidden_layers
    layer = width * (16 * hidden + 4 * (getattr(config, "intermediate_size", None) or 4 * hidden))
    kept = layer + layers * hidden * width if hardware.gradient_checkpointing else layers * layer
    longest = max(map(len, tokens))
    micro_batch = max(hardware.micro_batch_tokens, longest + lengths.max_new_tokens)
    activations = micro_batch * (kept + 2 * config.vocab_size * width)
    heads = getattr(config, "num_attention_heads", 1)
    keys = (getattr(config, "num_key_value_heads", None) or heads) * (
        getattr(config, "head_dim", None) or hidden // heads
    )
    cache = hardware.decode_rows * (longest + lengths.max_new_tokens) * layers * 2 * keys * width

    cuda = hardware.device.type == "cuda"
    return Estimate(
        parameters=parameters,
        memory=LIBRARIES + weights + max(activations, cache),
        available_memory=torch.cuda.mem_get_info(hardware.device)[0] if cuda else psutil.virtual_memory().total,
        model_bytes=4 * parameters,
        checkpoint_bytes=trained * (12 * networks + 4),
        tokens_per_second=EFFICIENCY * _flops(hardware) / (2 * parameters),
        prompt_tokens=fmean(map(len, tokens)) - len(commonprefix(tokens)),
        hardware=str(hardware),
    )


def _flops(hardware: Hardware) -> float:
    """Measure the device's speed at multiplying matrices, in operations per second."""
    size = 4096 if hardware.device.type == "cuda" else 768
    matrix = torch.ones(size, size, device=hardware.device, dtype=hardware.dtype)
    times = []
    for _ in range(5):
        began = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - began)
    return 2 * size**3 / min(times)
