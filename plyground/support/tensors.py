"""Code that takes arrays and tensors alike, and never imports torch for a user who has none."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plyground.support.errors import PlygroundError


def library_of(value: object) -> Any:
    """The module `torch` for a tensor, and otherwise `numpy`."""
    torch = sys.modules.get("torch")
    return torch if torch is not None and isinstance(value, torch.Tensor) else np


def to_array(name: str, value: Any) -> NDArray[Any]:
    """An array of numbers from an array, nested lists, or a tensor on any device."""
    try:
        array = np.asarray(value if library_of(value) is np else value.detach().cpu())
    except (TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise PlygroundError(f"{name} must be an array of numbers: {cause}") from None
    if array.dtype.kind not in "biuf":
        given = array.dtype if array.ndim else repr(value)
        raise PlygroundError(f"{name} must hold numbers, not {given}")
    return array
