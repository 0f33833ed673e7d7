"""Built-in samplers."""

from qrl.api import Sampler, hookimpl
from qrl_plugins.samplers.openai import OpenAI
from qrl_plugins.samplers.torch import TorchSampler
from qrl_plugins.samplers.vllm import Vllm


@hookimpl
def qrl_samplers() -> list[type[Sampler]]:
    return [TorchSampler, Vllm, OpenAI]
