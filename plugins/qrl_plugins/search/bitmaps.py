"""Roaring bitmaps: making them from NumPy arrays, and combining them by Boolean operator."""

from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from pyroaring import FrozenBitMap

COMBINE: dict[str, Callable[[Any, Any], Any]] = {
    "AND": FrozenBitMap.__and__,
    "OR": FrozenBitMap.__or__,
    "NOT": FrozenBitMap.__sub__,
}


def as_bitmap(numbers: np.ndarray) -> FrozenBitMap:
    """pyroaring reads a sorted `array` far faster than any other iterable."""
    return FrozenBitMap(array("I", np.sort(numbers).astype(np.uint32, copy=False).tobytes()))
