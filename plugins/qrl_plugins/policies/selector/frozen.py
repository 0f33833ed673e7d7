"""The selector's network with fixed weights. It needs no torch, whose import would take most of a command's time."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import safe_open
from scipy.special import ndtr

from qrl.api import SideContext, UserError
from qrl.rl import reading
from qrl_plugins.policies.selector.layers import Arithmetic, Batch, shifts
from qrl_plugins.policies.selector.sheets import Sheet, suggester_of

FILE = "selector.safetensors"


def _group_totals(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    is_first = np.diff(groups, prepend=-1) > 0
    return np.asarray(np.add.reduceat(rows, np.flatnonzero(is_first))[is_first.cumsum() - 1])


NUMPY = Arithmetic(
    array=np.asarray,
    # In fp32, the other inputs of a batch could change how a weight is rounded.
    floats=lambda values: values.astype(np.float64),
    hstack=np.hstack,
    linear=lambda inputs, weight, bias: inputs @ weight.T + bias,
    gelu=lambda values: values * ndtr(values),
    logsumexp=lambda rows: np.logaddexp.reduce(rows, axis=1),
    group_totals=_group_totals,
)


@dataclass(frozen=True)
class FrozenNetwork:
    """`weights` has the state of a `Network` that reads the features named in `columns`."""

    columns: tuple[str, ...]
    width: int
    weights: Mapping[str, np.ndarray]

    @classmethod
    def load(cls, folder: str, side: SideContext) -> Self:
        path = Path(folder, FILE)
        with reading(path, "It should be the model of a selector"), safe_open(path, "numpy") as saved:
            shape = json.loads(saved.metadata()["shape"])
            weights = {name: saved.get_tensor(name) for name in saved.keys()}  # noqa: SIM118
            model = cls(tuple(shape["columns"]), shape["width"], weights)
            # This fails if a weight is missing or has another shape.
            model.scores([Sheet([""], (), np.zeros((1, 0)), np.ones(1, bool), np.ones(1, bool))], weighted=True)
        if missing := sorted(set(map(suggester_of, model.columns)) - set(side.suggesters)):
            raise UserError(f"sides.{side.name}.suggesters: this selector also needs {', '.join(missing)}")
        return model

    def scores(self, sheets: Sequence[Sheet], weighted: bool) -> list[np.ndarray]:
        """For each sheet, the score of each candidate."""
        batch = Batch.of(sheets, self.columns, weighted, NUMPY)
        return np.split(shifts(self.weights, batch) + batch.starting_scores, batch.sizes.cumsum()[:-1])
