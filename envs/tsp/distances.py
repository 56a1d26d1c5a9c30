"""Distances between cities, inside kernels. Only an explicit matrix takes quadratic memory."""

import math
from typing import ClassVar

from plyground.envs.arrays import Floats
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

# All but the first two are TSPLIB's, and give whole numbers.
MATRIX, EXACT, ROUNDED, CEILING, MANHATTAN, MAXIMUM, PSEUDO_EUCLIDEAN, GEOGRAPHICAL = range(8)
# Kilometres over the earth, not rounded. The table holds each place in space, from the centre.
GREAT_CIRCLE = 8
MEAN_EARTH_RADIUS = 6371.0

# TSPLIB's own constants. Its optimal lengths depend on them.
_PI, _EARTH_RADIUS = 3.141592, 6378.388


@kernel(inline=True)
def _round_half_up(length: float) -> float:
    return float(math.floor(length + 0.5))


@kernel(inline=True)
def radians(degrees_and_minutes: float) -> float:
    """Reads 12.30 as 12 degrees and 30 minutes."""
    degrees = math.trunc(degrees_and_minutes)
    return _PI * (degrees + 5.0 * (degrees_and_minutes - degrees) / 3.0) / 180.0


class Distances(Compiled):
    """
    Attributes:
        table: For `MATRIX`, shape (from, to). For any other metric, shape (cities, 3): x, y and z.
    """

    axes: ClassVar[int] = 3

    metric: int
    table: Floats

    @property
    def is_spherical(self) -> bool:
        return self.metric in (GEOGRAPHICAL, GREAT_CIRCLE)

    @kernel(inline=True)
    def between(self, origin: int, target: int, may_be_spherical: bool = True) -> float:
        table, metric = self.table, self.metric
        if metric == MATRIX:
            return table[origin, target]  # type: ignore[no-any-return]
        if may_be_spherical and metric == GEOGRAPHICAL:
            return self.over_the_earth(origin, target)
        x = abs(table[origin, 0] - table[target, 0])
        y = abs(table[origin, 1] - table[target, 1])
        z = abs(table[origin, 2] - table[target, 2])
        squared = x * x + y * y + z * z
        if metric == ROUNDED:
            return _round_half_up(math.sqrt(squared))
        if metric == EXACT:
            return math.sqrt(squared)
        if may_be_spherical and metric == GREAT_CIRCLE:
            diameter = 2 * MEAN_EARTH_RADIUS
            return diameter * math.asin(min(math.sqrt(squared) / diameter, 1.0))
        if metric == MANHATTAN:
            return _round_half_up(x + y + z)
        if metric == MAXIMUM:
            return _round_half_up(max(x, y, z))
        return float(math.ceil(math.sqrt(squared if metric == CEILING else squared / 10.0)))

    @kernel
    def over_the_earth(self, origin: int, target: int) -> float:
        """Whole kilometres, where x is the latitude and y the longitude."""
        if origin == target:
            return 0.0
        latitude, other_latitude = radians(self.table[origin, 0]), radians(self.table[target, 0])
        across = math.cos(radians(self.table[origin, 1]) - radians(self.table[target, 1]))
        cosine = (1.0 + across) * math.cos(latitude - other_latitude)
        cosine -= (1.0 - across) * math.cos(latitude + other_latitude)
        return float(math.floor(_EARTH_RADIUS * math.acos(min(max(cosine / 2, -1.0), 1.0)) + 1.0))

    @kernel
    def fill_matrix(self, matrix: Floats) -> None:
        for origin in range(len(self.table)):
            for target in range(len(self.table)):
                matrix[origin, target] = self.between(origin, target)
