"""The log-probabilities of chosen tokens, without ever holding a whole softmax in fp32."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor


def _chunks(logits: Tensor, temperature: float) -> Iterator[tuple[slice, Tensor]]:
    """Rows in fp32: on a CPU, few enough to stay in its cache."""
    size = max(1, (2**26 if logits.is_cuda else 2**20) // logits.shape[-1])
    for start in range(0, len(logits), size):
        chunk = logits[start : start + size].to(torch.float32, copy=True)
        yield slice(start, start + size), chunk if temperature == 1 else chunk.div_(temperature)


class _Chosen(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, rows: Tensor, tokens: Tensor, temperature: float) -> Tensor:
        ctx.save_for_backward(logits, rows, tokens)
        ctx.temperature = temperature
        totals = torch.cat([chunk[:, 0] - chunk.log_softmax(-1)[:, 0] for _, chunk in _chunks(logits, temperature)])
        return logits[rows, tokens].float() / temperature - totals[rows]

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None, None]:
        logits, rows, tokens = ctx.saved_tensors
        upstream = upstream / ctx.temperature
        weights = upstream.new_zeros(len(logits)).index_add_(0, rows, upstream)
        gradient = torch.empty_like(logits)
        for part, chunk in _chunks(logits, ctx.temperature):
            inside = (rows >= part.start) & (rows < part.stop)
            places = (rows[inside] - part.start) * logits.shape[-1] + tokens[inside]
            chunk = chunk.softmax(-1).mul_(-weights[part, None])
            chunk.view(-1).index_add_(0, places, upstream[inside])
            gradient[part] = chunk
        return gradient, None, None, None


def chosen_logprobs(logits: Tensor, rows: Tensor, tokens: Tensor, temperature: float) -> Tensor:
    """`log_softmax(logits / temperature)[rows, tokens]` in fp32. Rows may repeat."""
    result: Tensor = _Chosen.apply(logits, rows, tokens, temperature)
    return result
