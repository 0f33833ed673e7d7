"""Converting NumPy arrays to Roaring bitmaps."""

from array import array

import numpy as np
from pyroaring import FrozenBitMap


def as_bitmap(numbers: np.ndarray) -> FrozenBitMap:
    """pyroaring reads a sorted `array` far faster than any other iterable."""
    return FrozenBitMap(array("I", np.sort(numbers).astype(np.uint32, copy=False).tobytes()))
