"""AB-cycles: the edges in which two parents differ, split into cycles that alternate between them.

Dropping a cycle's edges of parent A and adding its edges of B leaves two edges at every city.
"""

import numpy as np

from plyground.agents.tsp.edge_assembly import IN, OUT
from plyground.agents.tsp.graph import CityGraph
from plyground.agents.tsp.search import words
from plyground.envs.arrays import Bytes, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import random_below

A, B = 0, 1


class Cycles(Compiled):
    """
    Attributes:
        mates: Shape (parent, port).
        ports: Cycle c is `ports[starts[c]:starts[c + 1]]`, all of them A's. An edge of A joins the
            first to the second, an edge of B the second's city to the third's, and so on round.
        is_open: Shape (parent, port): the other parent lacks this edge, and no cycle has it yet.
        path: The walk that is being traced, laid out like a cycle.
        depths: Shape (parent, city): where the path leaves the city by that parent's edge, or -1.
    """

    is_directed: bool
    mates: Words
    ports: Words
    starts: Words
    count: int = 0
    is_open: Bytes
    origins: Words
    path: Words
    depths: Words

    @kernel
    def set_parent(self, parent: int, tour: Words) -> None:
        mates, leaving = self.mates[parent], 2 * tour[-1] + OUT
        for city in tour:
            mates[leaving], mates[2 * city + IN] = 2 * city + IN, leaving
            leaving = 2 * city + OUT

    @kernel
    def trace(self, enough: int, stream: Words) -> None:
        """Find random cycles until there are `enough`, or no edge is left."""
        self.count = 0
        origins = self._compare_parents()
        while origins and self.count < enough:
            drawn = random_below(stream, origins)
            self._trace_from(self.origins[drawn], stream)
            origins -= 1
            self.origins[drawn] = self.origins[origins]

    @kernel(inline=True)
    def size(self, cycle: int) -> int:
        return self.starts[cycle + 1] - self.starts[cycle]  # type: ignore[no-any-return]

    @kernel
    def _compare_parents(self) -> int:
        """Open the edges that only one parent has. Returns how many cities have such an edge."""
        origins, is_directed = 0, self.is_directed
        for city in range(len(self.origins)):
            entry, exit_ = 2 * city + IN, 2 * city + OUT
            a_before, a_after = self.mates[A, entry] >> 1, self.mates[A, exit_] >> 1
            b_before, b_after = self.mates[B, entry] >> 1, self.mates[B, exit_] >> 1
            before, after = a_before != b_before, a_after != b_after
            crossed = is_directed | (a_before != b_after)
            other_crossed = is_directed | (a_after != b_before)
            self.is_open[A, entry], self.is_open[A, exit_] = before & crossed, after & other_crossed
            self.is_open[B, entry], self.is_open[B, exit_] = before & other_crossed, after & crossed
            self.origins[origins] = city
            origins += after & other_crossed
        return origins

    @kernel
    def _trace_from(self, city: int, stream: Words) -> None:
        """Walk on edges of A and B in turn, and cut off a cycle whenever the walk closes one."""
        depth = 0
        while depth or self.is_open[A, 2 * city + OUT]:
            self.depths[A, city] = depth
            port = self._take(A, city, stream)
            self.path[depth], self.path[depth + 1] = port, self.mates[A, port]
            city, depth = self.mates[A, port] >> 1, depth + 2
            if self.depths[B, city] >= 0:
                depth = self._cut_off(self.depths[B, city] + 1, depth)
            self.depths[B, city] = depth - 1
            city = self.mates[B, self._take(B, city, stream)] >> 1
            if self.depths[A, city] >= 0:
                depth = self._cut_off(self.depths[A, city], depth)

    @kernel(inline=True)
    def _take(self, parent: int, city: int, stream: Words) -> int:
        """Close an open edge at the city. One-way edges go forward in A and backward in B."""
        if self.is_directed:
            port = 2 * city + (OUT if parent == A else IN)
        else:
            port = 2 * city + random_below(stream, 2)
            port ^= 1 - self.is_open[parent, port]
        self.is_open[parent, port] = self.is_open[parent, self.mates[parent, port]] = 0
        return port

    @kernel
    def _cut_off(self, first: int, last: int) -> int:
        end = self.starts[self.count]
        for depth in range(first, last):
            self.ports[end] = self.path[depth]
            self.depths[depth & 1, self.path[depth] >> 1] = -1
            end += 1
        self.count += 1
        self.starts[self.count] = end
        return first


def make_cycles(graph: CityGraph) -> Cycles:
    cities = graph.cities
    return Cycles(
        is_directed=graph.is_directed,
        mates=words(2, 2 * cities),
        ports=words(2 * cities),
        starts=words(cities + 1),
        is_open=np.zeros((2, 2 * cities), np.int8),
        origins=words(cities),
        path=words(2 * cities),
        depths=words(2, cities) - 1,
    )
