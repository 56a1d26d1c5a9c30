"""Short names for the array types that cross into kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bytes = NDArray[np.int8]
Floats = NDArray[np.float64]
Words = NDArray[np.int64]
