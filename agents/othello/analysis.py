"""Othello's values in a review."""

import math

from plyground.agents.analysis import AgentPool, SearchAnalyser
from plyground.agents.search.budget import UNLIMITED
from plyground.envs.playthrough import Playthrough

_SELECTIVE = "alphabeta:depth=18,nodes=2000000,eval=nn,probcut=1.25"
# Of the evaluators for a smaller board, only this one foresees the final lead.
_PLAYOUTS = "alphabeta:depth=5,nodes=20000,eval=rollout,samples=32"
_ALWAYS_SOLVED, _OFTEN_SOLVED = 20, 24


class OthelloAnalyser(SearchAnalyser):
    def __init__(self, playthrough: Playthrough, pool: AgentPool) -> None:
        super().__init__(playthrough, pool)
        self.review_search, self.unit = _PLAYOUTS if self.game.options else _SELECTIVE, "discs"

    def review_nodes(self) -> int:
        empties = (self.state.observation().sum(axis=2) == 0).sum()
        if empties <= _ALWAYS_SOLVED and not self.game.options:
            return UNLIMITED
        # Each further square costs more than twice as much.
        return super().review_nodes() if empties <= _OFTEN_SOLVED + math.log2(self.effort) else 0
