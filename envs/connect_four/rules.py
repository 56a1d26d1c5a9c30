"""The rules of Connect Four.

Bit `7 * column + level` is a cell, with level 0 at the bottom. The seventh bit of each column
stays empty, which stops a line from running on into the next column.
"""

from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Array, Bytes
from plyground.envs.board_rules import BoardRules
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits, lowest_bit, without_lowest, wrapping_multiply
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine

ROWS, COLUMNS = 6, 7
STRIDE = ROWS + 1
FIRST_COLUMN = (1 << ROWS) - 1
BOTTOM_ROW = sum(1 << STRIDE * column for column in range(COLUMNS))
BOARD = BOTTOM_ROW * FIRST_COLUMN
# Pons' scale: a win scores this, less the stones that the winner has played.
SCORE_BASE = ROWS * COLUMNS // 2 + 1

# Multiplying a row by this slides each column 6 bits further than the one on its right. No two
# copies overlap, so nothing carries, and the seven cells meet side by side.
_GATHER = sum(1 << ROWS * column for column in range(COLUMNS))
_GATHERED_AT = ROWS * (COLUMNS - 1)
_ALL_COLUMNS = (1 << COLUMNS) - 1

# The bit of each cell, in the order of an observation: row by row from the top.
_CELLS = np.array(
    [STRIDE * column + level for level in reversed(range(ROWS)) for column in range(COLUMNS)]
)
_pick_planes = lanes.bit_picker(cell + 64 * plane for cell in _CELLS.tolist() for plane in (0, 1))
_pick_columns = lanes.bit_picker(range(COLUMNS))


class Stones(NamedTuple):
    """A position: the mover's stones and all stones, as bitboards."""

    own: int
    filled: int


@kernel(inline=True)
def _fours(stones: int, step: int) -> int:
    pairs = stones & (stones >> step)
    return pairs & (pairs >> 2 * step)


@kernel(inline=True)
def has_four(stones: int) -> bool:
    straight = _fours(stones, 1) | _fours(stones, STRIDE)
    return straight | _fours(stones, STRIDE - 1) | _fours(stones, STRIDE + 1) != 0


@kernel(inline=True)
def _as_columns(cells: int) -> int:
    """The bottom row, as one bit for each column."""
    return (wrapping_multiply(cells & BOTTOM_ROW, _GATHER) >> _GATHERED_AT) & _ALL_COLUMNS


@kernel(inline=True)
def landing_cells(filled: int) -> int:
    """The lowest empty cell of each column: adding 1 carries through the stones below it."""
    return (filled + BOTTOM_ROW) & ~filled & BOARD


@kernel(inline=True)
def completions(stones: int) -> int:
    """The cells, empty or not, that make a line with three of `stones`."""
    cells = (stones << 1) & (stones << 2) & (stones << 3)
    for step in (STRIDE - 1, STRIDE, STRIDE + 1):
        two_before = (stones << step) & (stones << 2 * step)
        two_after = (stones >> step) & (stones >> 2 * step)
        cells |= two_before & ((stones << 3 * step) | (stones >> step))
        cells |= two_after & ((stones >> 3 * step) | (stones << step))
    return cells


class ConnectFourRules(BoardRules):
    @kernel(inline=True)
    def start(self) -> Stones:
        return Stones(0, 0)

    @kernel(inline=True)
    def legal(self, position: Stones) -> int:
        columns = _as_columns(~position.filled >> ROWS - 1)
        return columns * (not has_four(position.own ^ position.filled))

    @kernel(inline=True)
    def play(self, position: Stones, action: int) -> Stones:
        filled = position.filled
        return Stones(position.own ^ filled, filled | (filled + (1 << STRIDE * action)))

    @kernel(inline=True)
    def score(self, position: Stones) -> int:
        other = position.own ^ position.filled
        return (count_bits(other) - SCORE_BASE) * has_four(other)

    @kernel(inline=True)
    def key(self, position: Stones) -> int:
        return combine(position.own, position.filled)

    @kernel(inline=True)
    def swap_sides(self, position: Stones) -> Stones:
        return Stones(position.own ^ position.filled, position.filled)

    @kernel(inline=True)
    def encode(self, position: Stones, observation: Array) -> None:
        lanes.store(observation, 0, _pick_planes(position.own, position.own ^ position.filled))

    @kernel(inline=True)
    def encode_actions(self, legal: int, mask: Bytes) -> None:
        lanes.store(mask, 0, _pick_columns(legal, 0))

    @kernel
    def decode(self, observation: Array) -> Stones:
        own = other = 0
        for cell in range(ROWS * COLUMNS):
            own |= (observation[2 * cell] != 0) << _CELLS[cell]
            other |= (observation[2 * cell + 1] != 0) << _CELLS[cell]
        # A cell that both players claim is left out of `filled`, where `is_possible` notices it.
        return Stones(own, own ^ other)

    @kernel
    def is_possible(self, position: Stones) -> bool:
        own, filled = position
        other = own ^ filled
        floating = (filled + BOTTOM_ROW) & filled
        lead = count_bits(other) - count_bits(own)
        if own & ~filled or floating or not 0 <= lead <= 1 or has_four(own):
            return False
        # The last stone played is on top of a column, and the game was not over before it.
        tops = other & ~(filled >> 1)
        while tops and has_four(other ^ lowest_bit(tops)):
            tops = without_lowest(tops)
        return tops != 0 or filled == 0

    @kernel(inline=True)
    def wins_among(self, position: Stones, moves: int) -> int:
        """A subclass that changes what wins must replace this too."""
        cells = completions(position.own) & landing_cells(position.filled)
        # A cell carries into the empty bit above its column.
        return moves & _as_columns((cells + BOARD) >> ROWS)

    @kernel(inline=True)
    def order_hint(self, position: Stones, action: int) -> int:
        """A winning move, then a block, then columns from the centre outward."""
        cell = landing_cells(position.filled) & (FIRST_COLUMN << STRIDE * action)
        wins = has_four(position.own | cell)
        blocks = has_four((position.own ^ position.filled) | cell)
        return 128 * wins + 64 * blocks + 16 * (COLUMNS // 2 - abs(action - COLUMNS // 2))
