"""The contracts for two-player board games without chance."""

from typing import Any, ClassVar

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits, lowest_bit, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_index
from plyground.envs.compiled.tuples import read_tuple, write_tuple
from plyground.envs.rules import RUNNING, TERMINATED, Rules

# Each game's own `NamedTuple` of ints.
Position = Any

# Actions 0 to 63 are bits of a word. A player with none of them may have this one.
PASS = 64

# A state is its position, followed by these words.
_LEGAL, _SEAT, _STATUS = -3, -2, -1
EXTRA_WORDS = 3


class GridRules(Rules):
    """Rules for a board of any size, on which the mover's observation shows the whole position."""

    @kernel
    def set_board(self, state: Words, observation: Array, seat: int) -> bool:
        """Overwrite `state` with the board that `seat` sees. False if it visibly cannot arise."""
        raise NotImplementedError

    @kernel
    def final_score(self, state: Words) -> int:
        """A finished game's result for the mover: above 0 for a win, and more for a better one."""
        raise NotImplementedError


class BoardRules(GridRules):
    """Players alternate strictly, and a position is seen from the side of the one to move.

    A game defines `start`, `legal`, `play`, `score`, `key`, `swap_sides`, `encode` and `decode`,
    and inherits the whole of `Rules`.
    """

    # Added to a won score in a search, so that no evaluator's guess outweighs it. A game whose
    # evaluators predict the score itself sets 0.
    win_bonus: ClassVar[float] = 10_000.0

    @kernel
    def start(self) -> Position:
        raise NotImplementedError

    @kernel
    def legal(self, position: Position) -> int:
        """One bit for each legal action; none once the game is over."""
        raise NotImplementedError

    @kernel(inline=True)
    def can_pass(self, position: Position) -> bool:
        """Whether the game goes on with `PASS`. Asked only where `legal` is empty."""
        return False

    @kernel
    def play(self, position: Position, action: int) -> Position:
        """The position after a legal action, from the side of the next player."""
        raise NotImplementedError

    @kernel
    def score(self, position: Position) -> int:
        """A finished game's result for the mover: above 0 for a win, and more for a better one."""
        raise NotImplementedError

    @kernel
    def key(self, position: Position) -> int:
        """A well-mixed 64-bit hash."""
        raise NotImplementedError

    @kernel
    def swap_sides(self, position: Position) -> Position:
        """The same board as the other player sees it."""
        raise NotImplementedError

    @kernel
    def encode(self, position: Position, observation: Array) -> None:
        """Write the mover's flattened observation."""
        raise NotImplementedError

    @kernel
    def decode(self, observation: Array) -> Position:
        """The inverse of `encode`. Any bytes must give a position that is safe to play from."""
        raise NotImplementedError

    @kernel(inline=True)
    def encode_actions(self, legal: int, mask: Bytes) -> None:
        """Write `legal` as a mask. A game that knows the mask's length can do it faster."""
        for action in range(len(mask)):
            mask[action] = (legal >> action) & 1

    @kernel(inline=True)
    def is_possible(self, position: Position) -> bool:
        """False for a position that visibly cannot arise, such as two discs on one square."""
        return True

    @kernel(inline=True)
    def order_hint(self, position: Position, action: int) -> int:
        """A cheap guess, from 0 to 255, of how early a search should try an action."""
        return 0

    @kernel
    def wins_among(self, position: Position, moves: int) -> int:
        """Those of the legal `moves` that win at once. A game may know a quicker way."""
        wins = 0
        while moves:
            child = self.play(position, lowest_index(moves))
            if self.is_over(child) and self.score(child) < 0:
                wins |= lowest_bit(moves)
            moves = without_lowest(moves)
        return wins

    @kernel(inline=True)
    def is_over(self, position: Position) -> bool:
        return self.legal(position) == 0 and not self.can_pass(position)

    @kernel(inline=True)
    def final_value(self, position: Position) -> float:
        """A finished game's value to a search, for the mover."""
        score = self.score(position)
        return score + self.win_bonus * ((score > 0) - (score < 0))

    @kernel(inline=True)
    def random_action(self, legal: int, stream: Words) -> int:
        """A uniform choice among the bits of `legal`, in a game that is not over."""
        return random_index(stream, legal) if count_bits(legal) else PASS

    @kernel(inline=True)
    def position(self, state: Words) -> Position:
        return read_tuple(state, self.start())

    @kernel(inline=True)
    def set_position(self, state: Words, position: Position, seat: int) -> None:
        write_tuple(state, position)
        legal = self.legal(position)
        state[_LEGAL] = legal
        state[_SEAT] = seat
        state[_STATUS] = RUNNING if legal != 0 or self.can_pass(position) else TERMINATED

    @kernel
    def set_board(self, state: Words, observation: Array, seat: int) -> bool:
        position = self.decode(observation)
        self.set_position(state, position, seat)
        return self.is_possible(position)

    @kernel
    def final_score(self, state: Words) -> int:
        return self.score(self.position(state))

    @kernel(inline=True)
    def reset(self, state: Words, stream: Words) -> None:
        self.set_position(state, self.start(), 0)

    @kernel(inline=True)
    def step(self, state: Words, actions: Words, rewards: Floats, stream: Words) -> None:
        position = self.play(self.position(state), actions[0])
        seat = 1 - state[_SEAT]
        self.set_position(state, position, seat)
        score = self.score(position) if state[_STATUS] == TERMINATED else 0
        first_seat_result = ((score > 0) - (score < 0)) * (1 - 2 * seat)
        rewards[0], rewards[1] = first_seat_result, -first_seat_result

    @kernel(inline=True)
    def status(self, state: Words) -> int:
        return int(state[_STATUS])

    @kernel(inline=True)
    def player(self, state: Words) -> int:
        return int(state[_SEAT])

    @kernel(inline=True)
    def observe(self, state: Words, player: int, observation: Array) -> None:
        position = self.position(state)
        self.encode(position if player == state[_SEAT] else self.swap_sides(position), observation)

    @kernel(inline=True)
    def allows(self, state: Words, player: int, action: int, spare_mask: Bytes) -> bool:
        return bool(state[_LEGAL] == 0 if action == PASS else (state[_LEGAL] >> action) & 1)

    @kernel(inline=True)
    def mask(self, state: Words, player: int, mask: Bytes) -> None:
        moves_now = player == state[_SEAT] and state[_STATUS] == RUNNING
        legal = state[_LEGAL] * moves_now
        if len(mask) > PASS:
            lanes.store(mask, 0, lanes.spread_bits(legal))
            mask[PASS] = moves_now and legal == 0
        else:
            self.encode_actions(legal, mask)
