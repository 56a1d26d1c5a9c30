"""The travelling salesman's values in the browser page."""

from collections.abc import Sequence

import numpy as np

from plyground.agents.analysis import Analyser, Value
from plyground.support.errors import PlygroundError


class TourAnalyser(Analyser):
    # It never needs this time, but with a clock it plans once a row and not once a move.
    _AGENT, _MOST_CITIES = "ga:time=60", 60
    about = "Values are the tour's length if ga finishes it"
    graph_title = "The tour's length; higher is shorter"
    unit = "units of length"

    def position(self) -> Value:
        return self._finish([None])[0]

    def moves(self, seat: int) -> Sequence[Value]:
        return self._finish(self.state.legal_actions())

    def _finish(self, firsts: Sequence[int | None]) -> list[Value]:
        if self.game.action_count > self._MOST_CITIES:
            raise PlygroundError(f"there are values for at most {self._MOST_CITIES} cities")
        starts = np.tile(self.state.words, (len(firsts), 1))
        paid = self.play_on(self._AGENT, starts, 0, firsts, self.game.action_count)
        lengths = (-self.returns[0] - paid).tolist()
        # With one city left to choose, no planner has a say.
        exact = len(self.state.legal_actions()) <= 1 + (firsts[0] is not None)
        return [Value(-each, f"{each:.{2 if each < 100 else 0}f}", exact) for each in lengths]
