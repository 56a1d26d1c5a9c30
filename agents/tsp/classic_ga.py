"""The classic genetic algorithm: tournaments, a crossover and a mutation, and no local search."""

import numpy as np

from plyground.agents.tsp import operators
from plyground.agents.tsp.graph import CityGraph, is_shorter
from plyground.agents.tsp.operators import CROSSOVERS, MUTATIONS
from plyground.agents.tsp.search import (
    Clock,
    TourSearch,
    copy,
    find_places,
    search_fields,
    shuffle,
    words,
)
from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_below, random_fraction

_CYCLE, _PARTIALLY_MAPPED, _INVER_OVER = range(len(CROSSOVERS))
_SWAP, _INVERSION, _SCRAMBLE, _INSERT = range(len(MUTATIONS))


class ClassicGenetics(TourSearch):
    """A generation has as many children as there are tours. A child replaces a longer first parent.

    Attributes:
        crossovers: The numbers of those to draw from, and likewise `mutations`.
    """

    crossovers: Words
    mutations: Words
    mutation_rate: float
    tours: Words
    lengths: Floats
    child: Words
    places: Words
    scratch: Words

    def advance(self) -> None:
        if self.generation == 0:
            self.populate()
        else:
            self.breed()
        self.mean_length = float(self.lengths.mean())

    @kernel
    def populate(self) -> None:
        for member in range(len(self.tours)):
            tour = self.tours[member]
            shuffle(tour, self.stream)
            self.lengths[member] = self.graph.length(tour)
            self.offer(tour, self.lengths[member])
            self.graph.count_work(len(tour))

    @kernel
    def breed(self) -> None:
        child = self.child
        for _ in range(len(self.tours)):
            if self.clock.is_up():
                return
            parent = self._tournament()
            copy(self.tours[parent], child)
            self._cross(self.tours[self._tournament()])
            if random_fraction(self.stream) < self.mutation_rate:
                self._mutate()
            length = self.graph.length(child)
            if length < self.lengths[parent] and self._is_new(length):
                copy(child, self.tours[parent])
                self.lengths[parent] = length
                self.offer(child, length)

    @kernel
    def _tournament(self) -> int:
        one, other = self._draw(len(self.tours)), self._draw(len(self.tours))
        return one if self.lengths[one] <= self.lengths[other] else other

    @kernel
    def _cross(self, other: Words) -> None:
        child, places = self.child, self.places
        find_places(child, places)
        kind = self.crossovers[self._draw(len(self.crossovers))]
        one, two = self._two_places()
        if kind == _CYCLE:
            operators.cycle_crossover(child, places, other, one, self.scratch)
        elif kind == _PARTIALLY_MAPPED:
            operators.partially_mapped_crossover(child, places, other, min(one, two), max(one, two))
        else:
            operators.inver_over_crossover(child, places, other, one)

    @kernel
    def _mutate(self) -> None:
        kind = self.mutations[self._draw(len(self.mutations))]
        one, two = self._two_places()
        if kind == _SWAP:
            operators.swap_mutation(self.child, one, two)
        elif kind == _INVERSION:
            operators.inversion_mutation(self.child, min(one, two), max(one, two))
        elif kind == _SCRAMBLE:
            operators.scramble_mutation(self.child, min(one, two), max(one, two), self.stream)
        else:
            operators.insert_mutation(self.child, one, two)

    @kernel
    def _is_new(self, length: float) -> bool:
        """Copies of one tour would soon fill the population."""
        equals = 0
        for other in self.lengths:
            equals += not (is_shorter(length, other) or is_shorter(other, length))
        return equals == 0

    @kernel
    def _two_places(self) -> tuple[int, int]:
        one, two = self._draw(len(self.child)), self._draw(len(self.child) - 1)
        return one, two + (two >= one)

    @kernel(inline=True)
    def _draw(self, limit: int) -> int:
        return random_below(self.stream, limit)


def make_classic_genetics(
    graph: CityGraph,
    clock: Clock,
    seed: int,
    population: int,
    crossover: str | None,
    mutation: str | None,
    mutation_rate: float,
) -> ClassicGenetics:
    """With no name for an operator, each child draws its own."""
    return ClassicGenetics(
        **search_fields(graph, clock, seed),
        crossovers=np.flatnonzero([crossover in (None, name) for name in CROSSOVERS]),
        mutations=np.flatnonzero([mutation in (None, name) for name in MUTATIONS]),
        mutation_rate=mutation_rate,
        tours=np.tile(np.arange(graph.cities), (population, 1)),
        lengths=np.zeros(population),
        child=words(graph.cities),
        places=words(graph.cities),
        scratch=words(graph.cities),
    )
