"""Applying a BERT encoder without transformers, whose import takes seconds and whose layers double a query's time."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

_USUAL_TOKENS = 8


class Bert:
    """Gives the last hidden states of `transformers.BertModel`, from its config and weights, for unpadded sequences."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Tensor], device: torch.device) -> None:
        def get(name: str) -> Tensor:
            return weights[name].to(device, torch.float32)

        def linear(*names: str) -> Callable[[Tensor], Tensor]:
            return _linear(*(torch.cat([get(f"{name}.{part}") for name in names]) for part in ("weight", "bias")))

        def norm(name: str) -> Callable[[Tensor], Tensor]:
            weight, bias = get(f"{name}.LayerNorm.weight"), get(f"{name}.LayerNorm.bias")
            return lambda states: F.layer_norm(states, weight.shape, weight, bias, config["layer_norm_eps"])

        self._heads, self._norm = config["num_attention_heads"], norm("embeddings")
        self._words, self._positions, self._types = (
            get(f"embeddings.{name}_embeddings.weight") for name in ("word", "position", "token_type")
        )
        self._layers = [
            (
                linear(*(f"{layer}.attention.self.{name}" for name in ("query", "key", "value"))),
                linear(f"{layer}.attention.output.dense"),
                norm(f"{layer}.attention.output"),
                linear(f"{layer}.intermediate.dense"),
                linear(f"{layer}.output.dense"),
                norm(f"{layer}.output"),
            )
            for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"]))
        ]

    @staticmethod
    def suits(config: Mapping[str, Any]) -> bool:
        return (
            config.get("model_type") == "bert"
            and config.get("hidden_act") == "gelu"
            and config.get("position_embedding_type", "absolute") == "absolute"
            and not config.get("is_decoder")
        )

    def __call__(self, ids: Tensor) -> Tensor:
        texts, length = ids.shape
        states = self._norm(self._words[ids] + self._types[0] + self._positions[:length]).flatten(0, 1)
        for project, merge, first_norm, widen, narrow, second_norm in self._layers:
            queries, keys, values = project(states).view(texts, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            attended = F.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).reshape(states.shape)
            states = first_norm(merge(attended) + states)
            states = second_norm(narrow(F.gelu(widen(states))) + states)
        return states.view(texts, length, -1)


def _linear(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    """A matrix product first copies its weights into blocks, which for a few tokens is a third of its time.

    oneDNN can do that once, by the operators that `torch.compile` uses.
    """
    onednn = torch.ops.mkldnn
    if weight.device.type != "cpu" or not hasattr(onednn, "_reorder_linear_weight"):
        return partial(F.linear, weight=weight, bias=bias)
    blocks, apply = onednn._reorder_linear_weight(weight, _USUAL_TOKENS), onednn._linear_pointwise.default
    return lambda inputs: apply(inputs, blocks, bias, "none", [], "")
