"""Building a tour city by city, as an ant does."""

import math

import numpy as np

from plyground.agents.tsp.graph import CityGraph
from plyground.agents.tsp.search import words
from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import random_fraction


class Walker(Compiled):
    """
    Attributes:
        choices: Shape (cities, any): the cities that may be drawn as the next stop.
        appeal: The weight of each choice. With no weight left, the nearest city is next.
        is_open: 1 until a city is visited. As a factor it saves a branch that is hard to predict.
    """

    graph: CityGraph
    choices: Words
    appeal: Floats
    is_open: Floats
    places: Words

    @kernel
    def walk(self, tour: Words, start: int, stream: Words) -> None:
        """The cities that are still to visit wait in the rest of `tour`."""
        for city in range(len(tour)):
            tour[city] = self.places[city] = city
            self.is_open[city] = 1.0
        city = start
        for stop in range(len(tour)):
            if stop:
                drawn = self._draw(city, stream)
                city = drawn if drawn >= 0 else self._nearest(city, tour[stop:])
            displaced, place = tour[stop], self.places[city]
            tour[place], self.places[displaced] = displaced, place
            tour[stop], self.is_open[city] = city, 0.0

    @kernel(inline=True)
    def _draw(self, city: int, stream: Words) -> int:
        choices, appeal = self.choices[city], self.appeal[city]
        total = 0.0
        for rank in range(len(choices)):
            total += appeal[rank] * self.is_open[choices[rank]]
        left = total * random_fraction(stream)
        for rank in range(len(choices)):
            left -= appeal[rank] * self.is_open[choices[rank]]
            if left < 0:
                return choices[rank]  # type: ignore[no-any-return]
        return -1

    @kernel
    def _nearest(self, city: int, unvisited: Words) -> int:
        for neighbour in self.graph.neighbours[city]:
            if self.is_open[neighbour]:
                return neighbour  # type: ignore[no-any-return]
        self.graph.count_work(len(unvisited))
        nearest, least = -1, math.inf
        for other in unvisited:
            distance = self.graph.between(city, other)
            if distance < least:
                nearest, least = other, distance
                if least <= 0:
                    break
        return nearest


def make_walker(graph: CityGraph, choices: Words) -> Walker:
    """No choice has any appeal yet."""
    return Walker(
        graph=graph,
        choices=choices,
        appeal=np.zeros(choices.shape),
        is_open=np.zeros(graph.cities),
        places=words(graph.cities),
    )
