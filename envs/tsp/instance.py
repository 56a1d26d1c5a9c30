"""A fixed set of cities, and the distances between them."""

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.tsp.distances import (
    EXACT,
    GEOGRAPHICAL,
    GREAT_CIRCLE,
    MATRIX,
    MEAN_EARTH_RADIUS,
    Distances,
)
from plyground.support.errors import PlygroundError, check_integer

MAX_CITIES = 100_000
# A matrix of this size takes 800 MB.
MAX_MATRIX_CITIES = 10_000
# Below this, whole-number distances stay exact and nothing overflows.
MAX_MAGNITUDE = 1e15


class Instance:
    """Cities are numbered from 0. Instances are equal when their numbers are, whatever their names.

    Attributes:
        distances: The true distances, for kernels.
        points: Shape (cities, 2): where to draw each city, y upward. None if nothing says.
        city_names: What a CSV file calls each city, or None.
        digest: A hash of the distances and the points.
    """

    def __init__(
        self,
        table: Floats,
        metric: int,
        name: str = "",
        points: Floats | None = None,
        city_names: Sequence[str] | None = None,
    ) -> None:
        """`table` is a matrix, whose diagonal is ignored, or two or three coordinates a city."""
        self.name, self.city_names = name, city_names
        self.cities = len(table)
        limit = MAX_MATRIX_CITIES if metric == MATRIX else MAX_CITIES
        check_integer("the number of cities", self.cities, 1, limit)
        if metric == MATRIX:
            table = np.array(table, np.float64, order="C")
            np.fill_diagonal(table, 0)
            _check_range("distance", table, 0)
        else:
            _check_range("coordinate", table, -MAX_MAGNITUDE)
            if points is None:
                points = table[:, 1::-1] if metric == GEOGRAPHICAL else table[:, :2]
            table = np.pad(table, ((0, 0), (0, Distances.axes - table.shape[1])))
            table = np.ascontiguousarray(table, np.float64)
        table.flags.writeable = False
        self.distances = Distances(metric=metric, table=table)
        self.points = None if points is None else np.array(points, np.float64, order="C")
        hashed = hashlib.sha256(bytes([metric]))
        hashed.update(table.data)
        hashed.update(b"" if self.points is None else self.points.data)
        self.digest = hashed.hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Instance) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<{self.cities} cities {self.digest[:16]}>"

    @cached_property
    def is_symmetric(self) -> bool:
        table = self.distances.table
        return self.distances.metric != MATRIX or bool(np.array_equal(table, table.T))

    @cached_property
    def distance_bound(self) -> float:
        """No distance is above this."""
        table, metric = self.distances.table, self.distances.metric
        if metric == MATRIX:
            return float(table.max())
        half_the_equator = 20_040.0
        if metric in (GEOGRAPHICAL, GREAT_CIRCLE):
            return half_the_equator
        return float(np.ptp(table, axis=0).sum()) + (metric != EXACT)

    def matrix(self) -> Floats:
        """Shape (from, to): every distance."""
        if self.cities > MAX_MATRIX_CITIES:
            raise PlygroundError(
                f"a matrix holds at most {MAX_MATRIX_CITIES} cities, not {self.cities}"
            )
        matrix = np.empty((self.cities, self.cities))
        self.distances.fill_matrix(matrix)
        return matrix

    def tour_length(self, tour: Sequence[int] | Array) -> float:
        """The length of a tour through every city, back to its first."""
        order = np.asarray(tour)
        is_flat = order.dtype.kind in "iu" and order.ndim == 1
        if not is_flat or not np.array_equal(np.sort(order), np.arange(self.cities)):
            raise PlygroundError(f"a tour must hold each city from 0 to {self.cities - 1} once")
        return tour_length(self.distances, order.astype(np.int64))

    def unit_points(self) -> Floats:
        """The points, moved into the unit square with their shape kept; zeros if there are none."""
        if self.points is None:
            return np.zeros((self.cities, 2))
        moved: Floats = self.points - self.points.min(axis=0)
        return moved / (float(moved.max()) or 1.0)


def instance_from_array(numbers: ArrayLike) -> Instance:
    """Coordinates, shape (cities, 2), or a square matrix. Distances are not rounded.

    A 2 x 2 array is a matrix if its diagonal is zero and the rest is above zero.
    """
    wanted = "an instance is a path, coordinates of shape (cities, 2) or a square matrix"
    try:
        table = np.asarray(numbers)
    except ValueError:
        raise PlygroundError(f"{wanted}, not rows of different lengths") from None
    if table.dtype.kind not in "iuf" or table.ndim != 2 or table.shape[1] not in (2, len(table)):
        raise PlygroundError(f"{wanted}, not {table.dtype} of shape {table.shape}")
    is_matrix = table.shape[1] != 2 or (
        len(table) == 2 and not table.diagonal().any() and table[::-1].diagonal().min() > 0
    )
    return Instance(table.astype(np.float64, copy=False), MATRIX if is_matrix else EXACT)


def instance_on_the_globe(degrees: Floats, name: str, city_names: Sequence[str] | None) -> Instance:
    """From a longitude and a latitude for each city. Distances are kilometres on great circles."""
    table = MEAN_EARTH_RADIUS * on_the_unit_sphere(*degrees.T)
    return Instance(table, GREAT_CIRCLE, name, degrees, city_names)


def on_the_unit_sphere(longitudes: Floats, latitudes: Floats) -> Floats:
    """(cities, 3) from degrees."""
    east, north = np.radians(longitudes), np.radians(latitudes)
    across = np.cos(north)
    return np.column_stack([across * np.cos(east), across * np.sin(east), np.sin(north)])


def part_of(distances: Distances, cities: Words, home: int | None = None) -> Instance:
    """Some of the cities. In a matrix, every edge to the first of them leads to `home` instead."""
    table, metric = distances.table, distances.metric
    if metric != MATRIX:
        return Instance(table[cities], metric)
    targets = cities if home is None else np.append(home, cities[1:])
    return Instance(table[np.ix_(cities, targets)], metric)


def _check_range(kind: str, table: Floats, low: float) -> None:
    allowed = (table >= low) & (table <= MAX_MAGNITUDE)
    if not allowed.all():
        row, column = np.unravel_index(allowed.argmin(), table.shape)
        value = table[row, column]
        wanted = f"from {low:g} to {MAX_MAGNITUDE:g}" if math.isfinite(value) else "finite"
        raise PlygroundError(f"a {kind} must be {wanted}, not {value:g} at [{row}, {column}]")


@kernel
def tour_length(distances: Distances, tour: Words) -> float:
    length = 0.0
    for stop in range(len(tour)):
        length += distances.between(tour[stop - 1], tour[stop])
    return length
