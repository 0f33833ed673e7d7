"""A small network that estimates a probability from features. It is fitted with torch, and applied with NumPy."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

HIDDEN = 32
STEPS = 400
BATCH = 2048


def fit_classifier(features: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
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


def classify(fitted: Mapping[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    inputs = (features - fitted["centre"]) / fitted["spread"]
    hidden = inputs @ fitted["hidden"] + fitted["hidden_bias"]
    return np.asarray(expit(hidden * expit(hidden) @ fitted["output"] + inputs @ fitted["linear"] + fitted["bias"]))
