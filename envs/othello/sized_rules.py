"""Othello on a smaller board, which lies in the top left corner of the usual bitboards."""

from typing import ClassVar

from plyground.envs.arrays import Array
from plyground.envs.board_rules import BoardRules
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine
from plyground.envs.othello.bitboards import flips, moves
from plyground.envs.othello.rules import Discs


class SizedRules(BoardRules):
    """The pass, action `size * size`, fits among the bits of `legal`, so it is a move like any."""

    win_bonus: ClassVar[float] = 0.0

    size: int
    board: int
    corners: int

    @kernel(inline=True)
    def _square(self, action: int) -> int:
        return 8 * (action // self.size) + action % self.size

    @kernel(inline=True)
    def start(self) -> Discs:
        first = 9 * (self.size // 2 - 1)
        return Discs(0x0102 << first, 0x0201 << first)

    @kernel
    def legal(self, position: Discs) -> int:
        squares, actions = moves(position.own, position.other) & self.board, 0
        if squares == 0:
            return (moves(position.other, position.own) & self.board != 0) << self.size**2
        for row in range(self.size):
            actions |= (squares >> 8 * row & 0xFF) << self.size * row
        return actions

    @kernel
    def play(self, position: Discs, action: int) -> Discs:
        if action == self.size**2:
            return self.swap_sides(position)
        square = self._square(action)
        flipped = flips(position.own, position.other, square)
        return Discs(position.other ^ flipped, position.own | flipped | (1 << square))

    @kernel
    def score(self, position: Discs) -> int:
        """The difference in discs, with the empty squares given to the winner."""
        lead = count_bits(position.own) - count_bits(position.other)
        empty = count_bits(self.board & ~(position.own | position.other))
        return lead + empty * ((lead > 0) - (lead < 0))

    @kernel(inline=True)
    def key(self, position: Discs) -> int:
        return combine(position.own, position.other)

    @kernel(inline=True)
    def swap_sides(self, position: Discs) -> Discs:
        return Discs(position.other, position.own)

    @kernel
    def encode(self, position: Discs, observation: Array) -> None:
        for action in range(self.size**2):
            observation[2 * action] = position.own >> self._square(action) & 1
            observation[2 * action + 1] = position.other >> self._square(action) & 1

    @kernel
    def decode(self, observation: Array) -> Discs:
        own = other = 0
        for action in range(self.size**2):
            own |= (observation[2 * action] != 0) << self._square(action)
            other |= (observation[2 * action + 1] != 0) << self._square(action)
        return Discs(own, other)

    @kernel
    def is_possible(self, position: Discs) -> bool:
        centre = self.start().own | self.start().other
        return position.own & position.other == 0 and centre & ~(position.own | position.other) == 0

    @kernel(inline=True)
    def order_hint(self, position: Discs, action: int) -> int:
        return 32 * (self.corners >> self._square(action) & 1)


def make_sized_rules(size: int) -> SizedRules:
    row, ends = (1 << size) - 1, 1 | 1 << size - 1
    board = sum(row << 8 * rank for rank in range(size))
    return SizedRules(size=size, board=board, corners=ends | ends << 8 * (size - 1))
