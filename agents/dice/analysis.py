"""The dice game's values in the browser page."""

import functools
from collections.abc import Sequence

from plyground.agents.analysis import Analyser, Value
from plyground.agents.dice.value_iteration import value_iteration
from plyground.envs.arrays import Floats
from plyground.envs.dice.game import Dice
from plyground.envs.dice.model import TransitionModel


class DiceAnalyser(Analyser):
    game: Dice
    about = "Values are the final score to expect with perfect play"
    graph_title = "The final score to expect"

    def position(self) -> Value:
        return self._total(0) if self.state.is_over else max(self.moves(0))

    def moves(self, seat: int) -> Sequence[Value]:
        model, action_values = _solve(self.game)
        values = action_values[model.index(self.state.observation())]
        return [self._total(values[action]) for action in self.state.legal_actions()]

    def _total(self, to_come: float) -> Value:
        total = float(self.returns[0] + to_come)
        return Value(total, f"{total:.2f}", exact=True)


@functools.lru_cache(maxsize=4)
def _solve(game: Dice) -> tuple[TransitionModel, Floats]:
    model = game.transition_model()
    return model, value_iteration(model).action_values
