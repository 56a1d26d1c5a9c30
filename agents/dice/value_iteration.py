"""`value_iteration`: in-place sweeps over the dice game's exact model."""

from dataclasses import dataclass

import numpy as np

from plyground.agents.compiled_agent import IMPOSSIBLE_POSITION, CompiledAgent, KernelPolicy
from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.dice.game import Dice
from plyground.envs.dice.model import TransitionModel, find_state
from plyground.support.errors import PlygroundError, check_number
from plyground.support.threads import check_stop

DEFAULT_THETA = 1e-10
MAX_SWEEPS = 200_000
# A change below this share of the largest payout is rounding, whatever theta asks for.
_RESOLUTION = 1e-12


@dataclass(frozen=True, eq=False)
class Solution:
    """
    Attributes:
        values: (states,)
        action_values: (states, actions)
        changes: The largest change of a value in each sweep.
    """

    values: Floats
    action_values: Floats
    changes: tuple[float, ...]

    @property
    def actions(self) -> Words:
        """Each state's best action. Ties go to the highest, so stopping beats an equal reroll."""
        last = self.action_values.shape[1] - 1
        best: Words = last - self.action_values[:, ::-1].argmax(axis=1)
        return best


def value_iteration(
    model: TransitionModel, gamma: float = 1.0, theta: float = DEFAULT_THETA
) -> Solution:
    """Sweep the states in order, from values of 0, until none changes by `theta` or more."""
    gamma = check_number("gamma", gamma, 0, 1)
    theta = check_number("theta", theta, 0, above=True)
    tolerance = max(theta, _RESOLUTION * np.abs(model.payouts).max())
    values, worth = np.zeros(len(model.faces)), np.zeros(model.hand_count)
    changes: list[float] = []
    while not changes or changes[-1] >= tolerance:
        if len(changes) == MAX_SWEEPS:
            raise PlygroundError(
                f"values still change by {changes[-1]:.2g} after {MAX_SWEEPS:,} sweeps: "
                "raise theta or lower gamma"
            )
        check_stop()
        changes.append(
            _sweep(model.hands, model.arrivals, model.payouts, model.penalty, gamma, values, worth)
        )
    return Solution(values, model.action_values(values, gamma), tuple(changes))


@kernel
def _sweep(
    hands: Words,
    arrivals: Floats,
    payouts: Floats,
    penalty: float,
    gamma: float,
    values: Floats,
    worth: Floats,
) -> float:
    """`worth` is each hand's expected next value. Keeping it current saves every sum over rolls."""
    # Summed afresh for each sweep: rounding errors that pile up would keep the values drifting.
    worth[:] = 0.0
    for state in range(len(values)):
        for action in range(hands.shape[1]):
            worth[hands[state, action]] += arrivals[state, action] * values[state]
    largest = 0.0
    for state in range(len(values)):
        best = payouts[state]
        for hand in hands[state]:
            best = max(best, gamma * worth[hand] - penalty)
        change = best - values[state]
        values[state] = best
        for action in range(hands.shape[1]):
            worth[hands[state, action]] += arrivals[state, action] * change
        largest = max(largest, abs(change))
    return largest


class Greedy(KernelPolicy):
    faces: Words
    sides: int
    action_values: Floats

    @kernel
    def choose(self, observation: Array, mask: Bytes, seed: int) -> int:
        state = find_state(self.faces, self.sides, observation)
        if state < 0:
            return IMPOSSIBLE_POSITION
        best_action, best = 0, -np.inf
        for action in range(len(mask)):
            if mask[action] and self.action_values[state, action] >= best:
                best_action, best = action, self.action_values[state, action]
        return best_action


def make_value_iteration(
    game: Dice, *, gamma: float = 1.0, theta: float = DEFAULT_THETA
) -> CompiledAgent:
    """Solves the game when it is made, and then plays the action of the highest value."""
    model = game.transition_model()
    action_values = value_iteration(model, gamma, theta).action_values
    action_values.flags.writeable = False
    return CompiledAgent(
        game, Greedy(faces=model.faces, sides=model.sides, action_values=action_values)
    )


def make_best(game: Dice, *, time: float = 0.1) -> CompiledAgent:
    """The optimal policy, which needs none of its time."""
    check_number("time", time, 0, above=True)
    return make_value_iteration(game)
