"""The arrays that cross into kernels."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Bytes = NDArray[np.int8]
Floats = NDArray[np.float64]
Words = NDArray[np.int64]

_CACHE_LINE = 64


def aligned_array(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """`np.zeros` that starts on a cache line, so that a row touches no more lines than it fills."""
    size = np.dtype(dtype).itemsize * math.prod(shape)
    spare = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -spare.ctypes.data % _CACHE_LINE
    return spare[start : start + size].view(dtype).reshape(shape)
