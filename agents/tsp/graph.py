"""An instance as the planners' kernels see it: distances, and each city's nearest neighbours."""

import math

import numpy as np

from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.host import check_signals
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.tsp.distances import (
    EXACT,
    GEOGRAPHICAL,
    GREAT_CIRCLE,
    MATRIX,
    PSEUDO_EUCLIDEAN,
    Distances,
)
from plyground.envs.tsp.instance import Instance

_NEIGHBOURS = 16
# Up to these sizes a matrix is faster than the formula. A planar one has to fit in the cache.
_TABULATED_PLANAR, _TABULATED_GEOGRAPHICAL = 250, 3000
_ROUNDING = 1e-13
_KILOMETRES_A_DEGREE = 111.0
_DISTANCES_BETWEEN_SIGNALS = 1 << 21
_MANY_CITIES, _SAMPLED_CITIES = 2000, 32
# A direction that no row of a grid lies across. It sums to 1, so it shortens every distance.
_SLANT = np.array([0.5321, 0.3473, 0.1206])


@kernel(inline=True)
def is_shorter(length: float, other: float) -> bool:
    """By more than rounding can explain, or a search could circle between equal tours."""
    return length < other - _ROUNDING * abs(other)


class CityGraph(Compiled):
    """
    Attributes:
        given: The instance's own distances, of which `distances` may be a table.
        is_directed: The way back may have another length, so no move may reverse a path.
        bonus: If above 0, the edge between cities 0 and 1 has minus this length. That pins it in
            every good tour, where it stands for a path that is already travelled.
        neighbours: Shape (cities, up to 16): the nearest cities to go to, nearest first.
        neighbour_distances: The distance to each of those.
    """

    distances: Distances
    given: Distances
    cities: int
    is_directed: bool
    bonus: float
    neighbours: Words
    neighbour_distances: Floats
    work: int = 0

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

    @kernel(inline=True)
    def count_work(self, distances: int) -> None:
        """A loop that may measure very many distances reports them here, to hear of Ctrl-C."""
        self.work += distances
        if self.work >= _DISTANCES_BETWEEN_SIGNALS:
            self.work = 0
            check_signals()

    @kernel
    def find_neighbours(
        self, order: Words, offsets: Floats, slack: float, ranks: Words, stride: int
    ) -> int:
        """Scan outward along a line, until the offset alone rules out the cities that remain.

        It does so for one city in every `stride`, and returns the steps that it took.
        """
        steps = 0
        for place in range(0, self.cities, stride):
            city, apart, is_in_reach = order[place], 0, True
            distances = self.neighbour_distances[city]
            distances[:] = math.inf
            if city < 2 <= self.cities:
                self._offer(city, 1 - city, ranks)
            while is_in_reach:
                apart, is_in_reach = apart + 1, False
                for other_place in (place - apart, place + apart):
                    if 0 <= other_place < self.cities:
                        other = order[other_place]
                        if abs(offsets[other] - offsets[city]) < distances[-1] + slack:
                            is_in_reach = True
                            if city + other != 1:
                                self._offer(city, other, ranks)
            steps += apart
            self.count_work(2 * apart)
        return steps

    @kernel
    def _offer(self, city: int, other: int, ranks: Words) -> None:
        cities, distances = self.neighbours[city], self.neighbour_distances[city]
        distance, place = self.between(city, other), len(cities)
        while place and (
            distance < distances[place - 1]
            or (
                distance == distances[place - 1]
                and _tie_order(city, other, ranks) < _tie_order(city, cities[place - 1], ranks)
            )
        ):
            place -= 1
            if place + 1 < len(cities):
                cities[place + 1], distances[place + 1] = cities[place], distances[place]
        if place < len(cities):
            cities[place], distances[place] = other, distance


@kernel(inline=True)
def _tie_order(city: int, other: int, ranks: Words) -> int:
    """The order in which a scan by `ranks` meets the cities, so that any scan gives one list."""
    apart: int = ranks[other] - ranks[city]
    return -1 if city + other == 1 else 2 * abs(apart) + int(apart > 0)


def make_graph(instance: Instance, *, pinned: bool = False) -> CityGraph:
    """`pinned`, for a symmetric instance, makes every good tour join cities 0 and 1."""
    distances, cities = instance.distances, instance.cities
    is_geographical = distances.metric == GEOGRAPHICAL
    if cities <= (_TABULATED_GEOGRAPHICAL if is_geographical else _TABULATED_PLANAR):
        distances = Distances(metric=MATRIX, table=instance.matrix())
    shape = cities, min(_NEIGHBOURS, cities - 1)
    graph = CityGraph(
        distances=distances,
        given=instance.distances,
        cities=cities,
        is_directed=not instance.is_symmetric,
        bonus=(4 * instance.distance_bound or 1.0) if pinned else 0.0,
        neighbours=np.zeros(shape, np.int64),
        neighbour_distances=np.full(shape, math.inf),
    )
    _find_neighbours(graph, instance.distances)
    return graph


def _find_neighbours(graph: CityGraph, distances: Distances) -> None:
    """Along the widest axis, unless that is quadratic, as it is when most cities lie across it."""
    offsets = _offsets(distances)
    order = np.argsort(offsets, kind="stable")
    scan = order, offsets, 0.0, np.argsort(order)
    if graph.cities >= _MANY_CITIES and distances.metric not in (MATRIX, GEOGRAPHICAL):
        slanted = distances.table @ _SLANT / _stretch(distances)
        # This scan must also meet the cities that tie with the last neighbour, after rounding.
        slack = _ROUNDING * np.abs(distances.table).max()
        slack += distances.metric not in (EXACT, GREAT_CIRCLE)
        other = np.argsort(slanted, kind="stable"), slanted, slack, scan[-1]
        stride = graph.cities // _SAMPLED_CITIES
        if 2 * graph.find_neighbours(*other, stride) < graph.find_neighbours(*scan, stride):
            scan = other
    graph.find_neighbours(*scan, 1)


def _offsets(distances: Distances) -> Floats:
    """Places on a line, no farther apart than their cities are."""
    table = distances.table
    if distances.metric == MATRIX:
        return np.zeros(len(table))
    if distances.metric == GEOGRAPHICAL:
        minutes, degrees = np.modf(table[:, 0])
        return np.asarray(_KILOMETRES_A_DEGREE * (degrees + minutes / 0.6))
    widest = table[:, np.ptp(table, axis=0).argmax()]
    return widest / _stretch(distances)


def _stretch(distances: Distances) -> float:
    return math.sqrt(10) if distances.metric == PSEUDO_EUCLIDEAN else 1.0
