"""The selector's network. Importing this module loads torch."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from qrl.api import SideContext, UserError
from qrl.rl import reading, saving
from qrl_plugins.policies.selector.decoding import starting_scores
from qrl_plugins.policies.selector.sheets import Sheet, is_score, suggester_of

FILE = "selector.safetensors"
STARTING_TRUST = -3.0
"""The log of the factor that a suggester's score starts with."""


@dataclass(frozen=True)
class Batch:
    """The candidates of several inputs, end to end."""

    features: Tensor
    trusted: Tensor
    starting_scores: Tensor
    inputs: Tensor
    """The number of the input that each candidate belongs to."""
    sizes: np.ndarray

    @classmethod
    def of(cls, sheets: Sequence[Sheet], columns: tuple[str, ...], weighted: bool) -> Self:
        sizes, trusted = np.array([len(sheet.texts) for sheet in sheets]), np.concatenate([s.trusted for s in sheets])
        return cls(
            features=torch.from_numpy(np.concatenate([sheet.select(columns) for sheet in sheets])),
            trusted=torch.from_numpy(trusted),
            starting_scores=torch.from_numpy(starting_scores(trusted, weighted)).float(),
            inputs=torch.from_numpy(np.repeat(np.arange(len(sheets)), sizes)),
            sizes=sizes,
        )

    def mean(self, values: Tensor, among: Tensor | None = None) -> Tensor:
        """For each candidate, the mean of `values` over the candidates of its input, or over some `among` them."""
        counted = torch.ones_like(values[:, :1]) if among is None else among[:, None].to(values.dtype)
        rows = torch.cat([values * counted, counted], dim=1)
        sums = rows.new_zeros(len(self.sizes), rows.shape[1]).index_add(0, self.inputs, rows)
        return (sums[:, :-1] / sums[:, -1:].clamp(min=1)).index_select(0, self.inputs)


class Network(nn.Module):
    """Scores each candidate from its own features and from a summary of the input's other candidates.

    A score is the log of a sum: the starting rule's value and each suggester's score, each times a factor that the
    network gives. That makes it easy to learn to follow a good suggester, and when not to.

    The last layer starts at zero, so an untrained network follows the starting rule exactly.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, columns: Sequence[str], width: int) -> None:
        super().__init__()
        self.columns, self.width = tuple(columns), width
        self.register_buffer("centre", torch.zeros(len(columns)))
        self.register_buffer("spread", torch.ones(len(columns)))
        self.embed = nn.Sequential(nn.Linear(len(columns) + 1, width), nn.GELU())
        self.mix = nn.Sequential(nn.Linear(3 * width, width), nn.GELU())
        self._suggesters = [column for column, name in enumerate(columns) if is_score(name)]
        self.head = nn.Linear(2 * width, 1 + len(self._suggesters))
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

    def follow(self, suggester: str) -> None:
        """Have a new network count a suggester's scores in full."""
        for output, column in enumerate(self._suggesters, 1):
            if suggester_of(self.columns[column]) == suggester:
                self.head.bias.data[output] = -STARTING_TRUST

    def forward(self, batch: Batch) -> Tensor:
        """How far each candidate's score is from the starting rule's."""
        features = ((batch.features.to(self.centre.dtype) - self.centre) / self.spread).clamp(-6, 6)
        own = self.embed(torch.cat([features, batch.trusted[:, None]], dim=1))
        mixed = self.mix(torch.cat([own, batch.mean(own), batch.mean(own, batch.trusted)], dim=1))
        offered = batch.features[:, self._suggesters].clamp(min=1e-6).log() + STARTING_TRUST
        parts = torch.cat([batch.starting_scores[:, None], offered], dim=1).to(own.dtype)
        moved: Tensor = parts + self.head(torch.cat([own, mixed], dim=1))
        return moved.logsumexp(dim=1) - parts.logsumexp(dim=1)

    def scores(self, batch: Batch) -> Tensor:
        scores: Tensor = self(batch) + batch.starting_scores
        return scores

    def save(self, out: Path, weights: Mapping[str, Tensor] = {}) -> None:
        """Write a model folder, with `weights` in place of the network's own."""
        with saving(out) as scratch:
            scratch.mkdir()
            shape = json.dumps({"columns": self.columns, "width": self.width})
            save_file({**self.state_dict(), **weights}, scratch / FILE, {"shape": shape})

    @classmethod
    def load(cls, folder: str, side: SideContext) -> Self:
        path = Path(folder, FILE)
        with reading(path, "It should be the model of a selector"), safe_open(path, "pt") as saved:
            network = cls(**json.loads(saved.metadata()["shape"]))
            network.load_state_dict({name: saved.get_tensor(name) for name in saved.keys()})  # noqa: SIM118
        if missing := sorted(set(map(suggester_of, network.columns)) - set(side.suggesters)):
            raise UserError(f"sides.{side.name}.suggesters: this selector also needs {', '.join(missing)}")
        return network
