"""The coin arena's values in the browser page."""

from collections.abc import Sequence

import numpy as np

from plyground.agents.analysis import AgentPool, Analyser, Value, signed
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.coin_arena.rules import COIN_SEED
from plyground.envs.playthrough import Playthrough
from plyground.support.errors import PlygroundError


class ArenaAnalyser(Analyser):
    game: CoinArena

    _AGENT, _TICKS, _SAMPLES = "planner", 15, 24
    about = f"Values are the score to expect from the next {_TICKS} ticks"

    def __init__(self, playthrough: Playthrough, pool: AgentPool) -> None:
        super().__init__(playthrough, pool)
        if self.game.reward == "own":
            self.graph_title = "The first player's lead in points"

    def position(self) -> Value:
        if self.game.reward == "team":
            return super().position()
        lead = self.returns[0] - max(self.returns[1:])
        return Value(lead, signed(lead), exact=True)

    def moves(self, seat: int) -> Sequence[Value]:
        if self.game.sight is not None:
            raise PlygroundError("the values would give away what is out of sight")
        starts = np.tile(self.state.words, (self._SAMPLES, 1))
        # Each sample draws other coins, so the values give nothing away.
        starts[:, COIN_SEED] = 0
        paid = (
            self.play_on(self._AGENT, starts.copy(), seat, [action] * len(starts), self._TICKS)
            for action in self.state.legal_actions(seat)
        )
        return [Value(float(each.mean()), f"{each.mean():.1f}") for each in paid]
