"""A tour search as an agent. It keeps its plan, so that an episode takes one search."""

import copy
import functools
import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.tsp.graph import make_graph
from plyground.agents.tsp.position import TourPosition, read_position
from plyground.agents.tsp.search import Clock, MakeSearch, TourSearch
from plyground.envs.arrays import Array, Words
from plyground.envs.tsp.distances import EXACT, MATRIX
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.instance import Instance, part_of
from plyground.support.threads import share_out

Watch = Callable[[TourSearch], None]


class Limits(NamedTuple):
    """Whichever is reached first ends a search. `patience` counts steady generations."""

    generations: float = math.inf
    seconds: float = math.inf
    patience: float = math.inf


class _Plan(NamedTuple):
    """`position` is the one in which `route` is next."""

    position: TourPosition
    seed: int
    route: Words

    def rest(self, position: TourPosition) -> Words | None:
        """What is left of the route, if it leads through this position."""
        steps = np.count_nonzero(position.visited) - np.count_nonzero(self.position.visited)
        is_on_route = steps >= 0 and position.is_same(self.position.after(self.route[:steps]))
        return self.route[steps:] if is_on_route else None


class Planner(Agent):
    """With fewer cities than `fewest_to_search`, which is at most 4, it takes the shorter way."""

    game: TravellingSalesman

    def __init__(
        self,
        game: TravellingSalesman,
        make_search: MakeSearch,
        limits: Limits,
        fewest_to_search: int = 4,
    ) -> None:
        super().__init__(game)
        self.make_search, self.limits = make_search, limits
        self._fewest_to_search = fewest_to_search
        self._plans: dict[int, _Plan] = {}
        self._rows: Iterator[int] | None = None

    def solve(self, instance: Instance, watch: Watch | None = None, pinned: bool = False) -> Words:
        """A tour from city 0. `watch` sees the search before it starts and after each generation.

        With `pinned`, for a symmetric instance, city 1 comes second.
        """
        if instance.cities < self._fewest_to_search:
            forward = np.arange(instance.cities)
            ways = [forward] if instance.is_symmetric else [forward, -forward % instance.cities]
            return min(ways, key=instance.tour_length)
        clock = Clock()
        if self.limits.seconds < math.inf:
            clock.deadline = time.perf_counter_ns() + int(1e9 * self.limits.seconds)
        search = self.make_search(make_graph(instance, pinned=pinned), clock, self.seed)
        self._run(search, watch or (lambda _: None))
        tour = from_city_zero(search.best)
        if pinned:
            # This turns the tour round if city 1 is last, and adds the edge if a search missed it.
            end = int(np.argmax(tour == 1))
            tour[1 : end + 1] = tour[end:0:-1]
        return tour

    def act(self, observation: Array, action_mask: Array) -> int:
        row = 0 if self._rows is None else next(self._rows)
        position = read_position(self.game, self.name, observation, action_mask)
        # Without a clock, earlier calls may change no move. So the only plan that is kept is the
        # one from the tour's first city, which a new agent can make from any later position too.
        origin = position if self.limits.seconds < math.inf else position.at_start()
        plan = self._plans.get(row)
        if plan is None or plan.seed != self.seed or plan.rest(origin) is None:
            plan = self._plans[row] = _Plan(origin, self.seed, self._plan_route(origin))
        route = plan.rest(position)
        if route is None:
            route = self._plan_route(position)
        return int(route[(np.asarray(action_mask)[route] != 0).argmax()])

    def act_batch(
        self, observations: Array, action_masks: Array, seeds: Sequence[int] | Array | None = None
    ) -> Words:
        """Each row keeps a plan of its own."""
        self._rows = itertools.count()
        try:
            return super().act_batch(observations, action_masks, seeds)
        finally:
            self._rows = None

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._plans.clear()

    def prepare(self) -> None:
        numbers = np.random.default_rng(0).random((8, 8))
        is_symmetric = self.game.instance is None or self.game.instance.is_symmetric
        instance = Instance(numbers[:, :2], EXACT) if is_symmetric else Instance(numbers, MATRIX)
        search = self.make_search(make_graph(instance), Clock(), 0)
        for _ in range(2):
            search.step()
        search.rehearse()
        search.clock.is_up()
        instance.tour_length(search.best)

    def _run(self, search: TourSearch, watch: Watch) -> None:
        watch(search)
        while not search.is_finished:
            search.step()
            watch(search)
            search.is_finished |= (
                search.generation >= self.limits.generations
                or search.steady >= self.limits.patience
                or search.clock.is_up()
            )
        search.finish(watch)

    def _plan_route(self, position: TourPosition) -> Words:
        """The cities that are left, in the order to visit them."""
        whole, left = position.instance(self.game), np.flatnonzero(~position.visited)
        start, current = position.start, position.current
        if len(left) == whole.cities:
            return self.solve(whole)
        if start != current and whole.is_symmetric:
            cities = np.append([start, current], left)
            return np.asarray(cities[self.solve(part_of(whole.distances, cities), pinned=True)[2:]])
        cities = np.append(current, left)
        return np.asarray(cities[self.solve(part_of(whole.distances, cities, start))[1:]])


def solve_each(
    planner: Planner, instance_of: Callable[[int], Instance], seeds: Sequence[int], workers: int
) -> Iterator[Words]:
    """A tour for each seed, in order, whatever the number of threads."""
    tours: dict[int, Words] = {}

    def solve(numbers: Iterator[int], *_: int) -> None:
        own = copy.copy(planner)
        for number in numbers:
            own.seed = seeds[number]
            tours[number] = own.solve(instance_of(number))

    first, size = 0, workers
    while first < len(seeds):
        chunk, started = range(first, min(first + size, len(seeds))), time.perf_counter()
        share_out(functools.partial(solve, iter(chunk)), workers, workers)
        yield from map(tours.pop, chunk)
        # Threads wait for each other after a chunk, and Ctrl-C loses one.
        first, size = chunk.stop, size * (2 if time.perf_counter() - started < 0.25 else 1)


def from_city_zero(tour: Words) -> Words:
    return np.roll(tour, -int(tour.argmin()))
