"""A reader for NumPy's `.npy` files of coordinates or distances."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from plyground.envs.tsp.instance import Instance, instance_from_array
from plyground.envs.tsp.instance_set import InstanceSet
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path


def cities_from_array(numbers: ArrayLike) -> Instance | InstanceSet:
    """An array or a tensor of three axes is a set."""
    is_set = getattr(numbers, "ndim", None) == 3
    return InstanceSet(numbers) if is_set else instance_from_array(numbers)


def read_array(location: Path) -> Instance | InstanceSet:
    """The file is mapped, which never unpickles, and does not trust the size in its header."""
    path = user_path(location)
    try:
        numbers = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "") or "it is not a whole .npy file of numbers"
        raise PlygroundError(f"{path}: cannot be read: {cause}") from None
    if numbers.offset + numbers.nbytes < path.stat().st_size:
        raise PlygroundError(f"{path} goes on after its first array: stack them, and save once")
    try:
        return cities_from_array(numbers)
    except PlygroundError as error:
        raise PlygroundError(f"{path}: {error}") from None
