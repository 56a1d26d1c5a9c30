"""`best` at dice."""

from plyground.agents.dice.value_iteration import make_value_iteration
from plyground.agents.policy import PolicyAgent
from plyground.envs.dice.game import Dice
from plyground.envs.errors import check_number


def make_best(game: Dice, *, time: float = 0.1) -> PolicyAgent:
    """The optimal policy, which needs none of its time."""
    check_number("time", time, 0, above=True)
    return make_value_iteration(game)
