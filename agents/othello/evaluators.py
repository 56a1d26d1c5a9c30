"""Hand-made Othello evaluators."""

from typing import ClassVar, cast

from plyground.agents.evaluators.evaluator import MOVER, Evaluator
from plyground.envs.compiled.bits import count_bits, shift_right
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.envs.othello.bitboards import (
    CORNERS,
    FILE_A,
    FILE_H,
    RANK_1,
    RANK_8,
    moves,
    neighbours,
)
from plyground.envs.othello.rules import Discs
from plyground.envs.othello.sized_rules import SizedRules

_EDGES = FILE_A | FILE_H | RANK_1 | RANK_8

# `classic` weighs its features in discs.
_CORNER, _ANCHORED, _X_SQUARE, _C_SQUARE = 4.0, 1.0, -4.0, -1.0
_MOVE, _FRONTIER = 1.0, -0.5
_EMPTIES_WHEN_DISCS_COUNT = 12


class OthelloEvaluator(Evaluator):
    """An evaluator in discs, for which one side's gain is the other's loss."""

    scale: ClassVar[float] = 16.0

    @kernel
    def advantage(self, own: int, other: int) -> float:
        """The value for the mover."""
        raise NotImplementedError

    @kernel(inline=True)
    def evaluate(self, position: Discs, player: int) -> float:
        value = self.advantage(position.own, position.other)
        return value if player == MOVER else -value


class DiscDifference(OthelloEvaluator):
    @kernel(inline=True)
    def advantage(self, own: int, other: int) -> float:
        return float(count_bits(own) - count_bits(other))


class Mobility(OthelloEvaluator):
    scale: ClassVar[float] = 8.0

    @kernel(inline=True)
    def advantage(self, own: int, other: int) -> float:
        return float(count_bits(moves(own, other)) - count_bits(moves(other, own)))


class Classic(OthelloEvaluator):
    grain: ClassVar[float] = 0.25

    @kernel
    def advantage(self, own: int, other: int) -> float:
        return _classic_side(own, other) - _classic_side(other, own)


@kernel(inline=True)
def _classic_side(own: int, other: int) -> float:
    empty = ~(own | other)
    beside_open_corner = own & neighbours(empty & CORNERS)
    value = (
        _CORNER * count_bits(own & CORNERS)
        + _ANCHORED * count_bits(_anchored(own))
        + _X_SQUARE * count_bits(beside_open_corner & ~_EDGES)
        + _C_SQUARE * count_bits(beside_open_corner & _EDGES)
        + _MOVE * count_bits(moves(own, other))
        + _FRONTIER * count_bits(own & neighbours(empty))
    )
    lateness = max(0.0, 1.0 - count_bits(empty) / _EMPTIES_WHEN_DISCS_COUNT)
    return value + lateness * count_bits(own)


@kernel(inline=True)
def _anchored(own: int) -> int:
    """Edge discs joined to a corner by discs of their own colour: they can never be flipped."""
    anchored = own & CORNERS
    if anchored:
        for _ in range(6):
            sideways = ((anchored << 1) & ~FILE_A) | ((anchored >> 1) & ~FILE_H)
            anchored |= own & _EDGES & (sideways | (anchored << 8) | shift_right(anchored, 8))
    return anchored


def make_discs(game: Game) -> Evaluator:
    """The difference in discs."""
    return DiscDifference()


def make_mobility(game: Game) -> Evaluator:
    """The difference in legal moves."""
    return Mobility()


def make_classic(game: Game) -> Evaluator:
    """Corners, safe edges, mobility and frontier, with discs counting near the end."""
    return Classic()


class SmallBoard(OthelloEvaluator):
    """For a smaller board: mobility, and corners less half of the discs that give one away."""

    scale: ClassVar[float] = 8.0

    rules: SizedRules
    per_corner: float

    @kernel
    def advantage(self, own: int, other: int) -> float:
        return self._side(own, other) - self._side(other, own)

    @kernel(inline=True)
    def _side(self, own: int, other: int) -> float:
        corners = self.rules.corners
        exposed = count_bits(own & neighbours(corners & ~(own | other)))
        mobility = count_bits(moves(own, other) & self.rules.board)
        return mobility + self.per_corner * (count_bits(own & corners) - exposed / 2)


def make_small_mobility(game: Game) -> Evaluator:
    """The difference in legal moves."""
    return SmallBoard(rules=cast(SizedRules, game.rules), per_corner=0.0)


def make_small_classic(game: Game) -> Evaluator:
    """Corners and mobility."""
    return SmallBoard(rules=cast(SizedRules, game.rules), per_corner=_CORNER)
