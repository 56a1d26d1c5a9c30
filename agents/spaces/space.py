"""What a search needs of a game: its moves, what they pay, whose turn it is, and a key.

Every search is written once, over this interface, and compiled for each kind of space. On a board
nothing is paid before the end and the players alternate, so all that allows for more folds away.
"""

import math
from typing import ClassVar

import numpy as np

from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.board_rules import PASS, BoardRules, Position
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import random_index
from plyground.envs.compiled.tuples import write_tuple
from plyground.envs.game import Game
from plyground.envs.state import State

MAX_DEPTH = 128
# Positions carry no colours, so a player is named by whose turn it is.
MOVER, WAITER = 0, 1
# How rewards count. The last two make any game zero-sum, so that lines can be skipped: the other
# player fights against the searcher's reward, or against it only as far as that pays.
AS_PAID, AT_ANY_COST, FOR_GAIN = 0, 1, 2


class Space(Compiled):
    """A value is what a player is still to be paid. A ply counts from the root of the search.

    `legal` is a set of moves, which `first` and `rest` take apart. It is 0 if there is none, and
    then the game is over or the mover passes.

    Attributes:
        is_board: Whether positions stay in registers, and actions fit in a byte.
        is_wide: Whether a position may have so many moves that listing them is costly.
        has_scores: Whether a finished game has a `score`, whose sign is the only reward.
        has_chance: Whether `play` may draw from `stream`.
        is_zero_sum: Whether one player's value is minus the other's.
        max_return: No value is larger in size.
    """

    is_board: ClassVar[bool]
    is_wide: ClassVar[bool]
    has_scores: ClassVar[bool]
    has_chance: ClassVar[bool]
    is_zero_sum: ClassVar[bool]
    max_return: ClassVar[float]

    stream: Words

    @property
    def width(self) -> int:
        """The most moves that a position can have."""
        raise NotImplementedError

    def load(self, state: State) -> None:
        """Make `state` the root, where an observation does not show it all."""
        raise NotImplementedError

    def state(self, game: Game, shown: int) -> State:
        """The position for which `show` gave this number, for code in Python."""
        raise NotImplementedError

    @kernel
    def show(self, position: Position) -> int:
        raise NotImplementedError

    @kernel(inline=True)
    def keep(self, position: Position, words: Words) -> None:
        """Write a board's position for `recall`. Any other is found by playing its moves again."""

    @kernel(inline=True)
    def recall(self, words: Words) -> Position:
        return 0

    @kernel(inline=True)
    def oppose(self, manner: int) -> None:
        """Choose how the rewards of later moves count. A zero-sum game has only one way."""

    @kernel
    def root(self, observation: Array) -> tuple[Position, bool]:
        """The position that its mover sees, and whether it can arise."""
        raise NotImplementedError

    @kernel
    def allowed(self, root: Position, mask: Bytes) -> int:
        """The legal moves that the mask allows."""
        raise NotImplementedError

    @kernel
    def legal(self, position: Position) -> int:
        raise NotImplementedError

    @kernel(inline=True)
    def allows(self, position: Position, action: int) -> bool:
        """In a wide space, whether a move is legal."""
        return False

    @kernel
    def count(self, legal: int) -> int:
        """How many moves there are in a game that is not over. A pass is one."""
        raise NotImplementedError

    @kernel
    def first(self, position: Position, legal: int) -> int:
        raise NotImplementedError

    @kernel
    def rest(self, legal: int) -> int:
        raise NotImplementedError

    @kernel
    def random_move(self, position: Position, legal: int) -> int:
        raise NotImplementedError

    @kernel
    def shuffle(self, position: Position, legal: int, actions: Words) -> int:
        """List the moves in random order, so that the seed breaks ties. Returns the count."""
        raise NotImplementedError

    @kernel
    def order_hint(self, position: Position, action: int) -> int:
        """A cheap guess at how early a search should try an action."""
        raise NotImplementedError

    @kernel
    def can_pass(self, position: Position) -> bool:
        raise NotImplementedError

    @kernel
    def is_over(self, position: Position) -> bool:
        raise NotImplementedError

    @kernel
    def play(self, position: Position, action: int) -> Position:
        """The next position. It is good until another move is played at this ply or above."""
        raise NotImplementedError

    @kernel
    def key(self, position: Position) -> int:
        raise NotImplementedError

    @kernel
    def searcher(self, ply: int) -> int:
        """Whether the root's player is the `MOVER` or the `WAITER` at this ply."""
        raise NotImplementedError

    @kernel
    def score(self, position: Position) -> float:
        """The mover's score in a finished game, or 0 where games have none."""
        raise NotImplementedError

    @kernel
    def final_value(self, position: Position) -> float:
        """`score`, with a bonus for a win that no evaluator's guess outweighs."""
        raise NotImplementedError

    @kernel
    def decisive(self) -> float:
        """The least value that only a sure win has."""
        raise NotImplementedError

    @kernel
    def temper(self, guess: float) -> float:
        """An evaluator's guess, as a value that a table holds exactly and that is no sure win."""
        raise NotImplementedError

    @kernel
    def playout(self, position: Position, stream: Words) -> tuple[float, float]:
        """The mover's and the waiter's result after random moves: the score, or else the return."""
        raise NotImplementedError

    @kernel
    def lift_both(self, ply: int, own: float, other: float) -> tuple[float, float]:
        """The mover's and the waiter's values at a ply, as those of the ply above."""
        raise NotImplementedError

    @kernel
    def lift(self, ply: int, value: float) -> float:
        """The mover's value at a ply of a zero-sum game, as that of the move that led there."""
        raise NotImplementedError

    @kernel
    def lower(self, ply: int, value: float) -> float:
        """The inverse of `lift`."""
        raise NotImplementedError

    @kernel
    def window(self, ply: int, low: float, high: float) -> tuple[float, float]:
        """`lower` for both ends of an alpha-beta window."""
        raise NotImplementedError

    @kernel
    def lift_bound(self, ply: int, value: float, low: float, high: float) -> float:
        """`lift` for the result of a search in `window(ply, low, high)`, which may be a bound."""
        raise NotImplementedError

    @kernel(inline=True)
    def is_enough(self, value: float) -> bool:
        """Whether no move can be worth more. Among scores, a quicker win may be."""
        return not self.has_scores and value >= self.max_return

    @kernel(inline=True)
    def as_return(self, value: float) -> float:
        """What a proven value pays."""
        return np.sign(value) if self.has_scores else value


class BoardSpace(Space):
    """A position is the rules' own, and a set of moves has a bit for each."""

    is_board: ClassVar[bool] = True
    is_wide: ClassVar[bool] = False
    has_scores: ClassVar[bool] = True
    has_chance: ClassVar[bool] = False
    is_zero_sum: ClassVar[bool] = True
    max_return: ClassVar[float] = 1.0

    rules: BoardRules
    words: Words

    @property
    def width(self) -> int:
        return PASS

    def state(self, game: Game, shown: int) -> State:
        return State.from_words(game, self.words)

    @kernel(inline=True)
    def show(self, position: Position) -> int:
        self.rules.set_position(self.words, position, 0)
        return 0

    @kernel(inline=True)
    def keep(self, position: Position, words: Words) -> None:
        write_tuple(words, position)

    @kernel(inline=True)
    def recall(self, words: Words) -> Position:
        return self.rules.position(words)

    @kernel(inline=True)
    def root(self, observation: Array) -> tuple[Position, bool]:
        position = self.rules.decode(observation)
        return position, self.rules.is_possible(position)

    @kernel(inline=True)
    def allowed(self, root: Position, mask: Bytes) -> int:
        legal, allowed = self.rules.legal(root), 0
        for action in range(min(len(mask), PASS)):
            allowed |= legal & ((mask[action] != 0) << action)
        return allowed

    @kernel(inline=True)
    def legal(self, position: Position) -> int:
        return self.rules.legal(position)

    @kernel(inline=True)
    def count(self, legal: int) -> int:
        return max(count_bits(legal), 1)

    @kernel(inline=True)
    def first(self, position: Position, legal: int) -> int:
        return lowest_index(legal)  # `PASS` if there is none

    @kernel(inline=True)
    def rest(self, legal: int) -> int:
        return without_lowest(legal)

    @kernel(inline=True)
    def random_move(self, position: Position, legal: int) -> int:
        return self.rules.random_action(legal, self.stream)

    @kernel
    def shuffle(self, position: Position, legal: int, actions: Words) -> int:
        count = count_bits(legal)
        actions[0] = PASS
        for index in range(count):
            actions[index] = random_index(self.stream, legal)
            legal ^= 1 << actions[index]
        return max(count, 1)

    @kernel(inline=True)
    def order_hint(self, position: Position, action: int) -> int:
        return self.rules.order_hint(position, action)

    @kernel(inline=True)
    def can_pass(self, position: Position) -> bool:
        return self.rules.can_pass(position)

    @kernel(inline=True)
    def is_over(self, position: Position) -> bool:
        return self.rules.is_over(position)

    @kernel(inline=True)
    def play(self, position: Position, action: int) -> Position:
        return self.rules.play(position, action)

    @kernel(inline=True)
    def key(self, position: Position) -> int:
        return self.rules.key(position)

    @kernel(inline=True)
    def searcher(self, ply: int) -> int:
        return ply & 1

    @kernel(inline=True)
    def score(self, position: Position) -> float:
        return float(self.rules.score(position))

    @kernel(inline=True)
    def final_value(self, position: Position) -> float:
        return self.rules.final_value(position)

    @kernel(inline=True)
    def decisive(self) -> float:
        return self.rules.win_bonus if self.rules.win_bonus else math.inf

    @kernel(inline=True)
    def temper(self, guess: float) -> float:
        return np.float64(np.float32(guess))

    @kernel(inline=True)
    def playout(self, position: Position, stream: Words) -> tuple[float, float]:
        rules, sign = self.rules, 1
        while True:
            legal = rules.legal(position)
            if legal == 0 and not rules.can_pass(position):
                score = float(sign * rules.score(position))
                return score, -score
            position = rules.play(position, rules.random_action(legal, stream))
            sign = -sign

    @kernel(inline=True)
    def lift_both(self, ply: int, own: float, other: float) -> tuple[float, float]:
        return other, own

    @kernel(inline=True)
    def lift(self, ply: int, value: float) -> float:
        return -value

    @kernel(inline=True)
    def lower(self, ply: int, value: float) -> float:
        return -value

    @kernel(inline=True)
    def window(self, ply: int, low: float, high: float) -> tuple[float, float]:
        return -high, -low

    @kernel(inline=True)
    def lift_bound(self, ply: int, value: float, low: float, high: float) -> float:
        return -value
