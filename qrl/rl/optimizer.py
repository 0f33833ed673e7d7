"""AdamW on fp32 weights, for a model that may compute in bf16."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

from qrl.core.errors import TrainingError
from qrl.rl.lm.network import Network


def _accumulate(weight: Tensor, parameter: Tensor) -> None:
    """Move a micro-batch's gradient into the fp32 sum as soon as it is ready."""
    assert parameter.grad is not None and weight.grad is not None
    weight.grad.add_(parameter.grad)
    parameter.grad = None


class Optimizer:
    def __init__(self, network: Network, learning_rate: float, weight_decay: float = 0, max_norm: float = 1) -> None:
        self._weights = network.weights
        self._parameters = [network.model.get_parameter(name) for name in self._weights]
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
        self._publish()
        return norm

    def state_dict(self) -> dict[str, Any]:
        return {"weights": self._weights, "adam": self._adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, weight in self._weights.items():
            weight.copy_(state["weights"][name])
        self._adam.load_state_dict(state["adam"])
        self._publish()

    @torch.no_grad()
    def _publish(self) -> None:
        for weight, parameter in zip(self._weights.values(), self._parameters, strict=True):
            if parameter.dtype != weight.dtype:
                parameter.copy_(weight)
