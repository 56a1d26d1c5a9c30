"""The policy as a tour search: a greedy tour, and then rounds that rebuild its parts."""

import math

import numpy as np

from plyground.agents.tsp.attention.network import Network, Weights, make_network
from plyground.agents.tsp.graph import CityGraph, is_shorter
from plyground.agents.tsp.search import Clock, TourSearch, search_fields, words
from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_below
from plyground.envs.tsp.distances import GEOGRAPHICAL, MATRIX, Distances
from plyground.envs.tsp.instance import on_the_unit_sphere
from plyground.support.errors import PlygroundError

_FEWEST_STEPS, _USUAL_STEPS = 8, 100


class Rebuilding(TourSearch):
    """`route` is the tour as a path: back to its first city, or between a pinned edge's ends."""

    network: Network
    points: Floats
    route: Words
    part: Words

    def advance(self) -> None:
        cities, is_pinned, route = self.graph.cities, self.graph.bonus > 0, self.route
        if not self.generation:
            first = 1 if is_pinned else central_city(self.points)
            last = 0 if is_pinned else first
            route[:] = first, *np.delete(np.arange(cities), [first, last]), last
            self.network.build(self.points, route)
        else:
            if not is_pinned:
                route[:-1] = np.roll(route[:-1], random_below(self.stream, cities))
                route[-1] = route[0]
            # Only long parts mend a stray city. In a large tour, rounds of every scale take turns.
            scale = max(cities / _USUAL_STEPS, 1) ** (random_below(self.stream, 100) / 100)
            self._rebuild_parts(round(_USUAL_STEPS * scale))
        self.mean_length = self.graph.length(route[:cities])
        self.offer(route[:cities], self.mean_length)

    @kernel
    def _rebuild_parts(self, most_steps: int) -> None:
        route, first = self.route, 0
        while first < len(route) - 1 and not self.clock.is_up():
            steps = _FEWEST_STEPS + random_below(self.stream, most_steps - _FEWEST_STEPS)
            old = route[first : first + steps + 1]
            first += steps
            if random_below(self.stream, 2):
                self._rebuild(old[::-1])
            else:
                self._rebuild(old[::1])

    @kernel
    def _rebuild(self, old: Words) -> None:
        new, before, after = self.part[: len(old)], 0.0, 0.0
        for place in range(len(old)):
            new[place] = old[place]
        self.network.build(self.points, new)
        for place in range(1, len(old)):
            before += self.graph.between(old[place - 1], old[place])
            after += self.graph.between(new[place - 1], new[place])
        if is_shorter(after, before):
            for place in range(len(old)):
                old[place] = new[place]


def make_rebuilding(weights: Weights, graph: CityGraph, clock: Clock, seed: int) -> Rebuilding:
    return Rebuilding(
        **search_fields(graph, clock, seed),
        network=make_network(weights, graph.cities),
        points=plane_points(graph.given),
        route=words(graph.cities + (graph.bonus == 0)),
        part=words(graph.cities + 1),
    )


@kernel
def central_city(points: Floats) -> int:
    """Where a tour starts. From the middle, the last cities are seldom far from home."""
    x = y = 0.0
    for city in range(len(points)):
        x, y = x + points[city, 0] / len(points), y + points[city, 1] / len(points)
    best, least = 0, math.inf
    for city in range(len(points)):
        gap = math.hypot(points[city, 0] - x, points[city, 1] - y)
        if gap < least:
            best, least = city, gap
    return best


def plane_points(distances: Distances) -> Floats:
    """(cities, 2) what the policy looks at. The earth is projected so that angles stay true."""
    table = distances.table
    if distances.metric == MATRIX:
        raise PlygroundError(
            "attention looks at the cities' coordinates, and this instance is a matrix of "
            "distances: use ga or aco"
        )
    if not distances.is_spherical:
        if np.ptp(table[:, 2]):
            raise PlygroundError(
                "attention looks at a plane, and these cities are in space: use ga"
            )
        return np.array(table[:, :2])
    if distances.metric == GEOGRAPHICAL:
        minutes, degrees = np.modf(table[:, :2])
        latitudes, longitudes = (degrees + minutes / 0.6).T
        table = on_the_unit_sphere(longitudes, latitudes)
    places = table / np.linalg.norm(table, axis=1, keepdims=True)
    # The first of these axes runs through the middle of the cities.
    pole = places.mean(axis=0)
    axes = np.linalg.svd(pole[None])[2]
    heights = places @ axes[0] * (-1 if pole @ axes[0] < 0 else 1)
    return np.ascontiguousarray(places @ axes[1:].T / np.maximum(1 + heights, 1e-6)[:, None])
