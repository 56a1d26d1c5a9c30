"""Stützle and Hoos's MAX-MIN ant system, with 3-opt after every ant."""

import math
from collections.abc import Callable

import numpy as np

from plyground.agents.tsp.graph import CityGraph, is_shorter
from plyground.agents.tsp.local_search import LocalSearch, make_local_search
from plyground.agents.tsp.search import (
    Clock,
    TourSearch,
    copy,
    find_places,
    search_fields,
    words,
)
from plyground.agents.tsp.walker import Walker, make_walker
from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import random_below

# With the trails settled, an ant leaves the leader's tour about this often by chance.
_STRAY_STEPS = 8.0
_STEADY_BEFORE_RESTART = 100
# The leader lays trail every so many generations, more often as the trails age.
_RAREST_LEADER_TURN, _GENERATIONS_A_TURN = 5, 10
# The last choices of a city give way to the edges of good tours that its neighbours lack.
_SPARE_CHOICES = 2
_KICKS_AN_ANT, _CITIES_DRAWN_A_KICK, _NEIGHBOURS_KICKED = 4, 16, 8


class Trails(Compiled):
    """Pheromone on each city's few choices alone, from `floor` to 1.

    Attributes:
        closeness: Each choice's inverse distance to the power of beta, scaled to at most 1.
        scales: By city, what a distance of 0 counts as.
    """

    graph: CityGraph
    walker: Walker
    alpha: float
    beta: float
    evaporation: float
    floor: float
    levels: Floats
    closeness: Floats
    scales: Floats

    @kernel
    def reset(self) -> None:
        for city in range(self.graph.cities):
            for rank in range(self.levels.shape[1]):
                self._set_choice(city, rank, self.graph.neighbours[city, rank], 1.0)
        self._publish()

    @kernel
    def reinforce(self, tour: Words) -> None:
        for city in range(self.graph.cities):
            for rank in range(self.levels.shape[1]):
                self.levels[city, rank] *= 1 - self.evaporation
        for stop in range(len(tour)):
            self._deposit(tour[stop - 1], tour[stop])
            if not self.graph.is_directed:
                self._deposit(tour[stop], tour[stop - 1])
        self._publish()

    @kernel
    def _deposit(self, city: int, target: int) -> None:
        levels, choices = self.levels[city], self.walker.choices[city]
        for rank in range(len(choices)):
            if choices[rank] == target:
                levels[rank] += self.evaporation
                return
        weakest = len(choices) - 1
        for rank in range(len(choices) - _SPARE_CHOICES, weakest):
            if levels[rank] < levels[weakest]:
                weakest = rank
        self._set_choice(city, weakest, target, self.evaporation)

    @kernel
    def _set_choice(self, city: int, rank: int, target: int, level: float) -> None:
        self.walker.choices[city, rank], self.levels[city, rank] = target, level
        distance = max(self.graph.between(city, target), self.scales[city])
        self.closeness[city, rank] = (self.scales[city] / distance) ** self.beta

    @kernel
    def _publish(self) -> None:
        for city in range(self.graph.cities):
            for rank in range(self.levels.shape[1]):
                level = self.levels[city, rank] = max(self.levels[city, rank], self.floor)
                pull = level if self.alpha == 1 else level**self.alpha
                self.walker.appeal[city, rank] = pull * self.closeness[city, rank]


class MaxMinAnts(TourSearch):
    """
    Attributes:
        leader: The best tour since the trails were last reset, `age` generations ago.
        winner: The best tour of this generation.
        cuts: The places in the leader at which a kick cuts it, in order.
    """

    ants: int
    trails: Trails
    local_search: LocalSearch
    leader: Words
    leader_places: Words
    leader_length: float = math.inf
    leader_age: int = 0
    age: int = 0
    winner: Words
    cuts: Words

    def advance(self) -> None:
        if self.generation == 0:
            self._offer_nearest_neighbour()
        if self.generation == 0 or self.leader_age >= _STEADY_BEFORE_RESTART:
            self.trails.reset()
            self.leader_length, self.age = math.inf, 0
        length = self.send_ants()
        self.age += 1
        self.leader_age += 1
        if self.age == 1 or is_shorter(length, self.leader_length):
            self.leader_age = 0
        # An equal tour takes the lead too, which lets the colony drift across a plateau.
        if length <= self.leader_length:
            self.leader[:], self.leader_length = self.winner, length
            find_places(self.leader, self.leader_places)
        turn = max(_RAREST_LEADER_TURN - self.age // _GENERATIONS_A_TURN, 1)
        self.trails.reinforce(self.winner if self.age % turn else self.leader)

    def finish(self, watch: Callable[[TourSearch], None]) -> None:
        """Among many equal distances, as on a grid, trails cannot tell which edges lead on."""
        distances = self.graph.neighbour_distances
        is_plateau = (distances[:, 0] == distances[:, 1]).mean() > 0.5
        if is_plateau and self.graph.cities > _NEIGHBOURS_KICKED and not self.clock.is_up():
            self.drift(_KICKS_AN_ANT * self.ants * self.generation)

    def rehearse(self) -> None:
        self.drift(0)

    @kernel
    def drift(self, kicks: int) -> None:
        """Kick the best tour and mend it by 3-opt, over and over, and go on from any as short."""
        search, length = self.local_search, self.best_length
        copy(self.best, self.leader)
        find_places(self.leader, self.leader_places)
        for _ in range(kicks):
            self._kick(self._draw_long_edge())
            search.improve()
            found = self.graph.length(search.tour)
            if not is_shorter(length, found):
                length = found
                copy(search.tour, self.leader)
                copy(search.places, self.leader_places)
                self.offer(search.tour, found)
            if self.clock.is_up():
                return

    @kernel
    def _draw_long_edge(self) -> int:
        """Of a few cities, the one whose edge in the leader most exceeds its shortest."""
        chosen, most = 0, -math.inf
        for _ in range(_CITIES_DRAWN_A_KICK):
            place = random_below(self.stream, len(self.leader))
            city = self.leader[place]
            excess = self.graph.between(self.leader[place - 1], city)
            excess -= self.graph.neighbour_distances[city, 0]
            if excess > most:
                chosen, most = city, excess
        return chosen

    @kernel
    def _kick(self, city: int) -> None:
        """A double bridge, cut before the city and three near it: one 3-opt move cannot undo it."""
        cuts, search = self.cuts, self.local_search
        for count in range(len(cuts)):
            cut, index = self.leader_places[city], count
            while index and cuts[index - 1] > cut:
                cuts[index], index = cuts[index - 1], index - 1
            cuts[index] = cut
            search.wake(city)
            search.wake(self.leader[cut - 1])
            city = self.graph.neighbours[city, random_below(self.stream, _NEIGHBOURS_KICKED)]
        copy(self.leader, search.tour)
        start = cuts[0]
        for path in range(len(cuts) - 1, 0, -1):
            copy(self.leader[cuts[path - 1] : cuts[path]], search.tour[start:])
            start += cuts[path] - cuts[path - 1]

    def _offer_nearest_neighbour(self) -> None:
        """The first ants roam widely, so on many cities this is the best tour for a while."""
        search = self.local_search
        self.trails.walker.walk(search.tour, 0, self.stream)
        self.offer(search.tour, self.graph.length(search.tour))
        search.improve_everywhere()
        self.offer(search.tour, self.graph.length(search.tour))

    @kernel
    def send_ants(self) -> float:
        """Returns the winner's length."""
        tour, least, total = self.local_search.tour, math.inf, 0.0
        for ant in range(self.ants):
            self.trails.walker.walk(tour, random_below(self.stream, len(tour)), self.stream)
            self._wake_new_edges(tour)
            self.local_search.improve()
            length = self.graph.length(tour)
            total += length
            self.mean_length = total / (ant + 1)
            if length < least:
                least = length
                copy(tour, self.winner)
                self.offer(tour, length)
            if self.clock.is_up():
                break
        return least

    @kernel
    def _wake_new_edges(self, tour: Words) -> None:
        """The leader cannot be improved, so a gain must start where the ant left its tour."""
        for stop in range(len(tour)):
            city, target = tour[stop - 1], tour[stop]
            apart = self.leader_places[target] - self.leader_places[city]
            is_followed = apart == 1 or (apart == -1 and not self.graph.is_directed)
            if self.age == 0 or not is_followed:
                self.local_search.wake(city)
                self.local_search.wake(target)


def make_max_min(
    graph: CityGraph,
    clock: Clock,
    seed: int,
    ants: int,
    alpha: float,
    beta: float,
    evaporation: float,
) -> MaxMinAnts:
    shape = graph.neighbours.shape
    trails = Trails(
        graph=graph,
        walker=make_walker(graph, graph.neighbours.copy()),
        alpha=alpha,
        beta=beta,
        evaporation=evaporation,
        floor=min(_STRAY_STEPS / graph.cities, 0.5) / shape[1],
        levels=np.zeros(shape),
        closeness=np.zeros(shape),
        scales=graph.least_distances(),
    )
    return MaxMinAnts(
        **search_fields(graph, clock, seed),
        ants=ants,
        trails=trails,
        local_search=make_local_search(graph, clock),
        leader=words(graph.cities),
        leader_places=words(graph.cities),
        winner=words(graph.cities),
        cuts=words(4),
    )
