"""The rules of Othello."""

from typing import ClassVar, NamedTuple

import numpy as np

from plyground.envs.arrays import Array
from plyground.envs.board_rules import PASS, BoardRules
from plyground.envs.compiled import lanes
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine
from plyground.envs.othello.bitboards import final_score, flips, moves

_D4, _E4, _D5, _E5 = 1 << 27, 1 << 28, 1 << 35, 1 << 36
_CENTRE = _D4 | _E4 | _D5 | _E5

# Corners first, and last the squares that give a corner away.
_QUADRANT_APPEAL = np.array([[9, 2, 7, 6], [2, 0, 3, 4], [7, 3, 6, 5], [6, 4, 5, 0]], np.int64)
_APPEAL = 28 * np.pad(_QUADRANT_APPEAL, (0, 4), mode="symmetric").ravel()


class Discs(NamedTuple):
    """A position: the mover's discs and the other player's, as bitboards."""

    own: int
    other: int


class OthelloRules(BoardRules):
    win_bonus: ClassVar[float] = 0.0

    @kernel(inline=True)
    def start(self) -> Discs:
        return Discs(_E4 | _D5, _D4 | _E5)

    @kernel(inline=True)
    def legal(self, position: Discs) -> int:
        return moves(position.own, position.other)

    @kernel
    def can_pass(self, position: Discs) -> bool:
        return moves(position.other, position.own) != 0

    @kernel(inline=True)
    def play(self, position: Discs, action: int) -> Discs:
        if action == PASS:
            return self.swap_sides(position)
        flipped = flips(position.own, position.other, action)
        return Discs(position.other ^ flipped, position.own | flipped | (1 << action))

    @kernel(inline=True)
    def score(self, position: Discs) -> int:
        return final_score(position.own, position.other)

    @kernel(inline=True)
    def key(self, position: Discs) -> int:
        return combine(position.own, position.other)

    @kernel(inline=True)
    def swap_sides(self, position: Discs) -> Discs:
        return Discs(position.other, position.own)

    @kernel(inline=True)
    def encode(self, position: Discs, observation: Array) -> None:
        own, other = lanes.spread_bits(position.own), lanes.spread_bits(position.other)
        lanes.store(observation, 0, lanes.interleave(own, other))

    @kernel
    def decode(self, observation: Array) -> Discs:
        own = other = 0
        for square in range(64):
            own |= (observation[2 * square] != 0) << square
            other |= (observation[2 * square + 1] != 0) << square
        return Discs(own, other)

    @kernel(inline=True)
    def is_possible(self, position: Discs) -> bool:
        occupied = position.own | position.other
        return position.own & position.other == 0 and occupied & _CENTRE == _CENTRE

    @kernel(inline=True)
    def order_hint(self, position: Discs, action: int) -> int:
        return int(_APPEAL[action])
