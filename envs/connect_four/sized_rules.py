"""Connect Four on a board of another size. Bit `(rows + 1) * column + level` is a cell."""

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.board_rules import BoardRules
from plyground.envs.compiled.bits import (
    count_bits,
    lowest_bit,
    shift_right,
    without_lowest,
    word,
    wrapping_add,
)
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine
from plyground.envs.connect_four.rules import Stones


class SizedRules(BoardRules):
    """The usual rules, with fields in place of constants.

    Attributes:
        steps: How many bits apart the cells of a line are, in each direction.
        cells: The bit of each cell, in the order of an observation.
    """

    rows: int
    columns: int
    connect: int
    bottom_row: int
    steps: Words
    cells: Words

    @kernel(inline=True)
    def has_line(self, stones: int) -> bool:
        starts = 0
        for step in self.steps:
            run = stones
            for _ in range(self.connect - 1):
                run &= shift_right(run, step)
            starts |= run
        return starts != 0

    @kernel(inline=True)
    def _landing(self, filled: int, column: int) -> int:
        return wrapping_add(filled, 1 << (self.rows + 1) * column) & ~filled

    @kernel(inline=True)
    def start(self) -> Stones:
        return Stones(0, 0)

    @kernel
    def legal(self, position: Stones) -> int:
        columns = 0
        for column in range(self.columns):
            columns |= (~position.filled >> self.cells[column] & 1) << column
        return columns * (not self.has_line(position.own ^ position.filled))

    @kernel(inline=True)
    def play(self, position: Stones, action: int) -> Stones:
        own, filled = position
        return Stones(own ^ filled, filled | self._landing(filled, action))

    @kernel
    def score(self, position: Stones) -> int:
        """As on the usual board, a win with a player's last stone is worth 1."""
        other = position.own ^ position.filled
        return (count_bits(other) - (len(self.cells) + 1) // 2 - 1) * self.has_line(other)

    @kernel(inline=True)
    def key(self, position: Stones) -> int:
        return combine(position.own, position.filled)

    @kernel(inline=True)
    def swap_sides(self, position: Stones) -> Stones:
        return Stones(position.own ^ position.filled, position.filled)

    @kernel
    def encode(self, position: Stones, observation: Array) -> None:
        for index, cell in enumerate(self.cells):
            observation[2 * index] = position.own >> cell & 1
            observation[2 * index + 1] = (position.own ^ position.filled) >> cell & 1

    @kernel
    def decode(self, observation: Array) -> Stones:
        own = other = 0
        for index, cell in enumerate(self.cells):
            own |= (observation[2 * index] != 0) << cell
            other |= (observation[2 * index + 1] != 0) << cell
        return Stones(own, own ^ other)

    @kernel
    def is_possible(self, position: Stones) -> bool:
        own, filled = position
        other, floating = own ^ filled, wrapping_add(filled, self.bottom_row) & filled
        tops = other & ~(filled >> 1)
        while tops and self.has_line(other ^ lowest_bit(tops)):
            tops = without_lowest(tops)
        is_in_turn = 0 <= count_bits(other) - count_bits(own) <= 1 and (tops != 0 or filled == 0)
        return is_in_turn and not (own & ~filled or floating or self.has_line(own))

    @kernel
    def order_hint(self, position: Stones, action: int) -> int:
        """A winning move, then a block, then columns from the centre outward."""
        cell = self._landing(position.filled, action)
        wins = self.has_line(position.own | cell)
        blocks = self.has_line((position.own ^ position.filled) | cell)
        return 128 * wins + 64 * blocks + self.columns - abs(2 * action + 1 - self.columns)


def make_sized_rules(rows: int, columns: int, connect: int) -> SizedRules:
    stride = rows + 1
    cells = stride * np.arange(columns) + np.arange(rows)[::-1, None]
    return SizedRules(
        rows=rows,
        columns=columns,
        connect=connect,
        bottom_row=word(sum(1 << stride * column for column in range(columns))),
        # A shift of 64 bits or more is undefined, and one column has no need of it.
        steps=np.array([1, stride - 1, stride, stride + 1] if columns > 1 else [1], np.int64),
        cells=cells.ravel().astype(np.int64),
    )
