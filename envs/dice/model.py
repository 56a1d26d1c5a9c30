"""The dice game as a Markov decision process, exactly."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.dice.rules import DiceRules
from plyground.support.errors import PlygroundError, check_integer

MAX_STATE_ACTIONS = 1 << 24


@dataclass(frozen=True, eq=False)
class TransitionModel:
    """A state is the sorted faces; the last action, which holds all dice, ends the game.

    What a reroll leads to depends only on the faces that it holds, its *hand*. A hand can only
    become a state that could hold it again, so one entry for each state and action describes
    both directions, where a table of next states would need `states` times as many.

    Attributes:
        faces: (states, dice) each die's index into the game's `values`, in dictionary order.
        start: (states,) the chance of each first roll.
        payouts: (states,) the reward for holding all dice.
        hands: (states, actions - 1) the hand that each reroll holds.
        arrivals: (states, actions - 1) the chance that this hand is rolled into this state. Where
            several actions hold the same hand, the first has it and the others have 0.
    """

    sides: int
    penalty: float
    max_rolls: int
    faces: Words
    start: Floats
    payouts: Floats
    hands: Words
    arrivals: Floats
    hand_count: int

    @property
    def observations(self) -> Bytes:
        """(states, dice, sides) what an agent sees in each state."""
        return np.eye(self.sides, dtype=np.int8)[self.faces]

    def index(self, observation: Array) -> int:
        """The state that an observation shows."""
        seen = np.asarray(observation)
        if seen.shape == (self.faces.shape[1], self.sides):
            state = find_state(self.faces, self.sides, (seen != 0).astype(np.int8).reshape(-1))
            if state >= 0:
                return state
        raise PlygroundError("an observation of dice has one face in each row, in rising order")

    def transitions(self, state: int, action: int) -> tuple[Words, Floats, float]:
        """The next states, their chances and the reward. There are none if the game ends."""
        states, rerolls = self.hands.shape
        check_integer("state", state, 0, states - 1)
        if check_integer("action", action, 0, rerolls) == rerolls:
            return np.zeros(0, np.int64), np.zeros(0), float(self.payouts[state])
        chances = (self.arrivals * (self.hands == self.hands[state, action])).sum(axis=1)
        return np.flatnonzero(chances), chances[chances > 0], -self.penalty

    def action_values(self, values: Floats, gamma: float = 1.0) -> Floats:
        """(states, actions) each action's reward, plus the discounted value of what follows."""
        weighted = self.arrivals * values[:, None]
        worth = np.bincount(self.hands.ravel(), weighted.ravel(), self.hand_count)
        return np.column_stack([gamma * worth[self.hands] - self.penalty, self.payouts])

    def advance(self, rerolls: Floats) -> Floats:
        """The chance of each next state, from the chance of each (state, reroll)."""
        held = np.bincount(self.hands.ravel(), rerolls.ravel(), self.hand_count)
        reached: Floats = (self.arrivals * held[self.hands]).sum(axis=1)
        return reached


@kernel
def find_state(faces: Words, sides: int, observation: Bytes) -> int:
    """The row of `faces` that a flattened observation shows, or -1."""
    wanted = 0
    for die in range(faces.shape[1]):
        marks = shown = 0
        for face in range(sides):
            marks += observation[die * sides + face] != 0
            shown += face * (observation[die * sides + face] != 0)
        if marks != 1:
            return -1
        wanted = wanted * sides + shown
    low, high = 0, len(faces)
    while low < high:
        middle, code = (low + high) // 2, 0
        for face in faces[middle]:
            code = code * sides + face
        if code == wanted:
            return middle
        low, high = (middle + 1, high) if code < wanted else (low, middle)
    return -1


@kernel
def _fill_payouts(rules: DiceRules, faces: Words, payouts: Floats) -> None:
    for state in range(len(faces)):
        payouts[state] = rules.payout(faces[state])


class _Rolls:
    """Every sorted roll of some number of dice, with its chance."""

    def __init__(self, dice: int, bias: Floats) -> None:
        rolls = list(itertools.combinations_with_replacement(range(len(bias)), dice))
        self.faces = np.array(rolls, np.int64).reshape(len(rolls), dice)
        self._places = len(bias) ** np.arange(dice)[::-1]
        self._codes = self.faces @ self._places
        # The multinomial: the k-th die to show a face divides the number of orders by k.
        repeats = np.tril(self.faces[:, :, None] == self.faces[:, None, :]).sum(axis=2)
        self.chances = math.factorial(dice) * (bias[self.faces] / repeats).prod(axis=1)

    def find(self, faces: Words) -> Words:
        return np.searchsorted(self._codes, faces @ self._places)


def make_model(rules: DiceRules, bias: Floats) -> TransitionModel:
    dice, sides = rules.dice, len(bias)
    states, rerolls = math.comb(dice + sides - 1, dice), (1 << dice) - 1
    if states << dice > MAX_STATE_ACTIONS:
        raise PlygroundError(
            f"{dice} dice of {sides} sides have {states:,} states of {1 << dice} actions, and the "
            f"exact model holds at most {MAX_STATE_ACTIONS:,} in all"
        )
    rolls = [_Rolls(count, bias / bias.sum()) for count in range(dice + 1)]
    first_hands = np.cumsum([0] + [len(each.faces) for each in rolls[:-1]])
    faces = rolls[dice].faces
    like_previous = faces[:, 1:] == faces[:, :-1]

    hands, arrivals = np.empty((states, rerolls), np.int64), np.empty((states, rerolls))
    for action in range(rerolls):
        held = (action >> np.arange(dice) & 1).astype(bool)
        count = int(held.sum())
        hands[:, action] = first_hands[count] + rolls[count].find(faces[:, held])
        rolled = rolls[dice - count]
        is_repeat = like_previous[:, held[1:] & ~held[:-1]].any(axis=1)
        arrivals[:, action] = rolled.chances[rolled.find(faces[:, ~held])] * ~is_repeat
    payouts = np.empty(states)
    _fill_payouts(rules, faces, payouts)
    return TransitionModel(
        sides=sides,
        penalty=rules.penalty,
        max_rolls=rules.max_rolls,
        faces=faces,
        start=rolls[dice].chances,
        payouts=payouts,
        hands=hands,
        arrivals=arrivals,
        hand_count=int(first_hands[-1]),
    )
