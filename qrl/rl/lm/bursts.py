"""Decoding on a GPU, in bursts of passes that all have one shape.

Launching a pass's kernels from Python takes several times as long as running them. So a burst keeps all its state on
the device, records one pass as a CUDA graph, and replays it. The host looks at the tokens only now and then.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qrl.rl.lm.chat import Tokens
from qrl.rl.lm.decoding import Cache, forward, prefill
from qrl.rl.lm.prefix_tree import Mask
from qrl.rl.lm.token_sampling import Picker

SHORTEST, LONGEST = 32, 128
"""The passes in a burst. Each burst must be recorded, but a long one attends to more columns that are still empty."""
LOOK_EVERY = 8
"""The passes between two looks at which samples have finished."""


class Recorder:
    """Records functions as CUDA graphs. They all share one pool of memory, so only the latest may be replayed."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._latest: torch.cuda.CUDAGraph | None = None

    def record(self, function: Callable[[], None]) -> Callable[[], None]:
        """Returns a function with the same effect on the same tensors. Without CUDA, that is `function` itself."""
        if self._device.type != "cuda":
            return function
        free, total = torch.cuda.mem_get_info(self._device)
        if free < total / 5:
            torch.cuda.empty_cache()  # While torch is recording, it cannot free its cache to make room.
        graph = torch.cuda.CUDAGraph()
        # `torch.cuda.graph` would always empty the cache, and the next update would have to allocate it all again.
        with torch.cuda.stream(_recording_stream(self._device)):
            graph.capture_begin(self._latest.pool() if self._latest else None, capture_error_mode="thread_local")
            try:
                function()
            finally:
                graph.capture_end()
        self._latest = graph
        return graph.replay


@cache
def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    """cuBLAS keeps a workspace for each stream that it has seen, so all recordings use the same one."""
    return torch.cuda.Stream(device)


class _Burst:
    """Some passes over a grid of slots, which has a row for each row of the cache and a slot for each of its samples.

    A sample that finishes keeps its slot until the burst ends, and what it draws there is ignored.
    """

    def __init__(
        self,
        model: Any,
        picker: Picker,
        cache: Cache,
        samples: np.ndarray,
        rows: np.ndarray,
        visible: np.ndarray,
        passes: int,
    ) -> None:
        """`samples` are the picker's live rows, with their sorted `rows` of the cache and their `visible` columns."""
        self._model, self._picker, device = model, picker, model.device
        slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
        width, used = int(slots.max()) + 1, visible.shape[1]
        self._layers = cache.reserve(passes * width)
        height, _, columns, _ = self._layers[0].shape[1:]
        self.places = rows * width + slots
        """Each sample's place in the flattened grid."""
        self.visible = np.concatenate([visible, np.tile(slots[:, None] == np.arange(width), passes)], axis=1)
        """The columns that each sample may attend to once the burst has ended."""

        def spread(values: np.ndarray) -> Tensor:
            grid = np.zeros((height * width, *values.shape[1:]), values.dtype)
            grid[self.places] = values
            return torch.from_numpy(grid).to(device)

        self._visible = spread(np.pad(visible, ((0, 0), (0, columns - used)))).unflatten(0, (height, width))
        self._tokens, self._positions = spread(picker.latest(samples))[None], spread(visible.sum(axis=1))[None]
        self._draws = spread(picker.draws(samples, passes))
        self._slots = torch.arange(height * width, device=device)
        self._columns = torch.arange(used, used + width, device=device)
        self._pass = torch.zeros(1, dtype=torch.int64, device=device)
        self.picked = torch.zeros(passes, 2, height * width, device=device)
        """For each pass and slot, the two values of `Picker.choose`."""

    def advance(self) -> None:
        """Do the next pass. This reads nothing back from the device, and every tensor that it keeps stays in place."""
        self._visible.scatter_(2, self._columns[None, :, None].expand(len(self._visible), -1, -1), True)
        self._mask = Mask(self._visible, fused=True)
        logits = forward(self._model, self._tokens, self._positions, self, 0)
        chosen = self._picker.choose(logits, self._slots, self._draws.index_select(1, self._pass)[:, 0])
        self.picked.index_copy_(0, self._pass, chosen[None])
        self._tokens.copy_(chosen[0])
        self._positions += 1
        self._columns += len(self._columns)
        self._pass += 1

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        states, new = self._layers[layer], torch.stack([key, value])
        states.index_copy_(3, self._columns, new.unflatten(1, (-1, len(self._columns))).transpose(2, 3))
        return self._mask.attend(query, states[0], states[1], scale)


def decode_in_bursts(model: Any, prompts: Sequence[Tokens], picker: Picker, budget: int, recorder: Recorder) -> None:
    """Decode on the prefix tree of the prompts. Finished samples leave the batch between bursts."""
    cache, order, logits, rows, visible = prefill(model, prompts, picker, budget)
    nodes = np.argsort(order)[picker.live // picker.samples]
    picker.pick(logits, torch.from_numpy(nodes).to(model.device))
    del logits
    samples = np.argsort(nodes, kind="stable")
    rows, visible = rows[nodes[samples]], visible[nodes[samples]]
    places = np.zeros(len(samples), np.int64)
    while len(picker.live):
        going = np.isin(samples, picker.live)
        samples, rows = samples[going], cache.drop_finished(rows[going])
        passes = min(picker.length - picker.step, max(SHORTEST, min(picker.step, LONGEST)))
        burst = _Burst(model, picker, cache, samples, rows, visible[going], passes)
        places[samples], visible = burst.places, burst.visible
        advance = recorder.record(burst.advance)
        for first in range(0, passes, LOOK_EVERY):
            for _ in range(first, min(first + LOOK_EVERY, passes)):
                advance()
            for chosen in burst.picked[first : first + LOOK_EVERY].cpu().numpy():
                picker.record(chosen[:, places[picker.live]])
                if not len(picker.live):
                    return
