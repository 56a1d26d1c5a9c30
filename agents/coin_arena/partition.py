"""`greedy`, which runs for the nearest coin, and `partition`, which does so in its own part."""

import numpy as np

from plyground.agents.coin_arena.observation import NOWHERE, make_observation
from plyground.agents.coin_arena.paths import UNREACHED, Paths, make_paths
from plyground.agents.coin_arena.player import CoinAgent, CoinPolicy
from plyground.envs.arrays import Bytes, Words
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.coin_arena.rules import STAY
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import new_stream, random_allowed
from plyground.support.errors import check_integer


class Greedy(CoinPolicy):
    paths: Paths

    @kernel(inline=True)
    def think(self, mask: Bytes) -> int:
        return self.head_for_nearest(mask)

    @kernel(inline=True)
    def wait(self, mask: Bytes) -> int:
        """With no coin to head for. A player who cannot see the whole board looks for one."""
        return random_allowed(self.stream, mask) if self.arena.sight else STAY

    @kernel
    def head_for_nearest(self, mask: Bytes) -> int:
        """Of the coins that it claims: the least Manhattan distance, then the highest value."""
        arena = self.arena
        self.paths.start()
        while True:
            target, least, highest = NOWHERE, arena.width + arena.height, 0.0
            for cell in arena.coins[: arena.coin_count]:
                distance, value = arena.manhattan(arena.own, cell), arena.values[cell]
                is_better = (distance < least) | ((distance == least) & (value > highest))
                if is_better & (value > 0) & self.claims(cell):
                    target, least, highest = cell, distance, value
            if target == NOWHERE:
                return self.wait(mask)
            action = self.paths.first_move(target)
            if action != UNREACHED:
                self.target = target
                return action
            # Only a map that was given as text has a coin that is walled off.
            arena.values[target] = 0


def make_greedy(game: CoinArena) -> CoinAgent:
    """Heads for the nearest coin, and ignores the other players."""
    arena = make_observation(game)
    return CoinAgent(game, Greedy(arena=arena, stream=new_stream(0), paths=make_paths(arena)))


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
            return self._head_for_nearest_by_path(mask)
        return self.head_for_nearest(mask)

    @kernel(inline=True)
    def claims(self, cell: int) -> bool:
        arena = self.arena
        rows, columns, own, other = arena.rows, arena.columns, arena.own, arena.other
        if other == NOWHERE:
            return True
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
    def _head_for_nearest_by_path(self, mask: Bytes) -> int:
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
                return self.wait(mask)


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
