"""AdamW on fp32 weights, for a model that may compute in bf16."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from qrl.core.errors import TrainingError


def _accumulate(weight: Tensor, parameter: Tensor) -> None:
    """Move a micro-batch's gradient into the fp32 sum as soon as it is ready."""
    assert parameter.grad is not None and weight.grad is not None
    weight.grad.add_(parameter.grad)
    parameter.grad = None


def _shapes(weights: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {name: weight.shape for name, weight in weights.items()}


class Optimizer:
    """AdamW with gradient clipping, for any named parameters.

    Parameters in fp32 are updated in place. For those with less precision, pass their fp32 originals as `weights`:
    gradients are summed and applied there, and the result is copied to the parameters after each step.
    """

    def __init__(
        self,
        parameters: Mapping[str, nn.Parameter],
        learning_rate: float,
        weight_decay: float = 0,
        max_norm: float = 1,
        *,
        weights: Mapping[str, Tensor] | None = None,
    ) -> None:
        self._weights = dict(weights or {name: parameter.data.float() for name, parameter in parameters.items()})
        self._parameters = [parameters[name] for name in self._weights]
        self._learning_rate, self._max_norm = learning_rate, max_norm
        self._adam = torch.optim.AdamW(self._weights.values(), learning_rate, weight_decay=weight_decay, fused=True)
        for weight, parameter in zip(self._weights.values(), self._parameters, strict=True):
            weight.grad = torch.zeros_like(weight)
            parameter.register_post_accumulate_grad_hook(partial(_accumulate, weight))
            # The moments are made now, so that a model too large for them fails before any work is done.
            moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
            self._adam.state[weight] = {"step": weight.new_zeros(()), **moments}

    def step(self, rate: float = 1.0) -> float:
        """Apply the gradient at `rate` times the learning rate. Returns its norm before clipping."""
        norm = float(torch.nn.utils.clip_grad_norm_(self._weights.values(), self._max_norm))
        if not math.isfinite(norm):
            raise TrainingError("the gradient is not a number (NaN), so it was not applied; lower the learning rate")
        self._adam.param_groups[0]["lr"] = rate * self._learning_rate
        self._adam.step()
        self._adam.zero_grad(set_to_none=False)
        self._copy_to_parameters()
        return norm

    def state_dict(self) -> dict[str, Any]:
        return {"weights": self._weights, "adam": self._adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if _shapes(state["weights"]) != _shapes(self._weights):
            raise ValueError("its weights belong to another model")
        # Adam's own `load_state_dict` would make new moments on the device while the old ones are still there.
        for index, (name, saved) in enumerate(state["weights"].items()):
            self._weights[name].copy_(saved)
            for key, tensor in self._adam.state[self._weights[name]].items():
                tensor.copy_(state["adam"]["state"][index][key])
        self._copy_to_parameters()

    @torch.no_grad()
    def _copy_to_parameters(self) -> None:
        for weight, parameter in zip(self._weights.values(), self._parameters, strict=True):
            if parameter.dtype != weight.dtype:
                parameter.copy_(weight)
