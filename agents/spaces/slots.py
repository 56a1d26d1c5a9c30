"""The `Space` of a game without `BoardRules`, and the choice of a space for any game."""

import math
from typing import Any, ClassVar

import numpy as np

from plyground.agents.spaces.simulator import OVER, GridSimulator, Simulator, make_simulator
from plyground.agents.spaces.space import AS_PAID, FOR_GAIN, MAX_DEPTH, BoardSpace, Space
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.board_game import BoardGame, GridGame
from plyground.envs.board_rules import BoardRules
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import new_stream, random_below
from plyground.envs.game import Game
from plyground.envs.state import State

ROOT_SLOT = 0
_WIDE = 32
_WIN_BONUS = BoardRules.win_bonus
# Guesses up to this share of `max_return` are taken at their word.
_PLAIN_SHARE = 0.9

# The move into a slot: what it paid its player and the other, and whether its player moves again.
_STEP = np.dtype(
    [
        ("own", np.float64),
        ("other", np.float64),
        ("seat", np.int64),
        ("keeps_turn", np.bool_),
        ("is_over", np.bool_),
    ],
    align=True,
)


class SlotSpace(Space):
    """A position is its ply, which is also its slot in the simulator.

    A set of moves is a count: so many of the first in that ply's row of `actions`.
    """

    is_board: ClassVar[bool] = False
    has_scores: ClassVar[bool] = False
    is_wide: bool  # type: ignore[misc]
    has_chance: bool  # type: ignore[misc]
    is_zero_sum: bool  # type: ignore[misc]
    max_return: float  # type: ignore[misc]

    simulator: Simulator
    steps: Array
    actions: Words
    manner: int = AS_PAID

    @property
    def width(self) -> int:
        return int(self.actions.shape[1])

    def load(self, state: State) -> None:
        self.simulator.forget()
        self.simulator.load(ROOT_SLOT, state)

    def state(self, game: Game, shown: int) -> State:
        return self.simulator.state(shown)

    @kernel(inline=True)
    def show(self, position: int) -> int:
        return position

    @kernel(inline=True)
    def oppose(self, manner: int) -> None:
        self.manner = AS_PAID if self.is_zero_sum else manner

    @kernel(inline=True)
    def root(self, observation: Array) -> tuple[int, bool]:
        is_possible, root = self._read(observation), self.steps[ROOT_SLOT]
        root["seat"] = self.simulator.mover(ROOT_SLOT)
        root["is_over"] = root["seat"] == OVER
        return ROOT_SLOT, is_possible

    @kernel(inline=True)
    def _read(self, observation: Array) -> bool:
        """The state was loaded."""
        return True

    @kernel
    def allowed(self, root: int, mask: Bytes) -> int:
        actions, count = self.actions[root], 0
        for index in range(self.simulator.legal(root, actions)):
            actions[count] = actions[index]
            count += mask[actions[index]] != 0
        return count

    @kernel(inline=True)
    def legal(self, position: int) -> int:
        if self.steps[position]["is_over"]:
            return 0
        return self.simulator.legal(position, self.actions[position])

    @kernel(inline=True)
    def allows(self, position: int, action: int) -> bool:
        return not self.is_over(position) and self.simulator.allows(position, action)

    @kernel(inline=True)
    def count(self, legal: int) -> int:
        return legal

    @kernel(inline=True)
    def first(self, position: int, legal: int) -> int:
        return int(self.actions[position, legal - 1])

    @kernel(inline=True)
    def rest(self, legal: int) -> int:
        return legal - 1

    @kernel(inline=True)
    def random_move(self, position: int, legal: int) -> int:
        return int(self.actions[position, random_below(self.stream, legal)])

    @kernel
    def shuffle(self, position: int, legal: int, actions: Words) -> int:
        for index in range(legal):
            other = random_below(self.stream, index + 1)
            actions[index] = actions[other]
            actions[other] = self.actions[position, index]
        return legal

    @kernel(inline=True)
    def order_hint(self, position: int, action: int) -> int:
        """Among the first few actions, ties go in the order in which the game lists them."""
        return -min(action, 15)

    @kernel(inline=True)
    def can_pass(self, position: int) -> bool:
        """A pass is a move like any other."""
        return False

    @kernel(inline=True)
    def is_over(self, position: int) -> bool:
        return bool(self.steps[position]["is_over"])

    @kernel(inline=True)
    def play(self, position: int, action: int) -> int:
        simulator, seat, step = (
            self.simulator,
            self.steps[position]["seat"],
            self.steps[position + 1],
        )
        simulator.play(position, position + 1, action, self.stream)
        mover = simulator.mover(position + 1)
        step["is_over"], step["keeps_turn"] = mover == OVER, mover == seat
        step["seat"] = seat if mover == seat else 1 - seat
        if not self.has_scores:
            step["own"], step["other"] = simulator.rewards[seat], simulator.rewards[1 - seat]
            if self.manner != AS_PAID:
                step["own"] = self._opposed_reward(seat)
        return position + 1

    @kernel
    def _opposed_reward(self, seat: int) -> float:
        rewards, searcher = self.simulator.rewards, self.steps[ROOT_SLOT]["seat"]
        paid = rewards[searcher]
        if self.manner == FOR_GAIN:
            paid = max(paid, -rewards[1 - searcher])
        return float(paid if seat == searcher else -paid)

    @kernel(inline=True)
    def key(self, position: int) -> int:
        return self.simulator.key(position)

    @kernel(inline=True)
    def searcher(self, ply: int) -> int:
        return int(self.steps[ply]["seat"] ^ self.steps[ROOT_SLOT]["seat"])

    @kernel(inline=True)
    def score(self, position: int) -> float:
        return 0.0

    @kernel(inline=True)
    def final_value(self, position: int) -> float:
        return 0.0

    @kernel(inline=True)
    def decisive(self) -> float:
        return self.max_return

    @kernel(inline=True)
    def temper(self, guess: float) -> float:
        """Larger guesses keep their order, and crowd ever closer to `max_return`."""
        excess, room = abs(guess) - _PLAIN_SHARE * self.max_return, 1 - _PLAIN_SHARE
        if excess <= 0:
            return guess
        gap = max(room / (1 + excess / (room * self.max_return)), 1e-12)
        return math.copysign(self.max_return * (1 - gap), guess)

    @kernel(inline=True)
    def playout(self, position: int, stream: Words) -> tuple[float, float]:
        simulator, seat = self.simulator, self.steps[position]["seat"]
        simulator.playout(position, position + 1, stream)
        return simulator.rewards[seat], simulator.rewards[1 - seat]

    @kernel(inline=True)
    def lift_both(self, ply: int, own: float, other: float) -> tuple[float, float]:
        step = self.steps[ply]
        if not step["keeps_turn"]:
            own, other = other, own
        return step["own"] + own, step["other"] + other

    @kernel(inline=True)
    def lift(self, ply: int, value: float) -> float:
        step = self.steps[ply]
        return float(step["own"] + (value if step["keeps_turn"] else -value))

    @kernel(inline=True)
    def lower(self, ply: int, value: float) -> float:
        step = self.steps[ply]
        return float(value - step["own"] if step["keeps_turn"] else step["own"] - value)

    @kernel(inline=True)
    def window(self, ply: int, low: float, high: float) -> tuple[float, float]:
        one, two = self.lower(ply, low), self.lower(ply, high)
        # Rounding must not shut the window: a bound on it could then be either kind.
        return min(one, two), max(one, two) if one != two else np.nextafter(one, math.inf)

    @kernel(inline=True)
    def lift_bound(self, ply: int, value: float, low: float, high: float) -> float:
        """Rounding must not carry a mere bound into the window, where it would pass for exact."""
        alpha, beta = self.window(ply, low, high)
        lifted = self.lift(ply, value)
        if alpha < value < beta:
            return lifted
        is_high = (value >= beta) == self.steps[ply]["keeps_turn"]
        return max(lifted, high) if is_high else min(lifted, low)


class GridSpace(SlotSpace):
    """As on a board, an observation shows the whole position, and a finished game has a score."""

    has_scores: ClassVar[bool] = True

    simulator: GridSimulator
    seen: Array

    @kernel
    def _read(self, observation: Array) -> bool:
        simulator, seen = self.simulator, self.seen
        for index in range(len(seen)):
            seen[index] = observation[index] == 1
        is_possible = simulator.rules.set_board(simulator.states[ROOT_SLOT], seen, 0)
        simulator.observe(ROOT_SLOT, seen)
        for index in range(len(seen)):
            is_possible &= seen[index] == observation[index]
        return is_possible

    @kernel(inline=True)
    def score(self, position: int) -> float:
        return float(self.simulator.margin(position) * (1 - 2 * self.steps[position]["seat"]))

    @kernel(inline=True)
    def final_value(self, position: int) -> float:
        score = self.score(position)
        return float(score + _WIN_BONUS * np.sign(score))

    @kernel(inline=True)
    def decisive(self) -> float:
        return _WIN_BONUS

    @kernel(inline=True)
    def temper(self, guess: float) -> float:
        return min(max(guess, 1 - _WIN_BONUS), _WIN_BONUS - 1)


def slot_fields(game: Game, plies: int = MAX_DEPTH) -> dict[str, Any]:
    """The fields of a `SlotSpace`, and on a grid those of a `GridSpace`."""
    slots = plies + 2  # the root, and a spare one for playouts
    fields = {
        "stream": new_stream(0),
        "is_wide": game.compiled and game.action_count > _WIDE,
        "has_chance": game.chance,
        "is_zero_sum": game.zero_sum,
        # Where moves pay along the way, the rest of a game may be worth more than the whole.
        "max_return": game.max_return if game.pays_at_end else math.inf,
        "simulator": make_simulator(game, slots),
        "steps": np.zeros(slots, _STEP),
        "actions": np.zeros((slots, game.action_count), np.int64),
    }
    if isinstance(game, GridGame):
        fields["seen"] = np.zeros(math.prod(game.observation_shape), game.observation_dtype)
    return fields


def make_space(game: Game, plies: int = MAX_DEPTH) -> Space:
    """A space for one thread's searches, which look at most `plies` ahead."""
    if isinstance(game, BoardGame):
        words = np.zeros(game.state_size, np.int64)
        return BoardSpace(rules=game.rules, words=words, stream=new_stream(0))
    kind = GridSpace if isinstance(game, GridGame) else SlotSpace
    return kind(**slot_fields(game, plies))
