"""Sampling completions: on the prefix tree where the model allows it, and through stock `generate` where not."""

from collections import deque
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessorList

from qrl.rl.lm.chat import Tokens
from qrl.rl.lm.prefix_tree import Mask, Tree, split
from qrl.rl.lm.prefixes import shared_length
from qrl.rl.lm.token_sampling import Picker

SHARERS = 8
"""How many samples may share a row of the cache."""


class _Cache:
    """A key-value cache in which several samples share a row. Each attends only to its own tokens' columns."""

    def __init__(self, rows: int, columns: int, device: torch.device) -> None:
        self._height, self._columns, self._device = rows, columns, device
        self._layers: dict[int, Tensor] = {}
        self._tree: Tree | None = None

    def prefill(self, tree: Tree, first: int, nodes: np.ndarray) -> None:
        """Prepare for a forward pass over `tree`. Each row of `nodes` fills a row of the cache, from `first` on."""
        self._tree, self._nodes, self._used = tree, self._tensor(nodes), nodes.shape[1]
        self._rows = slice(first, first + len(nodes))

    def advance(self, rows: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """Prepare for a forward pass over one new token for each entry of `rows`, which is sorted.

        `visible` marks the columns that each token may attend to. Returns it with each token's own column added.
        """
        slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
        self._width = int(slots.max()) + 1
        visible = np.concatenate([visible, slots[:, None] == np.arange(self._width)], axis=1)
        padded = np.ones((self._height, self._width, visible.shape[1]), bool)
        padded[rows, slots] = visible
        self._tree, self._used, self._mask = None, visible.shape[1], Mask(self._tensor(padded), fused=True)
        self._places = None if len(rows) == self._height * self._width else self._tensor(rows * self._width + slots)
        return visible

    def drop_finished(self, rows: np.ndarray) -> np.ndarray:
        """Once a quarter of the rows have finished, keep only `rows`. Returns their new numbers."""
        kept, renumbered = np.unique(rows, return_inverse=True)
        if len(kept) > 0.75 * self._height:
            return rows
        self._height, index = len(kept), self._tensor(kept)
        for layer, states in self._layers.items():
            states[:, : len(kept), :, : self._used] = states[:, index, :, : self._used]
            self._layers[layer] = states[:, : len(kept)]
        return renumbered

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        if layer not in self._layers:
            self._layers[layer] = key.new_empty(2, self._height, key.shape[1], self._columns, key.shape[2])
        states, new = self._layers[layer][..., : self._used, :], torch.stack([key, value], dim=1)
        if self._tree:
            states[:, self._rows] = new[self._nodes].permute(2, 0, 3, 1, 4)
            return self._tree.attend(layer, query, key, value, scale)
        states[..., -self._width :, :] = self._spread(new).unflatten(0, (-1, self._width)).permute(2, 0, 3, 1, 4)
        output = self._mask.attend(self._spread(query), states[0], states[1], scale)
        return output if self._places is None else output.index_select(0, self._places)

    def _spread(self, states: Tensor) -> Tensor:
        """Pad the tokens to the same number for every row."""
        if self._places is None:
            return states
        return states.new_zeros(self._height * self._width, *states.shape[1:]).index_copy_(0, self._places, states)

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self._device)


def _prefill(
    model: Any, prompts: Sequence[Tokens], picker: Picker, budget: int
) -> tuple[_Cache, list[int], Tensor, np.ndarray, np.ndarray]:
    """Run the prompts through the model, and fill a cache with their keys and values.

    Returns the cache, the order in which the prompts ran, and in that order their last logits, their rows of the cache
    and the columns that they may attend to.
    """
    # Prompts that are mostly the same instructions share a row, so that those are stored and read once for all.
    alike = 2 * shared_length(list(prompts)) >= fmean(map(len, prompts))
    size = max(1, SHARERS // picker.samples) if alike else 1
    parts = split(prompts, budget)
    trees = deque(Tree([prompts[index] for index in part], model.device) for part in parts)
    bundles = [[tree.paths[at : at + size] for at in range(0, len(tree.paths), size)] for tree in trees]
    used = max(len(np.unique(np.concatenate(bundle))) for of_tree in bundles for bundle in of_tree)
    cache = _Cache(sum(map(len, bundles)), used + size * picker.samples * picker.length, model.device)
    logits, rows, visible, first = [], [], [], 0
    for of_tree in bundles:
        tree, nodes = trees.popleft(), np.zeros((len(of_tree), used), np.int64)
        for row, bundle in enumerate(of_tree):
            union = np.unique(np.concatenate(bundle))
            nodes[row, : len(union)] = union
            rows += [first + row] * len(bundle)
            visible += [np.pad(np.isin(union, path), (0, used - len(union))) for path in bundle]
        cache.prefill(tree, first, nodes)
        last = torch.tensor([path[-1] for path in tree.paths], device=model.device)
        logits.append(forward(model, tree.tokens, tree.positions, cache, last))
        first += len(of_tree)
    return cache, [index for part in parts for index in part], torch.cat(logits), np.array(rows), np.array(visible)


def decode_shared(model: Any, prompts: Sequence[Tokens], picker: Picker, budget: int) -> None:
    """Decode on the prefix tree. Samples whose tokens agree so far are computed once, and finished ones not at all."""
    device = model.device
    cache, order, logits, rows, visible = _prefill(model, prompts, picker, budget)
    positions = visible.sum(axis=1)  # For each node, as are `logits`, `rows` and `visible`.
    nodes = np.argsort(order)[picker.live // picker.samples]  # For each live sample.
    while True:
        before = picker.live
        tokens = picker.pick(logits, torch.from_numpy(nodes).to(device))
        if not len(picker.live):
            return
        vocabulary, going = logits.shape[-1], np.isin(before, picker.live)
        children, nodes = np.unique(nodes[going] * vocabulary + tokens[going], return_inverse=True)
        parents, tokens = np.divmod(children, vocabulary)
        rows, positions = cache.drop_finished(rows[parents]), positions[parents]
        visible = cache.advance(rows, visible[parents])
        inputs, places = (torch.from_numpy(array[None]).to(device) for array in (tokens, positions))
        logits = forward(model, inputs, places, cache, 0)
        positions = positions + 1


def forward(model: Any, tokens: Tensor, positions: Tensor, layout: object, keep: Tensor | int) -> Tensor:
    """Run the model with `layout` as its attention. Returns the logits of the nodes in `keep`, or of all if it is 0."""
    output = model(input_ids=tokens, position_ids=positions, use_cache=False, logits_to_keep=keep, layout=layout)
    logits: Tensor = output.logits.squeeze(0)
    return logits


def decode_plain(model: Any, prompts: Sequence[Tokens], picker: Picker) -> None:
    """Decode through `generate`, which suits any architecture, and force it to follow the picker's choices."""
    device, longest = model.device, max(map(len, prompts))
    rows = [prompt for prompt in prompts for _ in range(picker.samples)]
    tokens = torch.tensor([(picker.stops[0],) * (longest - len(row)) + row for row in rows], device=device)
    mask = torch.tensor([[0] * (longest - len(row)) + [1] * len(row) for row in rows], device=device)

    def force(_: Tensor, logits: Tensor) -> Tensor:
        forced = torch.zeros_like(logits)
        if len(live := torch.from_numpy(picker.live).to(device)):
            forced[live, torch.from_numpy(picker.pick(logits, live)).to(device)] = 1
        return forced

    model.generation_config = GenerationConfig(
        do_sample=False, max_new_tokens=picker.length, eos_token_id=list(picker.stops), pad_token_id=picker.stops[0]
    )
    model.generate(input_ids=tokens, attention_mask=mask, logits_processor=LogitsProcessorList([force]))
