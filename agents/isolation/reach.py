"""`eval=reach`: mobility in Isolation, looked at a few moves ahead."""

from typing import ClassVar

from plyground.agents.evaluators.evaluator import MOVER, Evaluator
from plyground.agents.isolation.regions import Jumps, make_jumps
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.isolation.game import Isolation
from plyground.envs.isolation.rules import IsolationRules, Knights


class Reach(Evaluator):
    scale: ClassVar[float] = 16.0

    rules: IsolationRules
    jumps: Jumps

    @kernel(inline=True)
    def evaluate(self, position: Knights, player: int) -> float:
        own, other, blocked = position
        lead = self.room(own, blocked) - self.room(other, blocked)
        return float(lead if player == MOVER else -lead)

    @kernel(inline=True)
    def room(self, square: int, blocked: int) -> int:
        second = self.jumps.spread(self.rules.moves(square, blocked)) & ~blocked
        third = self.jumps.spread(second) & ~blocked
        return count_bits(second) + count_bits(third)


def make_reach(game: Isolation) -> Reach:
    """The lead in squares that can be reached in two moves, and in three."""
    return Reach(rules=game.rules, jumps=make_jumps(game.rules))
