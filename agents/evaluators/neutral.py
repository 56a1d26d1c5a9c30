"""`eval=none`: a search that knows only the rules."""

from typing import ClassVar

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game


class Neutral(Evaluator):
    orders_moves: ClassVar[bool] = False

    @kernel(inline=True)
    def evaluate(self, position: Position, player: int) -> float:
        return 0.0


def make_neutral(game: Game) -> Evaluator:
    """Calls every unfinished position even."""
    return Neutral()
