"""A child, held as changes to parent A, so that making one does not cost a pass over all cities."""

import numpy as np

from plyground.agents.tsp.edge_assembly import IN, OUT
from plyground.agents.tsp.edge_assembly.cycles import A, Cycles
from plyground.agents.tsp.graph import CityGraph, is_shorter
from plyground.agents.tsp.search import words
from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled


class Child(Compiled):
    """
    Attributes:
        spans: The length of the edge at each port.
        changed: The first `changes` are the ports that were joined anew, each listed once.
        kept: Rows of a port and its mate: the `kept_changes` changes of the best child so far.
    """

    graph: CityGraph
    cycles: Cycles
    mates: Words
    spans: Floats
    parent_spans: Floats
    changed: Words
    is_changed: Words
    changes: int = 0
    kept: Words
    kept_changes: int = 0

    @kernel
    def copy_parent(self) -> None:
        for city in range(self.graph.cities):
            port = 2 * city + OUT
            mate = self.cycles.mates[A, port]
            span = self.graph.between(city, mate >> 1)
            self.mates[port], self.mates[mate] = mate, port
            self.spans[port] = self.spans[mate] = span
            self.parent_spans[port] = self.parent_spans[mate] = span
        self.kept_changes = 0

    @kernel
    def apply(self, cycle: int) -> None:
        """Trade the cycle's edges of A for its edges of B. That may leave several subtours."""
        ports = self.cycles.ports[self.cycles.starts[cycle] : self.cycles.starts[cycle + 1]]
        for index in range(0, len(ports), 2):
            self.join(ports[index], ports[index - 1])

    @kernel
    def join(self, port: int, mate: int) -> None:
        """A one-way edge leaves by `port`."""
        span = self.graph.between(port >> 1, mate >> 1)
        self.mates[port], self.mates[mate] = mate, port
        for end in (port, mate):
            self.spans[end] = span
            self.changed[self.changes] = end
            self.changes += 1 - self.is_changed[end]
            self.is_changed[end] = 1

    @kernel
    def gain(self) -> float:
        """How much shorter the child is than A, or 0."""
        before = after = 0.0
        for port in self.changed[: self.changes]:
            before += self.parent_spans[port]
            after += self.spans[port]
        return (before - after) / 2 if is_shorter(after, before) else 0.0

    @kernel
    def undo(self) -> None:
        for port in self.changed[: self.changes]:
            self.mates[port], self.spans[port] = self.cycles.mates[A, port], self.parent_spans[port]
            self.is_changed[port] = 0
        self.changes = 0

    @kernel
    def keep(self) -> None:
        self.kept_changes = self.changes
        for index in range(self.changes):
            port = self.changed[index]
            self.kept[index, 0], self.kept[index, 1] = port, self.mates[port]

    @kernel
    def restore_kept(self) -> None:
        for index in range(self.kept_changes):
            port, mate = self.kept[index, 0], self.kept[index, 1]
            if port & 1 == OUT or not self.graph.is_directed:
                self.join(port, mate)

    @kernel
    def write(self, tour: Words) -> float:
        """Returns the tour's length."""
        entry, length = IN, 0.0
        for stop in range(len(tour)):
            tour[stop] = entry >> 1
            length += self.spans[entry]
            entry = self.mates[entry ^ 1]
        return length


def make_child(graph: CityGraph, cycles: Cycles) -> Child:
    ports = 2 * graph.cities
    return Child(
        graph=graph,
        cycles=cycles,
        mates=words(ports),
        spans=np.zeros(ports),
        parent_spans=np.zeros(ports),
        changed=words(ports + 1),
        is_changed=words(ports),
        kept=words(ports, 2),
    )
