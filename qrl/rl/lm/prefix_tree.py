"""Running a batch as a prefix tree, so that a token which several sequences begin with is computed once.

The tree's nodes go through the stock model as one long row. Only attention needs to know their shape, and transformers
lets a caller supply that function.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import AttentionInterface

from qrl.rl.lm.chat import Tokens
from qrl.rl.lm.prefixes import shared_length

ATTENTION = "qrl_tree"

# Architectures in which tokens meet only through plain causal attention. Tests compare each with the stock path.
SHARING = frozenset({"gpt2", "granite", "llama", "mistral", "olmo2", "phi3", "qwen2", "qwen3", "smollm3"})


def can_share(config: Any) -> bool:
    """Whether a model can run as a tree. Sliding windows, recurrent layers and length-dependent RoPE rule it out."""
    layers = getattr(config, "layer_types", None)
    full = set(layers) == {"full_attention"} if layers else getattr(config, "sliding_window", None) is None
    positions = (getattr(config, "rope_parameters", None) or {}).get("rope_type")
    return config.model_type in SHARING and full and positions not in ("dynamic", "longrope")


class Layout(Protocol):
    """Knows which tokens of a forward pass may attend to which, as a tree or a decoding cache does."""

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        """Attention over one row of tokens. Every tensor is [tokens, heads, width]."""


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: None, *, layout: Layout, **options: Any
) -> tuple[Tensor, None]:
    query, key, value = (states.squeeze(0).transpose(0, 1) for states in (query, key, value))
    return layout.attend(module.layer_idx, query, key, value, options.get("scaling"))[None], None


AttentionInterface.register(ATTENTION, _attention)


class Mask:
    """Which keys each query of each block may see, for attention whose query heads share key heads."""

    def __init__(self, visible: Tensor, fused: bool) -> None:
        self._visible, self._fused = visible, fused
        self._bias: Tensor | None = None

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        """`query` and the result are [blocks * size, heads, width]; the others, [blocks, key heads, keys, width]."""
        blocks, key_heads, _, width = key.shape
        shared = query.shape[1] // key_heads
        if self._bias is None:
            bias = torch.zeros_like(self._visible, dtype=query.dtype).masked_fill_(~self._visible, -torch.inf)
            self._bias = bias.repeat_interleave(shared, dim=1)[:, None]
        # The heads that share a key head become more queries of it, so that keys are read once and never repeated.
        folded = query.reshape(blocks, -1, key_heads, shared, width).transpose(1, 2).flatten(2, 3)
        if self._fused:
            output = F.scaled_dot_product_attention(folded, key, value, self._bias, scale=scale)
        else:
            output = torch.add(self._bias, folded @ key.mT, alpha=scale or width**-0.5).softmax(-1) @ value
        return torch.unflatten(output, 2, (-1, shared)).transpose(1, 2).reshape(query.shape)


def _walk(sequences: Sequence[Tokens]) -> Iterator[tuple[int, int]]:
    """Each sequence's index in depth-first order, with how many tokens it shares with the one before."""
    previous: Tokens = ()
    for index in sorted(range(len(sequences)), key=sequences.__getitem__):
        yield index, shared_length([previous, sequences[index]])
        previous = sequences[index]


def split(sequences: Sequence[Tokens], budget: int) -> list[list[int]]:
    """Group sequences into trees of at most `budget` nodes. A longer sequence is a tree by itself."""
    walk, trees = list(_walk(sequences)), []
    while walk:
        sizes = list(accumulate((len(sequences[index]) - shared for index, shared in walk), initial=walk[0][1]))
        cut = bisect_right(sizes, max(budget, sizes[1])) - 1
        if cut < len(walk):
            # What the next tree shares with this one is computed twice, so it can pay to leave some room unused.
            cut = min(range(1, cut + 1), key=lambda at: walk[at][1] - sizes[at] / 6)
        trees.append([index for index, _ in walk[:cut]])
        walk = walk[cut:]
    return trees


def block_size(longest: int) -> int:
    """How many nodes attend together, in a tree whose longest sequence has `longest` tokens."""
    return 32 if longest <= 256 else 64 if longest <= 512 else 128


class Tree:
    """A prefix tree of token sequences, with its nodes in depth-first order.

    In that order, an ancestor of any node in a block lies in the block or is an ancestor of its first node. So a block
    attends to one path and to itself, and the cost of attention grows with the depth, not with the whole batch.
    """

    def __init__(self, sequences: Sequence[Tokens], device: torch.device) -> None:
        block = block_size(max(map(len, sequences)))
        capacity = sum(map(len, sequences)) + block
        tokens, depths, ends = np.zeros(capacity, np.int64), np.zeros(capacity, np.int64), np.arange(1, capacity + 1)
        self.paths = [np.empty(0, np.int64)] * len(sequences)
        """Each sequence's nodes."""
        above: list[Any] = []
        path, size = np.empty(0, np.int64), 0
        for index, shared in _walk(sequences):
            new = np.arange(size, size + len(sequences[index]) - shared)
            size += len(new)
            path = self.paths[index] = np.concatenate([path[:shared], new])
            tokens[new], depths[new], ends[path] = sequences[index][shared:], np.arange(shared, len(path)), size
            above += [path[:depth] for depth in depths[new[new % block == 0]]]

        # Nodes past `size` fill the last block, and see only themselves.
        nodes = np.arange(len(above) * block).reshape(-1, block)
        keys = np.full((len(above), max(map(len, above)) + block), -1)
        keys[:, :block] = nodes
        for row, ancestors in zip(keys, above, strict=True):
            row[block : block + len(ancestors)] = ancestors
        key, node = keys[:, None, :], nodes[:, :, None]
        visible = torch.from_numpy((key >= 0) & (key <= node) & (node < ends[key]))
        # On blocks of this size, a CPU runs plain products two to four times faster than the fused kernel.
        self._mask = Mask(visible.to(device), fused=device.type != "cpu")
        self._keys = torch.from_numpy(keys.clip(0)).to(device)
        self.tokens = torch.from_numpy(tokens[None, : nodes.size]).to(device)
        self.positions = torch.from_numpy(depths[None, : nodes.size]).to(device)

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        heads = key.shape[1]
        rows = self._keys[:, None] * heads + torch.arange(heads, device=key.device)[:, None]
        # Indexing would do, but an embedding's backward pass sums a shared node's gradients quickly and repeatably.
        key, value = (F.embedding(rows, states.flatten(0, 1)) for states in (key, value))
        return self._mask.attend(query, key, value, scale)
