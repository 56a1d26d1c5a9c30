"""The rules of tic-tac-toe. Bit `3 * row + column` is a square."""

from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Array, Bytes
from plyground.envs.board_rules import BoardRules
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine

SQUARES = 9
BOARD = (1 << SQUARES) - 1
# Each octal digit is a row.
LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)

_HAS_LINE = np.array([any(marks & line == line for line in LINES) for marks in range(BOARD + 1)])
_LINES_THROUGH = np.array([sum(line >> square & 1 for line in LINES) for square in range(SQUARES)])
_pick_planes = lanes.bit_picker(bit + 64 * plane for bit in range(SQUARES) for plane in (0, 1))
_pick_squares = lanes.bit_picker(range(SQUARES))


class Marks(NamedTuple):
    """A position: the mover's marks and the other player's, as bitboards."""

    own: int
    other: int


@kernel(inline=True)
def has_line(marks: int) -> bool:
    return bool(_HAS_LINE[marks & BOARD])


class TicTacToeRules(BoardRules):
    @kernel(inline=True)
    def start(self) -> Marks:
        return Marks(0, 0)

    @kernel(inline=True)
    def legal(self, position: Marks) -> int:
        return (BOARD & ~(position.own | position.other)) * (not has_line(position.other))

    @kernel(inline=True)
    def play(self, position: Marks, action: int) -> Marks:
        return Marks(position.other, position.own | (1 << action))

    @kernel(inline=True)
    def score(self, position: Marks) -> int:
        """A win is worth 1, and 1 more for each square left empty."""
        empty = SQUARES - count_bits(position.own | position.other)
        return -(1 + empty) * has_line(position.other)

    @kernel(inline=True)
    def key(self, position: Marks) -> int:
        return combine(position.own, position.other)

    @kernel(inline=True)
    def swap_sides(self, position: Marks) -> Marks:
        return Marks(position.other, position.own)

    @kernel(inline=True)
    def encode(self, position: Marks, observation: Array) -> None:
        lanes.store(observation, 0, _pick_planes(position.own, position.other))

    @kernel(inline=True)
    def encode_actions(self, legal: int, mask: Bytes) -> None:
        lanes.store(mask, 0, _pick_squares(legal, 0))

    @kernel
    def decode(self, observation: Array) -> Marks:
        own = other = 0
        for square in range(SQUARES):
            own |= (observation[2 * square] != 0) << square
            other |= (observation[2 * square + 1] != 0) << square
        return Marks(own, other)

    @kernel(inline=True)
    def is_possible(self, position: Marks) -> bool:
        lead = count_bits(position.other) - count_bits(position.own)
        return position.own & position.other == 0 and 0 <= lead <= 1 and not has_line(position.own)

    @kernel(inline=True)
    def order_hint(self, position: Marks, action: int) -> int:
        """A winning move, then a block, then the centre, the corners and the sides."""
        wins = has_line(position.own | (1 << action))
        blocks = has_line(position.other | (1 << action))
        return int(128 * wins + 64 * blocks + 8 * _LINES_THROUGH[action])
