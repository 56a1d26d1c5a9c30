"""Many games of one kind as rows of arrays: the engine under every env, batch and match.

The methods here check nothing. One that takes `first` and `last` works on that range of its rows
and touches no others, so that threads can share the games.
"""

from collections.abc import Hashable
from typing import ClassVar

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.masks import mask_bits
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import combine, random_allowed
from plyground.envs.game import Game
from plyground.envs.rules import RUNNING, TERMINATED, TRUNCATED, Rules
from plyground.envs.state import State

# In place of a seat: whose turn it is after the end, and who offended if no one did.
NOBODY = -1
# What `play_one` returns.
REFUSED, AWAITS_OTHERS, STEPPED = 0, 1, 2

_FOR_CHANCE, _FOR_DRAWS = 0, 1
# Short loops keep their arrays in registers, and a block of games stays in the cache between them.
_BLOCK = 64


class Start(Compiled):
    """How a game begins: from the rules' own start or a given state, and then random plies."""

    state: Words  # empty for the rules' own start; else one state, or each game's in a row
    plies: int
    # In a trial, the games draw in turn from the first one's stream, and one that ends in its
    # opening stays over. Otherwise it is drawn again.
    is_trial: bool
    # (states, moves, 2): the seats and actions that led to each state, if known, and then `NOBODY`
    transcript: Words
    openings: Array  # (games or 0, moves, 2): the seats and actions of each game's random plies

    @property
    def is_usual(self) -> bool:
        return not (len(self.state) or self.plies)

    def moves_before(self, row: int) -> list[list[int]]:
        """The seats and actions up to a game's first turn, for an agent that follows the moves."""
        known = self.transcript[row % len(self.transcript)]
        moves: list[list[int]] = known[known[:, 0] != NOBODY].tolist() + self.openings[row].tolist()
        return moves


class GameRows(Compiled):
    """Players who move at once are asked in turn, and the game steps when the last has chosen."""

    # Constants, so that a game of turns compiles without the loops over players, and one whose
    # rules end it in time without the count of `steps`.
    simultaneous: ClassVar[bool] = False
    counts_steps: ClassVar[bool] = False

    rules: Rules
    states: Words  # (games, state size)
    statuses: Bytes
    turns: Words
    steps: Words
    final_seats: Words  # whose view `step_batch` last wrote into `finals`
    endless_after: int
    moves: Words  # (games, players who move at once)
    rewards: Floats  # (games, players): what the last step paid
    # Two streams a game, so that an opening or an opponent never changes the game's own chance.
    chance: Words
    draws: Words
    spare_masks: Bytes  # (games, actions): a kernel may scribble on the row at its `first`

    def state(self, game: Game, row: int) -> State:
        state = State.from_words(game, self.states[row])
        return state.truncated() if self.statuses[row] == TRUNCATED and not state.is_over else state

    def keys(self) -> list[Hashable]:
        """For each game, a value that is equal where the states are."""
        keys: list[Hashable] = self.states.view(f"V{self.states[0].nbytes}").ravel().tolist()
        return keys

    @kernel
    def begin(self, start: Start, rows: Words, first: int, last: int) -> None:
        for index in range(unsigned(first), unsigned(last)):
            self.begin_elsewhere(unsigned(rows[index]), start, self.spare_masks[first])

    @kernel
    def begin_as_usual(self, start: Start, rows: Words, first: int, last: int) -> None:
        """`begin` for a usual start, which spares most programs the compiling of openings."""
        for index in range(unsigned(first), unsigned(last)):
            self._begin_as_usual(unsigned(rows[index]))

    @kernel
    def find_offenders(
        self, rows: Words, actions: Words, offenders: Bytes, first: int, last: int
    ) -> int:
        """Note the first seat in each row whose action is illegal or out of range, and count them.

        `actions` has a column for the player to move, and for each later seat that moves with it.
        In a finished game, any action in range will do.
        """
        mask = self.spare_masks[first]
        count = 0
        for index in range(unsigned(first), unsigned(last)):
            row = unsigned(rows[index])
            turn = self.turns[row]
            offender = NOBODY
            for column in range(actions.shape[1] if self.simultaneous else 1):
                action = actions[index, column]
                allowed = 0 <= action < len(mask)
                if allowed and turn != NOBODY:
                    allowed = self.rules.allows(self.states[row], turn + column, action, mask)
                if not allowed:
                    offender = max(turn, 0) + column
                    count += 1
                    break
            offenders[index] = offender
        return count

    @kernel
    def take_turns(
        self, rows: Words, actions: Words, earned: Floats, first: int, last: int
    ) -> None:
        """Play `actions[index, 0]` in each running game, and add its rewards to `earned`."""
        for index in range(unsigned(first), unsigned(last)):
            row = unsigned(rows[index])
            if self.turns[row] != NOBODY and self._take_turn(row, actions[index, 0]):
                for seat in range(earned.shape[1]):
                    earned[row, seat] += self.rewards[row, seat]

    @kernel
    def observe(
        self,
        rows: Words,
        seats: Words,
        observations: Array,
        masks: Bytes,
        first: int,
        last: int,
    ) -> None:
        """What `seats[row]` sees in each row. The mask is empty unless it is that seat's turn."""
        for index in range(unsigned(first), unsigned(last)):
            row = unsigned(rows[index])
            seat = seats[row]
            self.rules.observe(self.states[row], seat, observations[index])
            if seat == self.turns[row]:
                self.rules.mask(self.states[row], seat, masks[index])
            else:
                for action in range(masks.shape[1]):
                    masks[index, action] = 0

    @kernel
    def step_batch(
        self,
        start: Start,
        actions: Words,
        judged: bool,
        observations: Array,
        masks: Bytes,
        rewards: Floats,
        terminated: Array,
        truncated: Array,
        finals: Array,
        first: int,
        last: int,
    ) -> bool:
        """`observations`, `masks` and `finals` have a flat row for each mover of each game.

        With no rows of `actions` it only observes, and with no rows of `finals` it skips those.
        Unless the actions are `judged`, a bad one makes it return False with nothing changed.
        """
        if not judged and not self._are_legal(actions, first, last):
            return False
        rules, movers = self.rules, self._movers()
        spare_mask = self.spare_masks[first]
        for low in range(first, last, _BLOCK):
            high = min(low + _BLOCK, last)
            rows = range(unsigned(low), unsigned(high))
            if len(actions):
                for row in rows:
                    if self.statuses[row] == RUNNING:
                        self._advance(row, actions[row], rewards[row])
            for row in rows:
                terminated[row] = self.statuses[row] == TERMINATED
                truncated[row] = self.statuses[row] == TRUNCATED
            if len(finals):
                for row in rows:
                    state = self.states[row]
                    self.final_seats[row] = rules.player(state)
                    for mover in range(movers):
                        place = row * unsigned(movers) + unsigned(mover)
                        rules.observe(state, rules.player(state) + mover, finals[place])
            # `RUNNING` is 0. A walk over bits has no branch a game for the processor to guess.
            finished = mask_bits(self.statuses[:high], low)
            while finished:
                self._begin(unsigned(low + lowest_index(finished)), start, spare_mask)
                finished = without_lowest(finished)
            for row in rows:
                state = self.states[row]
                for mover in range(movers):
                    seat, place = (
                        rules.player(state) + mover,
                        row * unsigned(movers) + unsigned(mover),
                    )
                    rules.mask(state, seat, masks[place])
                    rules.observe(state, seat, observations[place])
        return True

    @kernel
    def play_one(self, action: int) -> int:
        """Take the turn in the first game, which is running, if this action in range is legal."""
        if not self.rules.allows(self.states[0], self.turns[0], action, self.spare_masks[0]):
            return REFUSED
        return STEPPED if self._take_turn(unsigned(0), action) else AWAITS_OTHERS

    @kernel
    def observe_one(self, seat: int, may_move: bool, observation: Array, mask: Bytes) -> None:
        self.rules.observe(self.states[0], seat, observation)
        if may_move:
            self.rules.mask(self.states[0], seat, mask)

    @kernel(inline=True)
    def reset_game(self, row: int) -> None:
        self.rules.reset(self.states[row], self.chance[row])
        if self.counts_steps:
            self.steps[row] = 0

    @kernel(inline=True)
    def step_game(self, row: int, moves: Words, rewards: Floats) -> int:
        """Returns the status after the step."""
        self.rules.step(self.states[row], moves, rewards, self.chance[row])
        status = self.rules.status(self.states[row])
        if self.counts_steps:
            self.steps[row] += 1
            if status == RUNNING and self.steps[row] >= self.endless_after:
                return TRUNCATED
        return status

    @kernel(inline=True)
    def _are_legal(self, actions: Words, first: int, last: int) -> bool:
        rules, spare_mask = self.rules, self.spare_masks[first]
        for row in range(unsigned(first), unsigned(last)):
            state = self.states[row]
            for mover in range(self._movers()):
                action = actions[row, mover]
                if unsigned(action) >= unsigned(len(spare_mask)):
                    return False
                if not rules.allows(state, rules.player(state) + mover, action, spare_mask):
                    return False
        return True

    @kernel(inline=True)
    def _movers(self) -> int:
        return int(self.moves.shape[1]) if self.simultaneous else 1

    @kernel(inline=True)
    def _advance(self, row: int, moves: Words, rewards: Floats) -> None:
        self._note_turn(row, self.step_game(row, moves, rewards))

    @kernel(inline=True)
    def _take_turn(self, row: int, action: int) -> bool:
        """Returns whether the game stepped."""
        moves = self.moves[row]
        place = self.turns[row] if self.simultaneous else 0
        moves[place] = action
        if place + 1 < self._movers():
            self.turns[row] = place + 1
            return False
        self._advance(row, moves, self.rewards[row])
        return True

    @kernel(inline=True)
    def _begin(self, row: int, start: Start, spare_mask: Bytes) -> None:
        if len(start.state) or start.plies:
            self.begin_elsewhere(row, start, spare_mask)
        else:
            self._begin_as_usual(row)

    @kernel(inline=True)
    def _begin_as_usual(self, row: int) -> None:
        self.reset_game(row)
        self._note_turn(row, self.rules.status(self.states[row]))

    @kernel
    def begin_elsewhere(self, row: int, start: Start, spare_mask: Bytes) -> None:
        while True:
            state = self.states[row]
            if len(start.state):
                given = start.state[len(state) * np.int64(row) % len(start.state) :]
                for index in range(len(state)):
                    state[index] = given[index]
                self.steps[row] = 0
            else:
                self.reset_game(row)
            self._note_turn(row, self.rules.status(state))
            if self._open(row, start, spare_mask) or start.is_trial:
                return

    @kernel(inline=True)
    def _open(self, row: int, start: Start, mask: Bytes) -> bool:
        """Play the random plies. Returns whether the game is still running."""
        for number in range(start.plies * self._movers()):
            seat = self.turns[row]
            self.rules.mask(self.states[row], seat, mask)
            action = random_allowed(self.draws[unsigned(0) if start.is_trial else row], mask)
            if len(start.openings):
                start.openings[row, number, 0] = seat
                start.openings[row, number, 1] = action
            self._take_turn(row, action)
            if self.turns[row] == NOBODY:
                return False
        return True

    @kernel(inline=True)
    def _note_turn(self, row: int, status: int) -> None:
        player = self.rules.player(self.states[row])
        self.statuses[row] = status
        self.turns[row] = player | NOBODY * (status != RUNNING)


class SimultaneousRows(GameRows):
    simultaneous: ClassVar[bool] = True


class CountedRows(GameRows):
    counts_steps: ClassVar[bool] = True


class CountedSimultaneousRows(SimultaneousRows):
    counts_steps: ClassVar[bool] = True


def rows_class(game: Game) -> type[GameRows]:
    if game.most_steps <= game.endless_after:
        return SimultaneousRows if game.simultaneous else GameRows
    return CountedSimultaneousRows if game.simultaneous else CountedRows


@kernel(inline=True)
def unsigned(index: int) -> int:
    """numba tests a signed index for being negative at every use, and this kind never."""
    return np.uint64(index)  # type: ignore[return-value]


@kernel
def seed_streams(chance: Words, draws: Words, rows: Words, seeds: Words) -> None:
    for index in range(len(rows)):
        chance[rows[index], 0] = combine(seeds[index], _FOR_CHANCE)
        draws[rows[index], 0] = combine(seeds[index], _FOR_DRAWS)
