"""What a player of the coin arena sees, in the form that its agents think in."""

import numpy as np

from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.coin_arena.rules import (
    CLOCK_PLANE,
    COIN_PLANE,
    COLUMN_PLANE,
    COLUMN_STEPS,
    OTHER_PLANE,
    OWN_PLANE,
    PLANES,
    ROW_PLANE,
    ROW_STEPS,
    WALL_PLANE,
    WINDOW_PLANES,
)
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.masks import mask_bits
from plyground.envs.compiled.objects import Compiled

ACTIONS = len(ROW_STEPS)
NOWHERE = -1

# An observation is nearly all zeros, so it is scanned for the rest, as many cells as fit a word.
_SCANNED = 64 // PLANES * PLANES
_ALL_BUT_CLOCKS = sum(1 << entry for entry in range(_SCANNED) if entry % PLANES != CLOCK_PLANE)


class ArenaObservation(Compiled):
    """One observation. Cells are numbered as in the rules, and coins on one cell count as one.

    A cell that is out of sight counts as empty floor.
    """

    width: int
    height: int
    ticks: int
    players: int
    sight: int  # 0 for the whole board
    rows: Words  # by cell
    columns: Words
    neighbours: Words  # (cells, actions): where a move leads if no wall is there

    own: int = NOWHERE
    other: int = NOWHERE  # the nearest of `others`, if any is in sight
    other_count: int = 0
    others: Words  # the cells with other players, in order
    ticks_left: int = 0
    walls: Bytes
    values: Array  # by cell
    coin_count: int = 0
    coins: Words  # the cells with a value, in order

    @kernel
    def read(self, observation: Array) -> bool:
        """Returns whether the observation could arise: it shows the players, and none in a wall."""
        self.walls[:] = 0
        self.values[:] = 0
        shows_own = self._read_window(observation) if self.sight else self._read_board(observation)
        share_left = observation[CLOCK_PLANE]
        self.ticks_left = int(min(share_left, 1.0) * self.ticks + 0.5) if share_left > 0 else 0
        if not shows_own or self.walls[self.own] or self.other_count >= self.players:
            return False
        self.other = NOWHERE
        for cell in self.others[: self.other_count]:
            if self.walls[cell]:
                return False
            if self.other == NOWHERE or self._is_nearer(cell, self.other):
                self.other = cell
        return self.sight > 0 or self.other != NOWHERE

    @kernel(inline=True)
    def _is_nearer(self, first: int, second: int) -> bool:
        return self.manhattan(self.own, first) < self.manhattan(self.own, second)

    @kernel(inline=True)
    def _read_board(self, observation: Array) -> bool:
        walls, values, entries = self.walls, self.values, observation.view(np.int32)
        coin_count = own_count = other_count = 0
        for start in range(0, len(entries), _SCANNED):
            marked = mask_bits(entries, start) & _ALL_BUT_CLOCKS
            while marked:
                entry = start + lowest_index(marked)
                marked = without_lowest(marked)
                cell, plane, shown = entry // PLANES, entry % PLANES, observation[entry] > 0
                # Sums, because a branch on the plane would be guessed wrong half of the time.
                is_coin = shown & (plane == COIN_PLANE)
                walls[cell] |= shown & (plane == WALL_PLANE)
                values[cell] += observation[entry] * is_coin
                self.coins[coin_count] = cell
                coin_count += is_coin
                if shown & (plane == OWN_PLANE):
                    self.own, own_count = cell, own_count + 1
                if shown & (plane == OTHER_PLANE):
                    self.others[other_count], other_count = cell, other_count + 1
        self.coin_count, self.other_count = coin_count, other_count
        return own_count == 1

    @kernel
    def _read_window(self, observation: Array) -> bool:
        down, across = observation[ROW_PLANE], observation[COLUMN_PLANE]
        if not (0 <= down <= 1 and 0 <= across <= 1):
            return False
        own_row, own_column = round(down * (self.height - 1)), round(across * (self.width - 1))
        self.own, self.coin_count, self.other_count = self.width * own_row + own_column, 0, 0
        side, top, left = 2 * self.sight + 1, own_row - self.sight, own_column - self.sight
        for row in range(max(top, 0), min(top + side, self.height)):
            for column in range(max(left, 0), min(left + side, self.width)):
                cell = self.width * row + column
                entries = observation[WINDOW_PLANES * (side * (row - top) + column - left) :]
                self.walls[cell] = entries[WALL_PLANE] > 0
                if entries[COIN_PLANE] > 0:
                    self.values[cell], self.coins[self.coin_count] = entries[COIN_PLANE], cell
                    self.coin_count += 1
                if entries[OTHER_PLANE] > 0:
                    self.others[self.other_count] = cell
                    self.other_count += 1
        return True

    @kernel(inline=True)
    def after(self, cell: int, action: int) -> int:
        """Where an action leads."""
        neighbour = int(self.neighbours[cell, action])
        return cell if self.walls[neighbour] else neighbour

    @kernel(inline=True)
    def manhattan(self, first: int, second: int) -> int:
        rows, columns = self.rows, self.columns
        return int(abs(rows[first] - rows[second]) + abs(columns[first] - columns[second]))


def make_observation(game: CoinArena) -> ArenaObservation:
    cells = game.width * game.height
    rows, columns = np.divmod(np.arange(cells), game.width)
    next_rows = np.clip(rows[:, None] + ROW_STEPS, 0, game.height - 1)
    next_columns = np.clip(columns[:, None] + COLUMN_STEPS, 0, game.width - 1)
    return ArenaObservation(
        width=game.width,
        height=game.height,
        ticks=game.ticks,
        players=game.players,
        sight=game.sight or 0,
        others=np.zeros(cells, np.int64),
        rows=rows,
        columns=columns,
        neighbours=game.width * next_rows + next_columns,
        walls=np.zeros(cells, np.int8),
        values=np.zeros(cells, np.float32),
        coins=np.zeros(cells + 1, np.int64),
    )
