"""Merging a child's subtours into one tour, smallest first, by the cheapest exchange of two edges.

The edges that the child dropped cut parent A into segments. Subtours are found by hopping from
segment to segment, so only the cities of the smallest are ever visited.
"""

import math

from plyground.agents.tsp.edge_assembly import IN, OUT
from plyground.agents.tsp.edge_assembly.child import Child
from plyground.agents.tsp.graph import CityGraph
from plyground.agents.tsp.search import copy, find_places, words
from plyground.envs.arrays import Words
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

_NEIGHBOURS_TRIED = 10
_MERGED = 1 << 60


class Repair(Compiled):
    """
    Attributes:
        tour: Parent A, and `places` is where each city is in it.
        cuts: A bit for each place where a segment starts.
        starts: Those places in order. The last segment runs over the tour's end.
        segment_at: For a port at either end of a segment, that segment.
        subtour_of: By segment.
        marks: By city: equal to `mark` in the subtour that is being merged.
        port, outside_port, cost: The cheapest exchange so far joins these two ports.
    """

    graph: CityGraph
    child: Child
    tour: Words
    places: Words
    cuts: Words
    starts: Words
    segments: int = 0
    segment_at: Words
    subtour_of: Words
    sizes: Words
    members: Words
    marks: Words
    mark: int = 0
    port: int = 0
    outside_port: int = 0
    cost: float = 0.0

    @kernel
    def set_parent(self, tour: Words) -> None:
        copy(tour, self.tour)
        find_places(tour, self.places)

    @kernel
    def merge_subtours(self) -> None:
        self._find_segments()
        subtours = self._find_subtours()
        for _ in range(subtours - 1):
            smallest = 0
            for subtour in range(subtours):
                if self.sizes[subtour] < self.sizes[smallest]:
                    smallest = subtour
            self._find_exchange(self._list_members(smallest))
            port, outside_port = self.port, self.outside_port
            mate, outside_mate = self.child.mates[port], self.child.mates[outside_port]
            self.child.join(port, outside_port)
            self.child.join(outside_mate, mate)
            self._relabel(smallest, self._subtour_with(outside_port >> 1))

    @kernel
    def _find_segments(self) -> None:
        for port in self.child.changed[: self.child.changes]:
            place = self.places[port >> 1]
            self.cuts[place >> 6] |= int(port & 1 == IN) << (place & 63)
        count = 0
        for index in range(len(self.cuts)):
            while self.cuts[index]:
                self.starts[count] = 64 * index + lowest_index(self.cuts[index])
                self.cuts[index] = without_lowest(self.cuts[index])
                count += 1
        self.segments, self.starts[count] = count, self.starts[0] + len(self.tour)
        for segment in range(count):
            self.segment_at[self._end_port(segment, IN)] = segment
            self.segment_at[self._end_port(segment, OUT)] = segment
            self.subtour_of[segment] = -1

    @kernel(inline=True)
    def _city_at(self, place: int) -> int:
        """For places up to twice round the tour: a negative index counts from the end."""
        return self.tour[place - len(self.tour)]  # type: ignore[no-any-return]

    @kernel(inline=True)
    def _end_port(self, segment: int, side: int) -> int:
        return 2 * self._city_at(self.starts[segment + side] - side) + side

    @kernel
    def _find_subtours(self) -> int:
        subtours = 0
        for first in range(self.segments):
            segment, side, size = first, OUT, 0
            while self.subtour_of[segment] < 0:
                self.subtour_of[segment] = subtours
                size += self.starts[segment + 1] - self.starts[segment]
                entry = self.child.mates[self._end_port(segment, side)]
                segment, side = self.segment_at[entry], 1 - (entry & 1)
            if size:
                self.sizes[subtours] = size
                subtours += 1
        return subtours

    @kernel
    def _list_members(self, subtour: int) -> int:
        self.mark += 1
        count, mark = 0, self.mark
        for segment in range(self.segments):
            if self.subtour_of[segment] == subtour:
                for place in range(self.starts[segment], self.starts[segment + 1]):
                    city = self._city_at(place)
                    self.members[count], self.marks[city] = city, mark
                    count += 1
        return count

    @kernel
    def _find_exchange(self, members: int) -> None:
        graph, mark = self.graph, self.mark
        graph.count_work(_NEIGHBOURS_TRIED * members + self.segments)
        self.cost = math.inf
        for city in self.members[:members]:
            for rank in range(min(_NEIGHBOURS_TRIED, graph.neighbours.shape[1])):
                other = graph.neighbours[city, rank]
                if self.marks[other] != mark:
                    self._try_exchanges(city, other, graph.neighbour_distances[city, rank])
        if self.cost < math.inf:
            return
        # The subtour is a cluster with no neighbours. It did once lead to the ends of segments.
        for port in self.child.changed[: self.child.changes]:
            if self.marks[port >> 1] != mark:
                graph.count_work(members)
                for city in self.members[:members]:
                    self._try_exchanges(city, port >> 1, graph.between(city, port >> 1))

    @kernel(inline=True)
    def _try_exchanges(self, city: int, other: int, bridge: float) -> None:
        child, is_directed = self.child, self.graph.is_directed
        # If the second new edge is the shorter, the exchange is met from that edge's end.
        least_added = bridge if is_directed else 2 * bridge
        for pairing in range(1 if is_directed else 4):
            port, outside_port = (2 * city + OUT) ^ (pairing >> 1), (2 * other + IN) ^ (pairing & 1)
            dropped = child.spans[port] + child.spans[outside_port]
            if least_added - dropped < self.cost:
                second = self.graph.between(child.mates[outside_port] >> 1, child.mates[port] >> 1)
                if bridge + second - dropped < self.cost:
                    self.cost = bridge + second - dropped
                    self.port, self.outside_port = port, outside_port

    @kernel
    def _subtour_with(self, city: int) -> int:
        segment = self.segments - 1
        while segment >= 0 and self.starts[segment] > self.places[city]:
            segment -= 1
        return self.subtour_of[segment % self.segments]  # type: ignore[no-any-return]

    @kernel
    def _relabel(self, merged: int, into: int) -> None:
        for segment in range(self.segments):
            if self.subtour_of[segment] == merged:
                self.subtour_of[segment] = into
        self.sizes[into] += self.sizes[merged]
        self.sizes[merged] = _MERGED


def make_repair(graph: CityGraph, child: Child) -> Repair:
    cities = graph.cities
    return Repair(
        graph=graph,
        child=child,
        tour=words(cities),
        places=words(cities),
        cuts=words(cities // 64 + 1),
        starts=words(cities + 1),
        segment_at=words(2 * cities),
        subtour_of=words(cities),
        sizes=words(cities),
        members=words(cities),
        marks=words(cities),
    )
