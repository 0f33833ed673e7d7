"""The log-probabilities of chosen tokens, without ever holding a whole softmax in fp32."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor


def _chunks(logits: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Yield the rows in fp32, a few at a time, in a buffer that the caller may overwrite. It fits a CPU's cache."""
    size = max(1, (2**26 if logits.is_cuda else 2**20) // logits.shape[-1])
    buffer = logits.new_empty(min(size, len(logits)), logits.shape[-1], dtype=torch.float32)
    for start in range(0, len(logits), size):
        part = slice(start, start + size)
        yield part, buffer[: len(logits[part])].copy_(logits[part])


class _Chosen(torch.autograd.Function):
    """A fused log-softmax and gather, whose backward pass recomputes the softmax in chunks."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, rows: Tensor, tokens: Tensor, temperature: float) -> Tensor:
        totals = logits.new_empty(len(logits), dtype=torch.float32)
        for part, chunk in _chunks(logits):
            top = chunk.div_(temperature).amax(-1)
            totals[part] = top + chunk.sub_(top[:, None]).exp_().sum(-1).log()
        ctx.save_for_backward(logits, rows, tokens, totals)
        ctx.temperature = temperature
        return logits[rows, tokens].float() / temperature - totals[rows]

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None, None]:
        logits, rows, tokens, totals = ctx.saved_tensors
        upstream = upstream / ctx.temperature
        weights = upstream.new_zeros(len(logits)).index_add_(0, rows, upstream)
        for part, chunk in _chunks(logits):
            chunk.div_(ctx.temperature).sub_(totals[part, None]).exp_().mul_(-weights[part, None])
            inside = (rows >= part.start) & (rows < part.stop)
            chunk.view(-1).index_add_(
                0, (rows[inside] - part.start) * logits.shape[-1] + tokens[inside], upstream[inside]
            )
            logits[part] = chunk  # The logits are a step's largest tensor, so their gradient reuses it.
        return logits.detach(), None, None, None


def chosen_logprobs(logits: Tensor, rows: Tensor, tokens: Tensor, temperature: float) -> Tensor:
    """`log_softmax(logits / temperature)[rows, tokens]` in fp32. Rows may repeat.

    The backward pass overwrites `logits`.
    """
    result: Tensor = _Chosen.apply(logits, rows, tokens, temperature)
    return result
