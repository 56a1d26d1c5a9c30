"""Distances round the walls from many cells at once, one to a lane of a vector."""

import numpy as np

from plyground.agents.coin_arena.observation import ArenaObservation
from plyground.envs.arrays import Array
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.lanes import Lanes, load, nonzero_bits, positive_part, repeat, store
from plyground.envs.compiled.objects import Compiled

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
