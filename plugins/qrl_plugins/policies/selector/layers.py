"""What the selector's network computes. It is written once, to train with torch and to rewrite with NumPy alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from qrl_plugins.policies.selector.decoding import starting_scores
from qrl_plugins.policies.selector.sheets import Sheet, is_score

STARTING_TRUST = -3.0
"""The log of the factor that a suggester's score starts with."""

Array = Any
"""A NumPy array or a torch tensor."""


class Arithmetic(NamedTuple):
    """The operations that NumPy and torch spell differently."""

    array: Callable[[np.ndarray], Array]
    floats: Callable[[np.ndarray], Array]
    hstack: Callable[[list[Array]], Array]
    linear: Callable[[Array, Array, Array], Array]
    gelu: Callable[[Array], Array]
    logsumexp: Callable[[Array], Array]
    """Of each row."""
    group_totals: Callable[[Array, Array], Array]
    """Given rows and each one's group, in ascending order, returns for each row the sum of its group's rows."""


@dataclass(frozen=True)
class Batch:
    """The candidates of several inputs, end to end."""

    ops: Arithmetic
    features: Array
    trusted: Array
    starting_scores: Array
    offered: Array
    """The log of each suggester's score, times its starting factor."""
    inputs: Array
    """The number of the input that each candidate belongs to."""
    sizes: np.ndarray

    @classmethod
    def of(cls, sheets: Sequence[Sheet], columns: tuple[str, ...], weighted: bool, ops: Arithmetic) -> Self:
        sizes, trusted = np.array([len(sheet.texts) for sheet in sheets]), np.concatenate([s.trusted for s in sheets])
        features = np.concatenate([sheet.select(columns) for sheet in sheets])
        scores = features[:, np.array(list(map(is_score, columns)), bool)].astype(float)
        return cls(
            ops=ops,
            features=ops.floats(features),
            trusted=ops.floats(trusted[:, None]),
            starting_scores=ops.floats(starting_scores(trusted, weighted)),
            offered=ops.floats(np.log(scores.clip(1e-6)) + STARTING_TRUST),
            inputs=ops.array(np.repeat(np.arange(len(sheets)), sizes)),
            sizes=sizes,
        )

    def mean(self, values: Array, among: Array | None = None) -> Array:
        """For each candidate, the mean of `values` over the candidates of its input, or over some `among` them."""
        counted = self.ops.floats(np.ones((len(values), 1))) if among is None else among
        totals = self.ops.group_totals(self.ops.hstack([values * counted, counted]), self.inputs)
        return totals[:, :-1] / totals[:, -1:].clip(min=1)


def shifts(weights: Mapping[str, Array], batch: Batch) -> Array:
    """How far each candidate's score is from the starting rule's, by its features and a summary of its rivals'.

    A score is the log of a sum: the starting rule's value and each suggester's score, each times a factor that the
    network gives. That makes it easy to learn to follow a good suggester, and when not to.
    """
    ops = batch.ops

    def layer(name: str, *inputs: Array) -> Array:
        return ops.linear(ops.hstack(list(inputs)), weights[f"{name}.weight"], weights[f"{name}.bias"])

    features = ((batch.features - weights["centre"]) / weights["spread"]).clip(-6, 6)
    own = ops.gelu(layer("embed", features, batch.trusted))
    mixed = ops.gelu(layer("mix", own, batch.mean(own), batch.mean(own, batch.trusted)))
    parts = ops.hstack([batch.starting_scores[:, None], batch.offered])
    return ops.logsumexp(parts + layer("head", own, mixed)) - ops.logsumexp(parts)
