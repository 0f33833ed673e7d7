"""Picking the next token from given random numbers, so that an input's samples depend on its seed alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from qrl.core.errors import TrainingError
from qrl.core.settings import Sampling
from qrl.rl.lm.chat import Tokens

BLOCK = 256


@dataclass(frozen=True)
class Completion:
    """The tokens that a model drew for one prompt."""

    tokens: Tokens
    """The last is the first stop token that was drawn, unless the completion was cut off."""
    logprobs: tuple[float, ...]
    """The log-probability that the sampler gave each token. Greedy decoding gives zeros."""
    truncated: bool


class Picker:
    """Picks and records the tokens of `samples` rows for each seed."""

    def __init__(self, seeds: Sequence[int], samples: int, length: int, sampling: Sampling, stops: Tokens) -> None:
        self.samples, self.length, self.stops, self._sampling = samples, length, stops, sampling
        self._draws = np.concatenate([np.random.default_rng(seed).random((samples, length, 2)) for seed in seeds])
        self._tokens = np.zeros((len(self._draws), length), np.int64)
        self._logprobs = np.zeros((len(self._draws), length))
        self._lengths = np.zeros(len(self._draws), np.int64)
        self.live = np.arange(len(self._draws))
        """The rows that have not finished."""
        self.step = 0
        """How many tokens each of those has."""

    def pick(self, logits: Tensor, source: Tensor) -> np.ndarray:
        """Give live row `i` a token from `logits[source[i]]`. Returns the tokens; finished rows then leave `live`."""
        # MPS has no float64, so there the draws are turned into tokens on the CPU.
        draws = torch.from_numpy(self._draws[self.live, self.step]).to("cpu" if logits.is_mps else logits.device)
        return self.record(self.choose(logits, source, draws).cpu().numpy())

    def choose(self, logits: Tensor, source: Tensor, draws: Tensor) -> Tensor:
        """A token for each entry of `source`, and below it its log-probability, or if greedy its logit.

        Both are in one fp32 tensor, which holds any token's number exactly, so that the host waits for them only once.
        """
        if self._sampling.temperature:
            tokens, checked = _sample(logits, source, draws, self._sampling)
        else:
            checked, tokens = (column[source] for column in logits.float().max(dim=-1))
        return torch.stack([tokens.float(), checked])

    def record(self, chosen: np.ndarray) -> np.ndarray:
        """Give each live row what `choose` returned for it. Returns the tokens."""
        tokens: np.ndarray = chosen[0].astype(np.int64)
        checked = chosen[1]
        if not np.isfinite(checked).all():
            raise TrainingError("the model's output is not a number (NaN); lower the learning rate")
        rows = self.live
        self._tokens[rows, self.step] = tokens
        if self._sampling.temperature:
            self._logprobs[rows, self.step] = checked
        self._lengths[rows] = self.step = self.step + 1
        self.live = rows[~np.isin(tokens, self.stops) & (self.step < self.length)]
        return tokens

    def completions(self) -> list[Completion]:
        return [
            Completion(tuple(tokens[:size]), tuple(logprobs[:size]), tokens[size - 1] not in self.stops)
            for tokens, logprobs, size in zip(
                self._tokens.tolist(), self._logprobs.tolist(), self._lengths, strict=True
            )
        ]


def _sample(logits: Tensor, source: Tensor, draws: Tensor, sampling: Sampling) -> tuple[Tensor, Tensor]:
    """Draw a block of the vocabulary, then a token in it, which is much cheaper than one draw over all tokens."""
    ids = None
    if sampling.top_k or sampling.top_p < 1:
        logits, ids = logits.topk(min(sampling.top_k or logits.shape[-1], logits.shape[-1]))
    if sampling.temperature != 1:
        logits = logits.float() / sampling.temperature
    probabilities = logits.softmax(-1, dtype=torch.float32)
    if sampling.top_p < 1:
        probabilities *= probabilities.cumsum(-1) - probabilities < sampling.top_p
    if padding := -probabilities.shape[-1] % BLOCK:
        probabilities = F.pad(probabilities, (0, padding))
    blocks = probabilities.unflatten(-1, (-1, BLOCK))
    masses = blocks.sum(-1)[source]
    block = _invert(masses, draws[:, 0])
    picked = block * BLOCK + _invert(blocks[source, block], draws[:, 1])
    logprobs = (probabilities[source, picked] / masses.sum(-1)).log()
    return picked if ids is None else ids[source, picked], logprobs


def _invert(weights: Tensor, draws: Tensor) -> Tensor:
    """Turn a uniform draw for each row of `weights` into an index, by inverting the cumulative distribution."""
    cumulative = weights.to(draws.device).double().cumsum(-1)
    return (cumulative <= draws[:, None] * cumulative[:, -1:]).sum(-1).to(weights.device)
