"""The block2 way to choose an E-set: many AB-cycles that together leave few subtours.

Go round parent A, and look only at the edges that B lacks. A border is where one of them is in the
E-set and the next is not. Few borders mean few subtours, so a tabu search minimises them.
"""

from plyground.agents.tsp.edge_assembly import OUT
from plyground.agents.tsp.edge_assembly.cycles import Cycles
from plyground.agents.tsp.search import copy, words
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import random_below

_STEADY_MOVES = 20
_LONGEST_TABU = 10


class Blocks(Compiled):
    """
    Attributes:
        index_at: By port, its index in `cycles.ports`; -1 between uses.
        owners: By that index, the port's cycle.
        facing: By that index, the cycle that is met first on going along A from the port's city.
        contacts: By cycle, its ports that face another cycle.
        chosen_contacts: Those of them that face a chosen cycle.
        best: By cycle, whether it is in the E-set.
    """

    cycles: Cycles
    index_at: Words
    owners: Words
    facing: Words
    contacts: Words
    chosen_contacts: Words
    is_chosen: Words
    tabu_until: Words
    best: Words
    borders: int = 0

    @kernel
    def find_contacts(self, tour: Words) -> None:
        """Find which cycles meet along A. All of them must have been traced."""
        cycles = self.cycles
        for cycle in range(cycles.count):
            self.contacts[cycle] = 0
            for index in range(cycles.starts[cycle], cycles.starts[cycle + 1]):
                self.index_at[cycles.ports[index]], self.owners[index] = index, cycle
        first = previous = -1
        for city in tour:
            index = self.index_at[2 * city + OUT]
            if index >= 0:
                if previous >= 0:
                    self._face(previous, index)
                else:
                    first = index
                previous = index ^ 1
        self._face(previous, first)
        for port in cycles.ports[: cycles.starts[cycles.count]]:
            self.index_at[port] = -1

    @kernel
    def _face(self, index: int, other: int) -> None:
        cycle, other_cycle = self.owners[index], self.owners[other]
        self.facing[index], self.facing[other] = other_cycle, cycle
        self.contacts[cycle] += cycle != other_cycle
        self.contacts[other_cycle] += cycle != other_cycle

    @kernel
    def choose(self, centre: int, stream: Words) -> None:
        """Fill `best` with an E-set that holds the cycle `centre`."""
        self._start(centre, stream)
        count, fewest, move, last_gain = self.cycles.count, self.borders, 0, 0
        copy(self.is_chosen[:count], self.best)
        while move < last_gain + _STEADY_MOVES:
            move += 1
            cycle = self._best_move(centre, move, fewest)
            if cycle >= 0:
                self._toggle(cycle)
                self.tabu_until[cycle] = move + 1 + random_below(stream, _LONGEST_TABU)
            if self.borders < fewest:
                fewest, last_gain = self.borders, move
                copy(self.is_chosen[:count], self.best)

    @kernel
    def _start(self, centre: int, stream: Words) -> None:
        """The centre, and a random half of the smaller cycles that it meets."""
        cycles = self.cycles
        self.borders = 0
        for cycle in range(cycles.count):
            self.is_chosen[cycle] = self.chosen_contacts[cycle] = self.tabu_until[cycle] = 0
        self._toggle(centre)
        copy(self.chosen_contacts[: cycles.count], self.best)
        for cycle in range(cycles.count):
            is_candidate = self.best[cycle] > 0 and cycles.size(cycle) < cycles.size(centre)
            if is_candidate and random_below(stream, 2):
                self._toggle(cycle)

    @kernel
    def _best_move(self, centre: int, move: int, fewest: int) -> int:
        best, least = -1, len(self.facing)
        for cycle in range(self.cycles.count):
            if cycle != centre and (self.is_chosen[cycle] or self.chosen_contacts[cycle]):
                borders = self._borders_after(cycle)
                if borders < least and (move > self.tabu_until[cycle] or borders < fewest):
                    best, least = cycle, borders
        return best

    @kernel(inline=True)
    def _borders_after(self, cycle: int) -> int:
        added: int = self.contacts[cycle] - 2 * self.chosen_contacts[cycle]
        return self.borders + (-added if self.is_chosen[cycle] else added)

    @kernel
    def _toggle(self, cycle: int) -> None:
        self.borders = self._borders_after(cycle)
        self.is_chosen[cycle] ^= 1
        change = 2 * self.is_chosen[cycle] - 1
        for other in self.facing[self.cycles.starts[cycle] : self.cycles.starts[cycle + 1]]:
            self.chosen_contacts[other] += change * (other != cycle)


def make_blocks(cycles: Cycles) -> Blocks:
    ports, most_cycles = len(cycles.ports), len(cycles.starts)
    return Blocks(
        cycles=cycles,
        index_at=words(ports) - 1,
        owners=words(ports),
        facing=words(ports),
        contacts=words(most_cycles),
        chosen_contacts=words(most_cycles),
        is_chosen=words(most_cycles),
        tabu_until=words(most_cycles),
        best=words(most_cycles),
    )
