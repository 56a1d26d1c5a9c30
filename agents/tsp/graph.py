"""An instance as the planners' kernels see it: distances, and each city's nearest neighbours."""

import math

import numpy as np

from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.tsp.distances import GEOGRAPHICAL, MATRIX, PSEUDO_EUCLIDEAN, Distances
from plyground.envs.tsp.instance import Instance

_NEIGHBOURS = 16
# Up to these sizes a matrix is faster than the formula. A planar one has to fit in the cache.
_TABULATED_PLANAR, _TABULATED_GEOGRAPHICAL = 250, 3000
_ROUNDING = 1e-13
_KILOMETRES_A_DEGREE = 111.0


@kernel(inline=True)
def is_shorter(length: float, other: float) -> bool:
    """By more than rounding can explain, or a search could circle between equal tours."""
    return length < other - _ROUNDING * abs(other)


class CityGraph(Compiled):
    """
    Attributes:
        is_directed: The way back may have another length, so no move may reverse a path.
        bonus: If above 0, the edge between cities 0 and 1 has minus this length. That pins it in
            every good tour, where it stands for a path that is already travelled.
        neighbours: Shape (cities, up to 16): the nearest cities to go to, nearest first.
        neighbour_distances: The distance to each of those.
    """

    distances: Distances
    cities: int
    is_directed: bool
    bonus: float
    neighbours: Words
    neighbour_distances: Floats

    @kernel(inline=True)
    def between(self, origin: int, target: int) -> float:
        if origin + target == 1 and self.bonus > 0:
            return -self.bonus
        return self.distances.between(origin, target)

    @kernel
    def length(self, tour: Words) -> float:
        length = 0.0
        for stop in range(len(tour)):
            length += self.between(tour[stop - 1], tour[stop])
        return length

    @kernel
    def fill_matrix(self, matrix: Floats) -> None:
        for origin in range(self.cities):
            for target in range(self.cities):
                matrix[origin, target] = self.between(origin, target)

    def matrix(self) -> Floats:
        matrix = np.empty((self.cities, self.cities))
        self.fill_matrix(matrix)
        return matrix

    def least_distances(self) -> Floats:
        """By city, what a distance of 0 or less counts as: half of its least other one."""
        positive = np.where(self.neighbour_distances > 0, self.neighbour_distances, math.inf)
        halves = positive.min(axis=1) / 2
        return np.asarray(np.where(np.isfinite(halves), halves, halves.min(initial=1.0)))

    @kernel
    def find_neighbours(self, order: Words, offsets: Floats) -> None:
        """Scan outward along a line, until the offset alone rules out the cities that remain."""
        for place in range(self.cities):
            city = order[place]
            if city < 2 <= self.cities:
                self._offer(city, 1 - city)
            for apart in range(1, self.cities):
                is_in_reach = False
                for other_place in (place - apart, place + apart):
                    if 0 <= other_place < self.cities:
                        other = order[other_place]
                        if abs(offsets[other] - offsets[city]) < self.neighbour_distances[city, -1]:
                            is_in_reach = True
                            if city + other != 1:
                                self._offer(city, other)
                if not is_in_reach:
                    break

    @kernel
    def _offer(self, city: int, other: int) -> None:
        cities, distances = self.neighbours[city], self.neighbour_distances[city]
        distance, rank = self.between(city, other), len(cities) - 1
        if distance < distances[rank]:
            while rank and distances[rank - 1] > distance:
                cities[rank], distances[rank] = cities[rank - 1], distances[rank - 1]
                rank -= 1
            cities[rank], distances[rank] = other, distance


def make_graph(instance: Instance, *, pinned: bool = False) -> CityGraph:
    """`pinned`, for a symmetric instance, makes every good tour join cities 0 and 1."""
    distances, cities = instance.distances, instance.cities
    is_geographical = distances.metric == GEOGRAPHICAL
    if cities <= (_TABULATED_GEOGRAPHICAL if is_geographical else _TABULATED_PLANAR):
        distances = Distances(metric=MATRIX, table=instance.matrix())
    shape = cities, min(_NEIGHBOURS, cities - 1)
    graph = CityGraph(
        distances=distances,
        cities=cities,
        is_directed=not instance.is_symmetric,
        bonus=(4 * instance.distance_bound or 1.0) if pinned else 0.0,
        neighbours=np.zeros(shape, np.int64),
        neighbour_distances=np.full(shape, math.inf),
    )
    offsets = _offsets(instance.distances)
    graph.find_neighbours(np.argsort(offsets, kind="stable"), offsets)
    return graph


def _offsets(distances: Distances) -> Floats:
    """Places on a line, no farther apart than their cities are."""
    table = distances.table
    if distances.metric == MATRIX:
        return np.zeros(len(table))
    if distances.metric == GEOGRAPHICAL:
        minutes, degrees = np.modf(table[:, 0])
        return np.asarray(_KILOMETRES_A_DEGREE * (degrees + minutes / 0.6))
    widest = table[:, np.ptp(table, axis=0).argmax()]
    return widest / (math.sqrt(10) if distances.metric == PSEUDO_EUCLIDEAN else 1.0)
