"""A sampler that runs the model on a vLLM engine."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import Field, JsonValue, PositiveInt

from qrl.api import Complete, Lengths, Prompt, Sampler, Sampling, UserError

if TYPE_CHECKING:
    from qrl.rl import Chat

SMALL_MODEL_SHARE = 0.45
"""The share of a GPU for a model that needs no more, so that the two sides' engines fit together."""
WORKING_BYTES = 12 * 10**9
"""What such a share must hold besides the weights: the key-value cache, activations and CUDA graphs."""


class Vllm(Sampler):
    """Generates with a vLLM engine, which holds the GPUs only while it has work."""

    name = "vllm"
    requires = {"vllm": "vllm"}
    changeable_on_resume = ("chunk", "engine")

    chunk: PositiveInt = 4096
    engine: dict[str, JsonValue] = Field({})
    """Arguments of `vllm.LLM`, such as `tensor_parallel_size`."""

    def open(self, model: str, lengths: Lengths, sampling: Sampling) -> Complete:
        os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")
        from vllm import LLM

        from qrl.rl import Chat, release_memory, require_whole

        require_whole(model)
        chat = Chat(model, lengths)
        # A checkpoint's own generation settings are never used.
        options: dict[str, Any] = {"max_model_len": chat.max_tokens, "generation_config": "vllm", **self.engine}
        if not any(key == "dtype" or "memory" in key for key in self.engine) and _is_small(model, chat):
            options["gpu_memory_utilization"] = SMALL_MODEL_SHARE
        release_memory()  # vLLM runs in a process of its own, which cannot use what torch has cached in this one.
        return _Engine(LLM(model, **options), chat, sampling)

    def close(self, complete: Complete) -> None:
        assert isinstance(complete, _Engine)
        complete.engine.llm_engine.engine_core.shutdown()


def _is_small(model: str, chat: "Chat") -> bool:
    """Whether the model runs well in a part of the GPU. vLLM would take all of it, and runs fp32 weights in 16 bits."""
    from vllm.platforms import current_platform

    from qrl.rl import Footprint

    with suppress(UserError):  # vLLM runs some models that transformers cannot count.
        if current_platform.is_cuda():
            # Unlike torch, this does not start CUDA here, after which vLLM could not fork.
            total: int = current_platform.get_device_total_memory()
            return 2 * Footprint(model, chat, 0).parameters + WORKING_BYTES <= SMALL_MODEL_SHARE * total
    return False


@dataclass(frozen=True)
class _Engine:
    """Completes prompts on a running engine. vLLM returns the stop token, so `Chat` can tell what was cut off."""

    engine: Any
    chat: "Chat"
    sampling: Sampling

    def __call__(self, prompts: Sequence[Prompt], seeds: Sequence[int]) -> list[str]:
        from vllm import SamplingParams

        chat, how = self.chat, self.sampling.model_dump() | {"top_k": self.sampling.top_k or 0}
        outputs = self.engine.generate(
            [{"prompt_token_ids": list(chat.encode(prompt))} for prompt in prompts],
            [
                SamplingParams(max_tokens=chat.max_new_tokens, stop_token_ids=list(chat.stops), seed=seed, **how)
                for seed in seeds
            ],
            use_tqdm=False,
        )
        return [chat.decode(prompt, out.outputs[0].token_ids) for prompt, out in zip(prompts, outputs, strict=True)]
