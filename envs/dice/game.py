"""The dice game's options and notation."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.dice.model import TransitionModel, make_model
from plyground.envs.dice.picture import draw
from plyground.envs.dice.rules import FACES, REROLLS, DiceRules
from plyground.envs.drawing.shapes import Picture
from plyground.envs.game import Game, forfeit_by_rules
from plyground.envs.state import State, check_state
from plyground.support.errors import (
    PlygroundError,
    check_integer,
    check_list,
    check_number,
    check_text,
)

MAX_DICE, MAX_SIDES = 10, 100
_MAX_AMOUNT = 1e9


class Dice(Game):
    """Bit i of an action holds the i-th die. Holding all of them ends the game.

    Args:
        dice: How many dice, from 1 to 10.
        sides: Faces on a die, from 2 to 100.
        values: A different number for each face. By default 1, 2, 3 and so on.
        bias: The chance of each face; they sum to 1. By default all are equal.
        penalty: The cost of a reroll, 0 or more.
        max_rolls: The episode is truncated at this many rerolls.
    """

    name = "dice"
    players = 1
    chance = True
    perfect_information = True
    allows_every_action = True
    notation_help = "Type a letter for each die: h holds it, r rolls it. Holding all ends the game."

    rules: DiceRules

    def __init__(
        self,
        *,
        dice: int = 3,
        sides: int = 6,
        values: Sequence[float] | None = None,
        bias: Sequence[float] | None = None,
        penalty: float = 1.0,
        max_rolls: int = 200,
    ) -> None:
        self.dice = check_integer("dice", dice, 1, MAX_DICE)
        self.sides = check_integer("sides", sides, 2, MAX_SIDES)
        self.values = self._plain_values if values is None else self._check_values(values)
        self.bias = self._fair_bias if bias is None else self._check_bias(bias)
        self.penalty = check_number("penalty", penalty, 0, _MAX_AMOUNT)
        self.max_rolls = check_integer("max_rolls", max_rolls, 1, 10**9)
        self.endless_after = self.most_steps = self.max_rolls + 1
        self.return_range = -math.inf, max(self.dice * max(self.values), 0)

        self.state_size = FACES + self.dice
        self.action_count = 1 << self.dice
        self.observation_shape = (self.dice, self.sides)
        cumulative = np.cumsum(self.bias)
        self.rules = DiceRules(
            dice=self.dice,
            values=np.array(self.values, np.float64),
            thresholds=cumulative[:-1] / cumulative[-1],
            penalty=self.penalty,
            max_rolls=self.max_rolls,
        )

    @property
    def _plain_values(self) -> tuple[float, ...]:
        return tuple(range(1, self.sides + 1))

    @property
    def _fair_bias(self) -> tuple[float, ...]:
        return (1 / self.sides,) * self.sides

    def _for_each_side(self, name: str, given: object, low: float, high: float) -> list[float]:
        items = check_list(name, given)
        if len(items) != self.sides:
            raise PlygroundError(f"{name} has {len(items)} numbers, but sides is {self.sides}")
        return [check_number(f"each of {name}", item, low, high) for item in items]

    def _check_values(self, values: object) -> tuple[float, ...]:
        numbers = self._for_each_side("values", values, -_MAX_AMOUNT, _MAX_AMOUNT)
        if len(set(numbers)) < len(numbers):
            raise PlygroundError(f"values must all differ, not {numbers}")
        return tuple(int(number) if number.is_integer() else number for number in numbers)

    def _check_bias(self, bias: object) -> tuple[float, ...]:
        chances = self._for_each_side("bias", bias, 0, 1)
        if not math.isclose(sum(chances), 1, abs_tol=1e-6):
            raise PlygroundError(f"bias must sum to 1, not {sum(chances):.7g}")
        return tuple(chances)

    @property
    def options(self) -> Mapping[str, object]:
        implied = {"values": self._plain_values, "bias": self._fair_bias}
        return {key: value for key, value in super().options.items() if value != implied.get(key)}

    def transition_model(self) -> TransitionModel:
        """Every state, and the exact chances of going from one to another."""
        return make_model(self.rules, np.array(self.bias))

    def shown(self, state: State) -> list[float]:
        """The value on each die."""
        return [self.values[face] for face in check_state(self, state).words[FACES:]]

    def forfeit_rewards(self, words: Words, offender: int) -> Sequence[float]:
        return forfeit_by_rules(self, words, offender)

    def format_action(self, action: int) -> str:
        """A letter for each die: `h` to hold it, `r` to roll it."""
        return "".join("rh"[action >> die & 1] for die in range(self.dice))

    def parse_position(self, text: str) -> State:
        """The values of the first roll, in any order, such as `1 1 6`."""
        words = self.split_moves(check_text("a position", text))
        if len(words) != self.dice:
            raise PlygroundError(f"a position is the {self.dice} values rolled, not {text!r}")
        state = np.zeros(self.state_size, np.int64)
        state[FACES:] = sorted(map(self._parse_face, words))
        return State.from_words(self, state)

    def _parse_face(self, word: str) -> int:
        possible = [value for value, chance in zip(self.values, self.bias, strict=True) if chance]
        try:
            return self.values.index(possible[possible.index(float(word))])
        except ValueError:
            listed = ", ".join(map(str, possible))
            raise PlygroundError(f"a die cannot show {word!r}; valid choices: {listed}") from None

    def format_state(self, state: State) -> str:
        return f"{' '.join(f'[{value}]' for value in self.shown(state))}\n{self._caption(state)}"

    def format_observation(self, observation: Array, seat: int) -> str:
        return " ".join(f"[{self.values[face]}]" for face in observation.argmax(axis=1))

    def picture(self, state: State) -> Picture:
        return draw(self.shown(state), self.values, self._caption(state))

    def _caption(self, state: State) -> str:
        words = state.words
        rerolls = f"{words[REROLLS]} reroll{'s' * (int(words[REROLLS]) != 1)}"
        if state.is_truncated:
            return f"{rerolls}; out of rolls"
        verb = "held for" if state.is_over else "holding all pays"
        return f"{rerolls}; {verb} {self.rules.payout(words[FACES:]):g}"
