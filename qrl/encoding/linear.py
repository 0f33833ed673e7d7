"""Multiplying a few rows by a large matrix that does not change. Importing this module loads torch."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

ROW_MULTIPLE = 3
"""FBGEMM adds up the last one or two rows in another order. In a multiple of this, no row depends on its batch."""


def linear(weight: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
    """`F.linear` in fp32, with the weights rounded to fp16.

    For one query, most of the time goes on reading the weights from memory. So on x86 they are kept as fp16, in the
    order in which FBGEMM reads them. Elsewhere they are only rounded, so that all devices agree.
    """
    if weight.device.type != "cpu" or torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return partial(F.linear, weight=weight.half().float(), bias=bias)
    packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)
    apply = torch.ops.quantized.linear_dynamic_fp16.default
    return lambda inputs: apply(inputs, packed)
