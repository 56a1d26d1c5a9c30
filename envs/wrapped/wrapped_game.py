"""What the games of other libraries share."""

from collections.abc import Sequence

from plyground.envs.arrays import Array
from plyground.envs.python_game import PythonGame

# The one action of a player who has no move, while others move at once.
SIT_OUT = 0


class WrappedGame(PythonGame):
    # What to declare, if a forfeit costs too much for anything to be learnt beside it.
    forfeit_advice: str | None = None

    def twin(self) -> "WrappedGame | None":
        """Another spec of the very same rules and states, which stored files may name."""
        raise NotImplementedError

    def twins_view(self, observations: Array) -> Array | None:
        """Rows of observations as the `twin` shows them, if they hold enough for that."""
        return observations

    def _pay_forfeit(self, offender: int, lowest: float, earned: float) -> Sequence[float]:
        """The offender, who has `earned` this so far, ends with at most the `lowest` return."""
        # In a zero-sum match a forfeit stands in place of what was earned, and elsewhere it adds.
        lost = lowest - (max(earned, 0) if self.zero_sum else earned)
        others = -lost / max(self.players - 1, 1) if self.zero_sum else 0.0
        return [lost if seat == offender else others for seat in range(self.players)]
