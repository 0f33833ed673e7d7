"""The sampler for OpenAI-compatible servers."""

from qrl_plugins.samplers.openai.sampler import OpenAI

__all__ = ["OpenAI"]
