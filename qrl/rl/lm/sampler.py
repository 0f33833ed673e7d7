"""Generating text from prompts, for validation and for all work outside training."""

import sys
from collections.abc import Sequence

from qrl.core.settings import Lengths, Sampling
from qrl.core.types import Complete, Prompt
from qrl.rl.hardware import Hardware
from qrl.rl.lm.chat import Chat
from qrl.rl.lm.memory import Footprint
from qrl.rl.lm.network import Network


def complete(
    network: Network, chat: Chat, sampling: Sampling, prompts: Sequence[Prompt], seeds: Sequence[int]
) -> list[str]:
    """One completion for each prompt and its seed. One that reached the token limit is a `Truncated`."""
    tokens = [chat.encode(prompt) for prompt in prompts]
    completions = network.sample(tokens, seeds, 1, chat.max_new_tokens, sampling, chat.stops)
    return [chat.decode(prompt, drawn.tokens) for prompt, drawn in zip(prompts, completions, strict=True)]


def open_sampler(model: str, lengths: Lengths, sampling: Sampling, hardware: Hardware) -> Complete:
    """Load a model, and return the function that completes prompts with it."""
    chat = Chat(model, lengths)
    if hardware.device.type != "cpu":
        footprint = Footprint(model, chat, chat.max_tokens - chat.max_new_tokens, completes=sys.maxsize)
        hardware = footprint.fit(hardware, hardware.available_memory())
    with hardware.explaining_memory("sampler"):
        network = Network(model, hardware)

    def explained(prompts: Sequence[Prompt], seeds: Sequence[int]) -> list[str]:
        with hardware.explaining_memory("sampler"):
            return complete(network, chat, sampling, prompts, seeds)

    return explained
