"""How many tours of the population have each edge, and so the population's entropy."""

import numpy as np

from plyground.agents.tsp.edge_assembly import OUT
from plyground.agents.tsp.edge_assembly.child import Child
from plyground.agents.tsp.edge_assembly.cycles import A
from plyground.agents.tsp.graph import CityGraph
from plyground.agents.tsp.search import words
from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

_TARGET, _TOURS = 0, 1


class EdgeCounts(Compiled):
    """An edge is listed under its origin, which in a symmetric instance is its lower city.

    Attributes:
        edges: Shape (slot, origin, 2): a target, and the tours that have the edge. Few slots are
            ever used, and in this order the others stay out of memory.
        slots: By origin, how many are in use.
        entropies: What an edge adds to the entropy, by the number of tours that have it.
    """

    is_directed: bool
    edges: Array
    slots: Words
    entropies: Floats

    @kernel
    def add_tour(self, tour: Words) -> None:
        for stop in range(len(tour)):
            city, other = tour[stop - 1], tour[stop]
            if other < city and not self.is_directed:
                city, other = other, city
            self._count(city, other, 1)

    @kernel
    def entropy_lost(self, child: Child) -> float:
        """If the child took its parent's place."""
        lost, parent = 0.0, child.cycles.mates[A]
        for port in child.changed[: child.changes]:
            if self._is_only_in(parent, child.mates, port):
                tours = self._tours_with(port >> 1, parent[port] >> 1)
                lost += self.entropies[tours] - self.entropies[tours - 1]
            if self._is_only_in(child.mates, parent, port):
                tours = self._tours_with(port >> 1, child.mates[port] >> 1)
                lost += self.entropies[tours] - self.entropies[tours + 1]
        return lost

    @kernel
    def replace_parent(self, child: Child) -> None:
        parent = child.cycles.mates[A]
        for port in child.changed[: child.changes]:
            if self._is_only_in(parent, child.mates, port):
                self._count(port >> 1, parent[port] >> 1, -1)
            if self._is_only_in(child.mates, parent, port):
                self._count(port >> 1, child.mates[port] >> 1, 1)

    @kernel(inline=True)
    def _is_only_in(self, mates: Words, others: Words, port: int) -> bool:
        """Whether the port is the origin of an edge that the other tour lacks."""
        target: int = mates[port] >> 1
        if target == others[port] >> 1:
            return False
        if self.is_directed:
            return port & 1 == OUT
        return port >> 1 < target and target != int(others[port ^ 1] >> 1)

    @kernel(inline=True)
    def _slot(self, origin: int, target: int) -> int:
        """The edge's slot, or else the first free one, whose count is 0."""
        slot = 0
        while slot < self.slots[origin] and self.edges[slot, origin, _TARGET] != target:
            slot += 1
        return slot

    @kernel(inline=True)
    def _tours_with(self, origin: int, target: int) -> int:
        return int(self.edges[self._slot(origin, target), origin, _TOURS])

    @kernel
    def _count(self, origin: int, target: int, change: int) -> None:
        edge = self.edges[self._slot(origin, target), origin]
        self.slots[origin] += edge[_TOURS] == 0
        edge[_TARGET] = target
        edge[_TOURS] += change
        if edge[_TOURS] == 0:
            self.slots[origin] -= 1
            last = self.edges[self.slots[origin], origin]
            edge[_TARGET], edge[_TOURS] = last[_TARGET], last[_TOURS]
            last[_TOURS] = 0


def make_edge_counts(graph: CityGraph, population: int) -> EdgeCounts:
    shares = np.arange(1, population + 1) / population
    # A replacement may count both of a city's new edges before it takes the old ones off.
    most_slots = min(2 * population + 3, graph.cities)
    return EdgeCounts(
        is_directed=graph.is_directed,
        edges=np.zeros((most_slots, graph.cities, 2), np.int32),
        slots=words(graph.cities),
        entropies=np.append(0.0, -shares * np.log(shares)),
    )
