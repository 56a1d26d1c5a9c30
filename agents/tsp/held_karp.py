"""The exact solver for asymmetric instances: Held and Karp's dynamic programme over subsets."""

import math

import numpy as np

from plyground.agents.tsp.graph import CityGraph
from plyground.agents.tsp.search import Clock, TourSearch, search_fields
from plyground.envs.arrays import Floats
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel

# The table then takes 80 MB.
MAX_CITIES = 20


class HeldKarp(TourSearch):
    """Tours start from the last city, so that the others are the bits of a subset.

    Attributes:
        paths: Shape (subset, city): the shortest path through the subset that ends at that city.
    """

    matrix: Floats
    paths: Floats

    def advance(self) -> None:
        self.fill_paths()
        self.mean_length = self.best_length = self.graph.length(self.best)
        self.is_finished = True

    @kernel
    def fill_paths(self) -> None:
        for subset in range(1, len(self.paths)):
            ends = subset
            while ends:
                end, ends = lowest_index(ends), without_lowest(ends)
                self.paths[subset, end] = self._best_way(subset ^ (1 << end), end)[0]
        subset, city = len(self.paths) - 1, len(self.best) - 1
        for stop in range(len(self.best) - 1, -1, -1):
            self.best[stop] = city
            subset &= ~(1 << city)
            city = self._best_way(subset, city)[1]

    @kernel
    def _best_way(self, subset: int, target: int) -> tuple[float, int]:
        """The shortest path through the subset and on to the target, and its stop before that."""
        before = len(self.best) - 1
        least, cities = math.inf if subset else self.matrix[before, target], subset
        while cities:
            city, cities = lowest_index(cities), without_lowest(cities)
            length = self.paths[subset, city] + self.matrix[city, target]
            if length < least:
                least, before = length, city
        return least, before


def make_held_karp(graph: CityGraph, clock: Clock, seed: int) -> HeldKarp:
    others = graph.cities - 1
    return HeldKarp(
        **search_fields(graph, clock, seed),
        matrix=graph.matrix(),
        paths=np.zeros((1 << others, others)),
    )
