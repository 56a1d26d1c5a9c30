"""Isolation as the agents of Udacity's course see it."""

from plyground.envs.compiled.kernel import kernel
from plyground.envs.isolation.game import Isolation
from plyground.envs.isolation.rules import IsolationRules, Knights


class _CourseRules(IsolationRules):
    @kernel(inline=True)
    def score(self, position: Knights) -> int:
        return -1


class CourseIsolation(Isolation):
    """The same game, but to a search all losses are alike, and so are all wins.

    So a search that sees a forced loss plays any move, where ours resists for as long as it can.
    That is worth about five points against a random player.
    """

    def __init__(self) -> None:
        super().__init__()
        self.rules = _CourseRules(width=self.width, height=self.height, reach=self.rules.reach)
