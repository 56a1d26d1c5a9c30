"""The generations: each tour mates with the next in a random ring, and may yield to a child."""

from collections.abc import Callable

import numpy as np

from plyground.agents.tsp.assignment import reduced_costs
from plyground.agents.tsp.edge_assembly.blocks import Blocks, make_blocks
from plyground.agents.tsp.edge_assembly.child import Child, make_child
from plyground.agents.tsp.edge_assembly.cycles import A, B, Cycles, make_cycles
from plyground.agents.tsp.edge_assembly.edge_counts import EdgeCounts, make_edge_counts
from plyground.agents.tsp.edge_assembly.repair import Repair, make_repair
from plyground.agents.tsp.graph import CityGraph, is_shorter, make_graph
from plyground.agents.tsp.local_search import LocalSearch, make_local_search
from plyground.agents.tsp.search import Clock, TourSearch, copy, search_fields, shuffle, words
from plyground.agents.tsp.spots import make_on_spots
from plyground.agents.tsp.walker import Walker, make_walker
from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_below
from plyground.envs.tsp.distances import MATRIX
from plyground.envs.tsp.instance import Instance

# In the walks that start the population, each neighbour has this share of the last one's appeal.
_APPEAL_DECAY = 0.3
# A child that costs no entropy is charged this, which ranks it above the rest and by its gain.
_LEAST_LOSS = 1e-9


class EdgeAssembly(TourSearch):
    """A child takes one AB-cycle until progress stalls, and from then on a block of them.

    Attributes:
        patience: The steady generations that end each of those two stages.
        stage_start: The generation at which blocks began, or 0.
        second_population: The size of a new population that `finish` breeds, or 0 for none.
        candidates: The cycles, in the order in which children are built on them.
    """

    children: int
    patience: int
    stage_start: int = 0
    second_population: int
    tours: Words
    lengths: Floats
    ring: Words
    candidates: Words
    walker: Walker
    local_search: LocalSearch
    cycles: Cycles
    blocks: Blocks
    child: Child
    repair: Repair
    edge_counts: EdgeCounts

    def advance(self) -> None:
        if self.generation == 0:
            self.populate()
        else:
            self.breed()
        self.mean_length = float(self.lengths[np.isfinite(self.lengths)].mean())
        has_stalled = min(self.steady, self.generation - self.stage_start) >= self.patience
        has_converged = not is_shorter(self.best_length, self.mean_length)
        self.is_finished = has_converged or (has_stalled and self.stage_start > 0)
        if has_stalled:
            self.stage_start = self.generation

    def finish(self, watch: Callable[[TourSearch], None]) -> None:
        """Now and then a population settles on a tour that is not the shortest. Two seldom do."""
        if not self.second_population:
            return
        seed = random_below(self.stream, 1 << 30)
        second = make_on_spots(self._make_second, self.graph, self.clock, seed)
        while not second.is_finished:
            second.step()
            self.generation += 1
            self.offer(second.best, self.graph.length(second.best))
            watch(self)

    def _make_second(self, graph: CityGraph, clock: Clock, seed: int) -> TourSearch:
        if graph.is_directed:
            graph = make_graph(Instance(reduced_costs(graph.distances.table), MATRIX))
        sizes = self.second_population, self.children, self.patience
        return make_edge_assembly(graph, clock, seed, *sizes)

    def populate(self) -> None:
        search = self.local_search
        for member, tour in enumerate(self.tours):
            self.walker.walk(search.tour, random_below(self.stream, len(tour)), self.stream)
            self.offer(search.tour, self.graph.length(search.tour))
            search.improve_everywhere()
            copy(search.tour, tour)
            self.lengths[member] = self.graph.length(tour)
            self.offer(tour, self.lengths[member])
            self.edge_counts.add_tour(tour)
            if self.clock.is_up():
                return

    @kernel
    def breed(self) -> None:
        shuffle(self.ring, self.stream)
        for turn in range(len(self.ring)):
            if self.clock.is_up():
                return
            self.mate(self.ring[turn - 1], self.ring[turn])

    @kernel
    def mate(self, member: int, partner: int) -> None:
        """The child that gains the most length for the entropy that it costs replaces `member`."""
        tour, child, uses_blocks = self.tours[member], self.child, self.stage_start > 0
        self.cycles.set_parent(A, tour)
        self.cycles.set_parent(B, self.tours[partner])
        self.cycles.trace(len(tour) if uses_blocks else self.children, self.stream)
        if self.cycles.count == 0:
            return
        child.copy_parent()
        self.repair.set_parent(tour)
        if uses_blocks:
            self.blocks.find_contacts(tour)
        best_merit = 0.0
        for turn in range(self._line_up(uses_blocks)):
            self._assemble(self.candidates[turn], uses_blocks)
            if child.gain() > 0:
                self.repair.merge_subtours()
            gain = child.gain()
            if gain > 0 and not self._is_partner(self.lengths[member] - gain, partner):
                merit = gain / max(self.edge_counts.entropy_lost(child), _LEAST_LOSS)
                if merit > best_merit:
                    best_merit = merit
                    child.keep()
            child.undo()
        if best_merit > 0:
            child.restore_kept()
            self.edge_counts.replace_parent(child)
            self.lengths[member] = child.write(tour)
            child.undo()
            self.offer(tour, self.lengths[member])

    @kernel
    def _line_up(self, largest_first: bool) -> int:
        """Order the candidates, and return how many children there will be."""
        cycles, candidates = self.cycles, self.candidates[: self.cycles.count]
        for cycle in range(len(candidates)):
            candidates[cycle] = cycle
        shuffle(candidates, self.stream)
        children = min(self.children, len(candidates))
        for turn in range(children if largest_first else 0):
            for later in range(turn + 1, len(candidates)):
                if cycles.size(candidates[later]) > cycles.size(candidates[turn]):
                    candidates[turn], candidates[later] = candidates[later], candidates[turn]
        return children

    @kernel
    def _assemble(self, centre: int, uses_blocks: bool) -> None:
        if not uses_blocks:
            self.child.apply(centre)
            return
        self.blocks.choose(centre, self.stream)
        for cycle in range(self.cycles.count):
            if self.blocks.best[cycle]:
                self.child.apply(cycle)

    @kernel(inline=True)
    def _is_partner(self, length: float, partner: int) -> bool:
        """Whether the child seems to be a mere copy of B, which would only thin the population."""
        takes_most = 2 * self.child.changes > self.cycles.starts[self.cycles.count]
        other = self.lengths[partner]
        return takes_most and not is_shorter(length, other) and not is_shorter(other, length)


def make_edge_assembly(
    graph: CityGraph,
    clock: Clock,
    seed: int,
    population: int,
    children: int,
    patience: int,
    second_population: int = 0,
) -> EdgeAssembly:
    walker, cycles = make_walker(graph, graph.neighbours), make_cycles(graph)
    walker.appeal[:] = _APPEAL_DECAY ** np.arange(walker.appeal.shape[1])
    child = make_child(graph, cycles)
    return EdgeAssembly(
        **search_fields(graph, clock, seed),
        children=children,
        patience=patience,
        second_population=second_population,
        tours=words(population, graph.cities),
        lengths=np.full(population, np.inf),
        ring=np.arange(population),
        candidates=words(graph.cities),
        walker=walker,
        local_search=make_local_search(graph, clock),
        cycles=cycles,
        blocks=make_blocks(cycles),
        child=child,
        repair=make_repair(graph, child),
        edge_counts=make_edge_counts(graph, population),
    )
