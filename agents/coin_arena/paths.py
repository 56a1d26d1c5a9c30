"""Shortest paths round the walls: from one cell, and from many at once."""

import numpy as np

from plyground.agents.coin_arena.observation import ACTIONS, ArenaObservation
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.coin_arena.rules import STAY, UP
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.lanes import Lanes, load, nonzero_bits, positive_part, repeat, store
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


SOURCES = 32
# All ones, so that `|` sets any shorter distance to it.
NO_WAY = (1 << 12) - 1


@kernel(inline=True)
def least(first: Lanes, second: Lanes) -> Lanes:
    return first - positive_part(first - second)


class Distances(Compiled):
    arena: ArenaObservation
    steps: Array  # (cells, sources). Set each source's own entry to 0 between `clear` and `spread`

    @kernel(inline=True)
    def clear(self) -> None:
        self.steps[:] = NO_WAY

    @kernel(inline=True)
    def at(self, cell: int) -> Lanes:
        return load(self.steps, SOURCES * cell, SOURCES)

    @kernel
    def spread(self) -> None:
        """Sweep the board from opposite corners in turn, until a sweep finds no shorter way."""
        self._sweep(0, 1)
        while self._sweep(len(self.steps) - 1, -1) and self._sweep(0, 1):
            pass

    @kernel
    def _sweep(self, cell: int, direction: int) -> bool:
        steps, walls, width = self.steps, self.arena.walls, self.arena.width
        like = self.at(0)
        one, changes = repeat(1, like), repeat(0, like)
        for row in range(self.arena.height):
            row_behind, behind = direction * width * (row > 0), repeat(NO_WAY, like)
            for _ in range(width):
                known = load(steps, SOURCES * cell, SOURCES)
                across = load(steps, SOURCES * (cell - row_behind), SOURCES)
                behind = least(least(known, across + one), behind + one)
                behind |= repeat(NO_WAY * walls[cell], like)
                changes |= behind ^ known
                store(steps, SOURCES * cell, behind)
                cell += direction
        return bool(nonzero_bits(changes))


def make_distances(arena: ArenaObservation) -> Distances:
    return Distances(arena=arena, steps=np.zeros((len(arena.walls), SOURCES), np.int16))
