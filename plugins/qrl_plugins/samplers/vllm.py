"""A sampler that runs the model on a vLLM engine."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import Field, JsonValue, PositiveInt

from qrl.api import Complete, Lengths, Prompt, Sampler, Sampling

if TYPE_CHECKING:
    from qrl.rl import Chat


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
        release_memory()  # vLLM runs in a process of its own, which cannot use what torch has cached in this one.
        return _Engine(LLM(model, **options), chat, sampling)

    def close(self, complete: Complete) -> None:
        assert isinstance(complete, _Engine)
        complete.engine.llm_engine.engine_core.shutdown()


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
