import weakref
from collections.abc import Sequence
from typing import Any

from pydantic import Field, JsonValue, PositiveInt

from qrl.api import Complete, Lengths, Prompt, Sampler, Sampling


class Vllm(Sampler):
    """Generates with a vLLM engine, which holds the GPUs only while it has work."""

    name = "vllm"
    requires = {"vllm": "vllm"}
    flexible = ("chunk", "engine")

    chunk: PositiveInt = 4096
    engine: dict[str, JsonValue] = Field({})
    """Arguments of `vllm.LLM`, such as `tensor_parallel_size`."""

    def open(self, model: str, lengths: Lengths, sampling: Sampling) -> Complete:
        from vllm import LLM, SamplingParams

        from qrl.rl import Chat

        chat = Chat(model, lengths)
        # A checkpoint's own generation settings are never used.
        options: dict[str, Any] = {"max_model_len": chat.max_tokens, "generation_config": "vllm", **self.engine}
        engine = LLM(model, **options)

        def complete(prompts: Sequence[Prompt], seeds: Sequence[int]) -> list[str]:
            how = {"temperature": sampling.temperature, "top_p": sampling.top_p, "top_k": sampling.top_k or 0}
            outputs = engine.generate(
                [{"prompt_token_ids": list(chat.encode(prompt))} for prompt in prompts],
                [
                    SamplingParams(max_tokens=chat.max_new_tokens, stop_token_ids=list(chat.stops), seed=seed, **how)
                    for seed in seeds
                ],
                use_tqdm=False,
            )
            return [
                chat.decode(prompt, each.outputs[0].token_ids) for prompt, each in zip(prompts, outputs, strict=True)
            ]

        weakref.finalize(complete, engine.llm_engine.engine_core.shutdown)
        return complete
