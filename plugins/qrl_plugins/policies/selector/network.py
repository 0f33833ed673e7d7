"""The selector's network while it learns. Importing this module loads torch."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from qrl.rl import saving
from qrl_plugins.policies.selector.frozen import FILE, FrozenNetwork
from qrl_plugins.policies.selector.layers import STARTING_TRUST, Arithmetic, Batch, shifts
from qrl_plugins.policies.selector.sheets import Sheet, is_score, suggester_of


def _group_totals(rows: Tensor, groups: Tensor) -> Tensor:
    totals = rows.new_zeros(int(groups[-1]) + 1 if len(groups) else 0, rows.shape[1])
    return totals.index_add(0, groups, rows).index_select(0, groups)


TORCH = Arithmetic(
    array=torch.from_numpy,
    floats=lambda values: torch.from_numpy(values).float(),
    hstack=torch.hstack,
    linear=nn.functional.linear,
    gelu=nn.functional.gelu,
    logsumexp=lambda rows: rows.logsumexp(dim=1),
    group_totals=_group_totals,
)


class Network(nn.Module):
    """The weights of `shifts`. The last layer starts at zero, so an untrained network follows the starting rule."""

    centre: Tensor
    spread: Tensor

    def __init__(self, columns: Sequence[str], width: int) -> None:
        super().__init__()
        self.columns, self.width, self._score_columns = tuple(columns), width, list(filter(is_score, columns))
        self.register_buffer("centre", torch.zeros(len(columns)))
        self.register_buffer("spread", torch.ones(len(columns)))
        self.embed, self.mix = nn.Linear(len(columns) + 1, width), nn.Linear(3 * width, width)
        self.head = nn.Linear(2 * width, 1 + len(self._score_columns))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    @classmethod
    def standardising(cls, sheets: Sequence[Sheet], width: int) -> Self:
        """A new network for the features that these sheets have, which it scales to their mean and deviation."""
        network = cls(sorted({name for sheet in sheets for name in sheet.columns}), width)
        features = np.concatenate([sheet.select(network.columns) for sheet in sheets]).astype(np.float64)
        if len(features):
            network.centre.copy_(torch.from_numpy(features.mean(axis=0)))
            network.spread.copy_(torch.from_numpy(features.std(axis=0).clip(0.05)))
        return network

    @classmethod
    def of(cls, model: FrozenNetwork) -> Self:
        network = cls(model.columns, model.width)
        network.load_state_dict({name: torch.tensor(values) for name, values in model.weights.items()})
        return network

    def frozen(self) -> FrozenNetwork:
        """A copy with the present weights."""
        weights = {name: values.numpy().copy() for name, values in self.state_dict().items()}
        return FrozenNetwork(self.columns, self.width, weights)

    def follow(self, suggester: str) -> None:
        """Have a new network count a suggester's scores in full."""
        for output, column in enumerate(self._score_columns, 1):
            if suggester_of(column) == suggester:
                self.head.bias.data[output] = -STARTING_TRUST

    def forward(self, batch: Batch) -> Tensor:
        moved: Tensor = shifts(self.state_dict(keep_vars=True), batch)
        return moved

    def scores(self, batch: Batch) -> Tensor:
        scores: Tensor = self(batch) + batch.starting_scores
        return scores

    def save(self, out: Path, weights: Mapping[str, Tensor] = {}) -> None:
        """Write a model folder, with `weights` in place of the network's own."""
        with saving(out) as scratch:
            scratch.mkdir()
            shape = json.dumps({"columns": self.columns, "width": self.width})
            save_file({**self.state_dict(), **weights}, scratch / FILE, {"shape": shape})
