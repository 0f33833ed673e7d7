"""Confidence intervals and paired significance tests over queries."""

from typing import Any

import numpy as np

from qrl.evaluation.metrics import Values


def interval(values: Values) -> list[float]:
    """The mean's 95% percentile bootstrap interval over queries. It is seeded, so it repeats."""
    rng = np.random.default_rng(0)
    means = [values[rng.integers(len(values), size=(100, len(values)))].mean(axis=1) for _ in range(20)]
    low, high = np.quantile(means, [0.025, 0.975])
    return [float(low), float(high)]


def compare(values: Values, baseline: Values) -> dict[str, Any]:
    """The paired difference, with the two-sided p-value of a seeded randomisation test."""
    gains, rng = values - baseline, np.random.default_rng(0)
    chance = np.concatenate([rng.choice([-1.0, 1.0], (100, len(gains))) @ gains for _ in range(100)])
    return {
        "mean": float(gains.mean()),
        "interval": interval(gains),
        "p": float(((abs(chance) >= abs(gains.sum()) - 1e-9).sum() + 1) / (len(chance) + 1)),
        "wins": int((gains > 1e-9).sum()),
        "losses": int((gains < -1e-9).sum()),
    }
