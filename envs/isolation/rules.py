"""The rules of Isolation. Bit `width * row + column` is a square."""

from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.board_rules import BoardRules
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits, lowest_index, word
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine

MAX_SQUARES = 64
# Where a piece stands before its first move. It is also `lowest_index` of an empty bitboard.
UNPLACED = 64
OWN_PLANE, OTHER_PLANE, BLOCKED_PLANE = range(3)
PLANES = 3

# Boards are written a few squares at a time, and the last few overlap those before them.
_RUN = 16
_pick_run = lanes.bit_picker(range(_RUN))
_pick_blocked_run = lanes.bit_picker(
    square if plane == BLOCKED_PLANE else 64 for square in range(_RUN) for plane in range(PLANES)
)


class Knights(NamedTuple):
    """A position: the mover's square, the other's, and a bitboard of all squares landed on."""

    own: int
    other: int
    blocked: int


class IsolationRules(BoardRules):
    """
    Attributes:
        reach: By square, a bitboard of the squares a knight's move away. `reach[UNPLACED]` is
            the whole board.
    """

    width: int
    height: int
    reach: Words

    @kernel(inline=True)
    def start(self) -> Knights:
        return Knights(UNPLACED, UNPLACED, 0)

    @kernel(inline=True)
    def moves(self, square: int, blocked: int) -> int:
        """Where a piece on `square` can go."""
        return int(self.reach[square] & ~blocked)

    @kernel(inline=True)
    def blanks(self, position: Knights) -> int:
        return self.width * self.height - count_bits(position.blocked)

    @kernel(inline=True)
    def legal(self, position: Knights) -> int:
        return self.moves(position.own, position.blocked)

    @kernel(inline=True)
    def play(self, position: Knights, action: int) -> Knights:
        return Knights(position.other, action, position.blocked | (1 << action))

    @kernel(inline=True)
    def score(self, position: Knights) -> int:
        """The mover has lost. A win is worth 1, and 1 more for each square left blank."""
        return -1 - self.blanks(position)

    @kernel(inline=True)
    def key(self, position: Knights) -> int:
        return combine(position.blocked, position.own << 8 | position.other)

    @kernel(inline=True)
    def swap_sides(self, position: Knights) -> Knights:
        return Knights(position.other, position.own, position.blocked)

    @kernel(inline=True)
    def encode(self, position: Knights, observation: Array) -> None:
        squares = self.width * self.height
        if squares >= _RUN:
            for run in range(0, squares, _RUN):
                first = min(run, squares - _RUN)
                planes = _pick_blocked_run(position.blocked >> first, 0)
                lanes.store(observation, PLANES * first, planes)
        else:
            for square in range(squares):
                observation[PLANES * square + OWN_PLANE] = 0
                observation[PLANES * square + OTHER_PLANE] = 0
                observation[PLANES * square + BLOCKED_PLANE] = (position.blocked >> square) & 1
        if position.own != UNPLACED:
            observation[PLANES * position.own + OWN_PLANE] = 1
        if position.other != UNPLACED:
            observation[PLANES * position.other + OTHER_PLANE] = 1

    @kernel(inline=True)
    def encode_actions(self, legal: int, mask: Bytes) -> None:
        if len(mask) >= _RUN:
            for run in range(0, len(mask), _RUN):
                first = min(run, len(mask) - _RUN)
                lanes.store(mask, first, _pick_run(legal >> first, 0))
        else:
            for square in range(len(mask)):
                mask[square] = (legal >> square) & 1

    @kernel
    def decode(self, observation: Array) -> Knights:
        own = other = blocked = 0
        for square in range(self.width * self.height):
            own |= (observation[PLANES * square + OWN_PLANE] != 0) << square
            other |= (observation[PLANES * square + OTHER_PLANE] != 0) << square
            blocked |= (observation[PLANES * square + BLOCKED_PLANE] != 0) << square
        if count_bits(own) > 1 or count_bits(other) > 1:
            # A position cannot hold a second piece, so give one that `is_possible` refuses.
            blocked = 0
        return Knights(lowest_index(own), lowest_index(other), blocked)

    @kernel
    def is_possible(self, position: Knights) -> bool:
        own, other, blocked = position
        if own == UNPLACED:
            return blocked == (0 if other == UNPLACED else 1 << other)
        return other not in (UNPLACED, own) and (blocked >> own) & (blocked >> other) & 1 == 1

    @kernel(inline=True)
    def order_hint(self, position: Knights, action: int) -> int:
        """Squares with more ways onward, and above all one that the other could have used."""
        denies = (self.reach[position.other] >> action) & 1
        return int(24 * count_bits(self.moves(action, position.blocked)) + 32 * denies)


def make_rules(width: int, height: int) -> IsolationRules:
    cells = [divmod(square, width) for square in range(width * height)]
    reach = np.zeros(UNPLACED + 1, np.int64)
    for square, (row, column) in enumerate(cells):
        # Two steps one way and one the other are the only offsets whose product is 2.
        jumps = (abs((row - to_row) * (column - to_column)) == 2 for to_row, to_column in cells)
        reach[square] = word(sum(is_jump << target for target, is_jump in enumerate(jumps)))
    reach[UNPLACED] = word((1 << len(cells)) - 1)
    reach.flags.writeable = False
    return IsolationRules(width=width, height=height, reach=reach)
