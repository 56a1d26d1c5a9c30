"""The coin arena's values in the browser page."""

from collections.abc import Sequence

import numpy as np

from plyground.agents.analysis import Analyser, Value, signed
from plyground.envs.coin_arena.rules import COIN_SEED


class ArenaAnalyser(Analyser):
    _AGENT, _TICKS, _SAMPLES = "planner", 15, 24
    about = f"Values are the score to expect from the next {_TICKS} ticks"
    graph_title = "The first player's lead in points"

    def position(self) -> Value:
        lead = self.returns[0] - self.returns[1]
        return Value(lead, signed(lead), exact=True)

    def moves(self, seat: int) -> Sequence[Value]:
        starts = np.tile(self.state.words, (self._SAMPLES, 1))
        # Each sample draws other coins, so the values give nothing away.
        starts[:, COIN_SEED] = 0
        paid = (
            self.play_on(self._AGENT, starts.copy(), seat, [action] * len(starts), self._TICKS)
            for action in self.state.legal_actions(seat)
        )
        return [Value(float(each.mean()), f"{each.mean():.1f}") for each in paid]
