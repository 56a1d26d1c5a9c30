"""The contract between a search and an evaluator, and `none`, which values every position at 0."""

import math
from typing import ClassVar

import numpy as np

from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.game import Game

# Positions carry no colours, so a player is named by whose turn it is.
MOVER, WAITER = 0, 1


class Evaluator(Compiled):
    """A guess at the value of a position. Searches score finished games themselves.

    Attributes:
        scale: `tanh(value / scale)` maps a value to [-1, 1].
        grain: The smallest difference of values that matters.
        orders_moves: Whether it is cheap and good enough to sort moves by.
        selective_search: The "module:factory" of a search with ProbCut that is fitted to it.
    """

    scale: ClassVar[float] = 1.0
    grain: ClassVar[float] = 1.0
    orders_moves: ClassVar[bool] = True
    selective_search: ClassVar[str] = ""

    @kernel
    def evaluate(self, position: Position, player: int) -> float:
        """The value for `player`, `MOVER` or `WAITER`. It need not be minus the other's."""
        raise NotImplementedError

    @kernel(inline=True)
    def begin(self, seed: int) -> None:
        """A search starts. An evaluator that samples takes its seed here."""

    @kernel(inline=True)
    def leaf_value(self, position: Position, ply: int) -> float:
        """The searching player's opinion `ply` plies down, signed for whoever moves there."""
        player = ply & 1
        # Tables hold float32, and a value must come back from one unchanged.
        value = np.float64(np.float32(self.evaluate(position, player)))
        return value if player == MOVER else -value

    @kernel(inline=True)
    def expected_result(self, position: Position, ply: int) -> float:
        """`leaf_value` from -1, a sure loss, to 1, a sure win."""
        return math.tanh(self.leaf_value(position, ply) / self.scale)


class Neutral(Evaluator):
    orders_moves: ClassVar[bool] = False

    @kernel(inline=True)
    def evaluate(self, position: Position, player: int) -> float:
        return 0.0


def make_neutral(game: Game) -> Evaluator:
    """Calls every unfinished position even."""
    return Neutral()
