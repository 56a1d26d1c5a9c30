"""Dorigo's classic ant system, with the best tour reinforced. It has no local search."""

import numpy as np

from plyground.agents.tsp.graph import CityGraph
from plyground.agents.tsp.search import Clock, TourSearch, search_fields, words
from plyground.agents.tsp.walker import Walker, make_walker
from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_below

MAX_CITIES = 2000
# Keeps pheromone that has evaporated from becoming subnormal, which is slow.
_TRACE = 1e-30


class AntSystem(TourSearch):
    """Every ant lays pheromone in inverse proportion to the length of its tour.

    Attributes:
        pheromone: Shape (from, to), and so is `closeness`: inverse distance to the power of beta.
    """

    ants: int
    alpha: float
    evaporation: float
    pheromone: Floats
    closeness: Floats
    walker: Walker
    tour: Words

    def advance(self) -> None:
        pheromone = self.pheromone
        np.multiply(
            (pheromone / pheromone.max()) ** self.alpha, self.closeness, out=self.walker.appeal
        )
        np.maximum((1 - self.evaporation) * pheromone, _TRACE, out=pheromone)
        self.send_ants()

    @kernel
    def send_ants(self) -> None:
        total = 0.0
        for ant in range(self.ants):
            self.walker.walk(self.tour, random_below(self.stream, len(self.tour)), self.stream)
            length = self.graph.length(self.tour)
            self.offer(self.tour, length)
            # The pinned edge's bonus is no part of a length.
            travelled, least = length + self.graph.bonus, self.best_length + self.graph.bonus
            self._deposit(self.tour, (least / travelled if least > 0 else 1.0) / self.ants)
            total += length
            self.mean_length = total / (ant + 1)
            if self.clock.is_up():
                break
        # The best tour weighs as much as the whole colony.
        self._deposit(self.best, 1.0)

    @kernel
    def _deposit(self, tour: Words, amount: float) -> None:
        for stop in range(len(tour)):
            self.pheromone[tour[stop - 1], tour[stop]] += amount
            if not self.graph.is_directed:
                self.pheromone[tour[stop], tour[stop - 1]] += amount


def make_ant_system(
    graph: CityGraph,
    clock: Clock,
    seed: int,
    ants: int,
    alpha: float,
    beta: float,
    evaporation: float,
) -> AntSystem:
    cities, least = graph.cities, graph.least_distances()[:, None]
    return AntSystem(
        **search_fields(graph, clock, seed),
        ants=ants,
        alpha=alpha,
        evaporation=evaporation,
        pheromone=np.full((cities, cities), 1 / evaporation),
        closeness=(least / np.maximum(graph.matrix(), least)) ** beta,
        walker=make_walker(graph, np.tile(np.arange(cities), (cities, 1))),
        tour=words(cities),
    )
