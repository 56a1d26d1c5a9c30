"""What every tour search has: a clock, a random stream and the best tour so far."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from plyground.agents.tsp.graph import CityGraph, is_shorter
from plyground.envs.arrays import Words
from plyground.envs.compiled.host import check_signals, nanoseconds
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import new_stream, random_below

_NEVER = 1 << 62
_NANOSECONDS_BETWEEN_SIGNALS = 100_000_000


class Clock(Compiled):
    """`deadline` is in the terms of `time.perf_counter_ns`."""

    deadline: int = _NEVER
    next_signal_check: int = 0

    @kernel
    def is_up(self) -> bool:
        """Ctrl-C leaves a kernel here or in `count_work`, so the best tour is always whole."""
        now = nanoseconds()
        if now >= self.next_signal_check:
            self.next_signal_check = now + _NANOSECONDS_BETWEEN_SIGNALS
            check_signals()
        return now >= self.deadline


class TourSearch(Compiled):
    """
    Attributes:
        mean_length: Of the latest generation's tours.
        steady: Generations since the best tour changed.
        is_finished: More generations would change nothing, or a limit is reached.
    """

    graph: CityGraph
    clock: Clock
    stream: Words
    best: Words
    best_length: float = math.inf
    mean_length: float = math.inf
    generation: int = 0
    steady: int = 0
    is_finished: bool = False

    def advance(self) -> None:
        """Make one generation. The first leaves a tour in `best`, however late it is."""
        raise NotImplementedError

    def step(self) -> None:
        """Advance, and count the generation."""
        self.steady += 1
        self.advance()
        self.generation += 1

    def finish(self, watch: Callable[["TourSearch"], None]) -> None:
        """A last try for a shorter tour, after the last generation."""

    def rehearse(self) -> None:
        """Compile whatever `finish` needs on other instances than this one."""

    @kernel
    def offer(self, tour: Words, length: float) -> None:
        if self.best_length == math.inf or is_shorter(length, self.best_length):
            copy(tour, self.best)
            self.best_length = length
            self.steady = 0


MakeSearch = Callable[[CityGraph, Clock, int], TourSearch]


def search_fields(graph: CityGraph, clock: Clock, seed: int) -> dict[str, Any]:
    best = np.arange(graph.cities)
    return {"graph": graph, "clock": clock, "stream": new_stream(seed), "best": best}


def words(*shape: int) -> Words:
    return np.zeros(shape, np.int64)


@kernel
def copy(source: Words, target: Words) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@kernel
def shuffle(items: Words, stream: Words) -> None:
    for last in range(len(items) - 1, 0, -1):
        other = random_below(stream, last + 1)
        items[last], items[other] = items[other], items[last]


@kernel
def find_places(tour: Words, places: Words) -> None:
    for place in range(len(tour)):
        places[tour[place]] = place


@kernel
def reverse(tour: Words, places: Words, first: int, count: int) -> None:
    """Turn round `count` stops from place `first` on. They may run over the tour's end."""
    cities = len(tour)
    low, high = first % cities, (first + count - 1) % cities
    for _ in range(count // 2):
        city, other = tour[low], tour[high]
        tour[low], tour[high] = other, city
        places[other], places[city] = low, high
        low = low + 1 if low + 1 < cities else 0
        high = high - 1 if high else cities - 1
