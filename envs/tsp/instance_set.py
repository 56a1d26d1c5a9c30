"""Sets of instances of one size, as they are published to test learned solvers."""

import hashlib
from typing import Any

import numpy as np

from plyground.envs.arrays import Floats, Words
from plyground.envs.tsp.distances import EXACT
from plyground.envs.tsp.instance import MAX_CITIES, MAX_MAGNITUDE, Instance
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.tensors import to_array

MAX_BYTES = 1 << 29


class InstanceSet:
    """
    Attributes:
        points: Shape (instances, cities, 2), exactly as they were given.
        tours: Shape (instances, cities), if the set came with a tour for each instance.
    """

    def __init__(self, points: Any, tours: Words | None = None) -> None:
        self.points, self.tours = check_points(points), tours
        self.points.flags.writeable = False
        self.cities = self.points.shape[1]
        self.digest = hashlib.sha256(self.points.data).hexdigest()

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: int) -> Instance:
        return Instance(self.points[index], EXACT)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InstanceSet) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<{len(self)}x{self.cities} cities {self.digest[:16]}>"


def check_points(given: Any) -> Floats:
    """A copy of an array or a tensor of shape (instances, cities, 2)."""
    points = to_array("instances", given)
    if points.ndim != 3 or points.shape[2] != 2 or not len(points) or points.dtype.kind == "b":
        raise PlygroundError(
            "instances must be coordinates of shape (instances, cities, 2), "
            f"not {points.dtype} of shape {points.shape}"
        )
    check_integer("the number of cities", points.shape[1], 1, MAX_CITIES)
    if 8 * points.size > MAX_BYTES:
        raise PlygroundError(f"a set of instances may take {MAX_BYTES >> 20} MB: split it")
    points = np.array(points, np.float64, order="C")
    allowed = np.abs(points) <= MAX_MAGNITUDE
    if not allowed.all():
        place = np.unravel_index(allowed.argmin(), points.shape)
        raise PlygroundError(
            f"a coordinate must be finite and at most {MAX_MAGNITUDE:g} in size, "
            f"not {points[place]:g} in instance {place[0]}, city {place[1]}"
        )
    return points
