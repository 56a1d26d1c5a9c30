"""`partition`: greedy within a part of the board that is drawn anew to leave the other out."""

import numpy as np

from plyground.agents.coin_arena.greedy import Greedy
from plyground.agents.coin_arena.observation import NOWHERE, make_observation
from plyground.agents.coin_arena.paths import make_paths
from plyground.agents.coin_arena.player import CoinAgent
from plyground.envs.arrays import Bytes, Words
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.coin_arena.rules import STAY
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import new_stream, random_allowed
from plyground.support.errors import check_integer

NEARER, FAR_SIDE, QUADRANTS, NINTHS, NINTHS_BY_PATH = range(1, 6)


def bands(side: int, count: int) -> Words:
    """For each coordinate, a bit for each band that holds it. Neighbouring bands share a line."""
    edges = np.arange(count + 1) * (side - 1) // count
    coordinates = np.arange(side)[:, None]
    inside = (edges[:-1] <= coordinates) & (coordinates <= edges[1:])
    return np.asarray(inside @ (1 << np.arange(count)), np.int64)


class Partition(Greedy):
    version: int
    row_bands: Words
    column_bands: Words

    @kernel
    def think(self, mask: Bytes) -> int:
        if self.arena.own == self.arena.other:
            # Without this, two equal agents would never separate.
            return random_allowed(self.stream, mask)
        if self.version == NINTHS_BY_PATH:
            return self._head_for_nearest_by_path()
        return self.head_for_nearest()

    @kernel(inline=True)
    def claims(self, cell: int) -> bool:
        arena = self.arena
        rows, columns, own, other = arena.rows, arena.columns, arena.own, arena.other
        if self.version == NEARER:
            return arena.manhattan(own, cell) <= arena.manhattan(other, cell)
        if self.version == FAR_SIDE:
            by_row = _is_on_far_side(rows[cell], rows[own], rows[other], arena.height)
            return by_row & _is_on_far_side(
                columns[cell], columns[own], columns[other], arena.width
            )
        shared_rows = self.row_bands[rows[cell]] & self.row_bands[rows[other]]
        shared_columns = self.column_bands[columns[cell]] & self.column_bands[columns[other]]
        return bool((shared_rows == 0) | (shared_columns == 0))

    @kernel
    def _head_for_nearest_by_path(self) -> int:
        paths, values = self.paths, self.arena.values
        paths.start()
        while True:
            highest = 0.0
            for cell in paths.queue[paths.ring_start : paths.ring_end]:
                wins_tie = (values[cell] == highest) & (cell < self.target)
                if ((values[cell] > highest) | wins_tie) and self.claims(cell):
                    self.target, highest = cell, values[cell]
            if self.target != NOWHERE:
                return paths.first_move(self.target)
            if not paths.widen():
                return STAY


@kernel(inline=True)
def _is_on_far_side(coordinate: int, own: int, other: int, side: int) -> bool:
    middle = (side - 1) // 2
    return coordinate >= min(own, middle) if other < middle else coordinate <= max(own, middle)


def make_partition(game: CoinArena, *, version: int = NINTHS_BY_PATH) -> CoinAgent:
    """Heads for the nearest coin in its own part of the board. `version` says how that is drawn."""
    version = check_integer("version", version, NEARER, NINTHS_BY_PATH)
    arena, count = make_observation(game), 2 if version == QUADRANTS else 3
    policy = Partition(
        arena=arena,
        stream=new_stream(0),
        paths=make_paths(arena),
        version=version,
        row_bands=bands(game.height, count),
        column_bands=bands(game.width, count),
    )
    return CoinAgent(game, policy)
