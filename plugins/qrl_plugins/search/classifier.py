"""Estimating the probability that an item is relevant to a query, without the query's own judgments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from qrl.api import Record, derive_seed, normalize

FOLDS = 5
FITTED_QUERIES = 500
HIDDEN = 32
STEPS = 400
BATCH = 2048

Examples = tuple[np.ndarray, np.ndarray, np.ndarray]
"""For each of some items, a line of features, whether it is relevant, and how much it counts."""


@dataclass(frozen=True)
class FoldClassifiers:
    """Every query belongs to a fold, by its wording, and each fold's classifier was fitted without its queries.

    So nothing in a training query's estimates depends on its own judgments. They are fitted with torch, and applied
    with NumPy.
    """

    folds: Sequence[Mapping[str, np.ndarray]] = ()

    @classmethod
    def fit(cls, train: Sequence[Record], examples: Callable[[int, np.ndarray], Examples]) -> Self:
        """`examples` gets the position of a training query, and those of the queries that it must not learn from."""
        folds, sample = np.array(list(map(_fold, train))), fitted_queries(len(train))
        nothing = tuple(part[:0] for part in examples(0, np.zeros(0, int)))
        fitted = []
        for fold in range(FOLDS):
            hidden = np.flatnonzero(folds == fold)
            found = [examples(row, hidden) for row in sample if folds[row] != fold]
            fitted.append(_fit(*map(np.concatenate, zip(nothing, *found, strict=True))))
        return cls(fitted)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls([{name: state[f"fold{fold}/{name}"] for name in state["parameters"]} for fold in range(FOLDS)])

    def state(self) -> dict[str, Any]:
        values = {f"fold{n}/{name}": value for n, fold in enumerate(self.folds) for name, value in fold.items()}
        return values | {"parameters": list(self.folds[0])}

    def probabilities(self, query: Record, features: np.ndarray, in_training: bool) -> np.ndarray:
        """No classifier has seen a query that is not `in_training`, so it gets the mean of them all."""
        folds = [self.folds[_fold(query)]] if in_training else self.folds
        return np.asarray(np.mean([_apply(fitted, features) for fitted in folds], axis=0))


def fitted_queries(count: int) -> range:
    """The positions of the training queries that give examples."""
    return range(0, count, count // FITTED_QUERIES + 1)


def _fold(query: Record) -> int:
    return derive_seed("fold", normalize(query.text)) % FOLDS


def _apply(fitted: Mapping[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    from scipy.special import expit

    inputs = ((features - fitted["centre"]) / fitted["spread"]).astype(np.float32)
    hidden = inputs @ fitted["hidden"] + fitted["hidden_bias"]
    hidden /= 1 + np.exp(-np.maximum(hidden, -80))  # SiLU, in a third of the time that it takes with `expit`.
    return np.asarray(expit(hidden @ fitted["output"] + inputs @ fitted["linear"] + fitted["bias"], dtype=float))


def _fit(features: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """A logistic regression plus one hidden layer. Strong weight decay keeps it close to the regression."""
    import torch

    generator, width = torch.Generator().manual_seed(0), features.shape[1]
    centre, spread = (
        (features.mean(axis=0), features.std(axis=0) + 1e-3) if len(features) else (np.zeros(width), np.ones(width))
    )
    inputs, targets, shares = (
        torch.tensor(a, dtype=torch.float32) for a in ((features - centre) / spread, labels, weights)
    )
    shapes = {"hidden": (width, HIDDEN), "hidden_bias": (HIDDEN,), "output": (HIDDEN,), "linear": (width,), "bias": ()}
    fitted = {name: (0.1 * torch.randn(shape, generator=generator)).requires_grad_() for name, shape in shapes.items()}
    optimizer = torch.optim.AdamW(fitted.values(), weight_decay=0.5)
    for step in range(STEPS if len(features) else 0):
        rows = torch.randint(len(inputs), (BATCH,), generator=generator)
        hidden = torch.nn.functional.silu(inputs[rows] @ fitted["hidden"] + fitted["hidden_bias"])
        logits = hidden @ fitted["output"] + inputs[rows] @ fitted["linear"] + fitted["bias"]
        optimizer.param_groups[0]["lr"] = 0.02 * (1 - step / STEPS)
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            logits, targets[rows], shares[rows] / shares.mean()
        ).backward()
        optimizer.step()
    return {"centre": centre, "spread": spread} | {name: value.detach().numpy() for name, value in fitted.items()}
