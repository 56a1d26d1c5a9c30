"""The contract between a search and an evaluator, and `none`, which values every position at 0."""

import math
from typing import ClassVar

from plyground.agents.spaces.space import MOVER, WAITER, Space
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.game import Game

__all__ = ["MOVER", "WAITER", "Evaluator", "make_neutral"]


class Evaluator(Compiled):
    """A guess at the value of a position. Searches score finished games themselves.

    On a grid its unit is its own. In any other game it guesses what is still to be paid.

    Attributes:
        scale: On a grid, `tanh(value / scale)` maps a value to [-1, 1].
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
    def guess(self, space: Space, position: Position, player: int) -> float:
        """`evaluate`, for an evaluator that needs the space to read a position."""
        return self.evaluate(position, player)

    @kernel(inline=True)
    def guess_both(self, space: Space, position: Position) -> float:
        """The mover's value where the game is not zero-sum. `waiters_value` then has the other."""
        return space.temper(self.guess(space, position, MOVER))

    @kernel(inline=True)
    def waiters_value(self, movers: float) -> float:
        return -movers

    @kernel(inline=True)
    def begin(self, seed: int) -> None:
        """A search starts. An evaluator that samples takes its seed here."""

    @kernel(inline=True)
    def leaf_value(self, space: Space, position: Position, ply: int) -> float:
        """The searching player's opinion `ply` plies down, signed for whoever moves there."""
        if not space.is_zero_sum:
            return self.guess_both(space, position)
        player = space.searcher(ply)
        value = space.temper(self.guess(space, position, player))
        return value if player == MOVER else -value

    @kernel(inline=True)
    def expected_return(self, space: Space, position: Position, ply: int) -> float:
        """`leaf_value` as what the mover is still to be paid."""
        value = self.leaf_value(space, position, ply)
        return math.tanh(value / self.scale) if space.has_scores else value


class Neutral(Evaluator):
    orders_moves: ClassVar[bool] = False

    @kernel(inline=True)
    def evaluate(self, position: Position, player: int) -> float:
        return 0.0


def make_neutral(game: Game) -> Evaluator:
    """Calls every unfinished position even."""
    return Neutral()
