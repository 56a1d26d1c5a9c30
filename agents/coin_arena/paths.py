"""Shortest paths round the walls, by a breadth-first search that goes no farther than it must."""

import numpy as np

from plyground.agents.coin_arena.observation import ACTIONS, ArenaObservation
from plyground.envs.arrays import Bytes, Words
from plyground.envs.coin_arena.rules import STAY, UP
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

UNREACHED = -1


class Paths(Compiled):
    """Of several shortest paths it takes the first in the order up, down, left, right."""

    arena: ArenaObservation
    first_moves: Bytes  # by cell: the action that sets out for it
    queue: Words
    ring_start: int = 0
    ring_end: int = 0

    @kernel(inline=True)
    def start(self) -> None:
        """Begin a search from the observer's cell."""
        self.first_moves[:] = UNREACHED
        self.first_moves[self.arena.own] = STAY
        self.queue[0] = self.arena.own
        self.ring_start, self.ring_end = 0, 1

    @kernel
    def widen(self) -> bool:
        """Put the cells that are one step farther in the queue's ring. False if there are none."""
        arena, first_moves, queue, end = self.arena, self.first_moves, self.queue, self.ring_end
        for cell in queue[self.ring_start : self.ring_end]:
            for action in range(UP, ACTIONS):
                near = arena.neighbours[cell, action]
                is_new = (first_moves[near] == UNREACHED) & (arena.walls[near] == 0)
                first_move = action if cell == arena.own else first_moves[cell]
                first_moves[near] += is_new * (first_move - UNREACHED)
                queue[end] = near
                end += is_new
        self.ring_start, self.ring_end = self.ring_end, end
        return self.ring_start < end

    @kernel(inline=True)
    def first_move(self, cell: int) -> int:
        """The first action on the way to a cell, or `UNREACHED` if there is no way."""
        while self.first_moves[cell] == UNREACHED and self.widen():
            pass
        return int(self.first_moves[cell])


def make_paths(arena: ArenaObservation) -> Paths:
    cells = len(arena.walls)
    return Paths(arena=arena, first_moves=np.zeros(cells, np.int8), queue=np.zeros(cells + 1, int))
