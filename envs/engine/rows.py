"""Many games of one kind as rows of arrays, and the kernels that every env is built from.

The kernels here check nothing. Each takes the range `first` to `last` of its rows, and touches no
others, so that threads can share a table.
"""

from typing import ClassVar

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import combine, random_allowed
from plyground.envs.rules import RUNNING, Rules

# In place of a seat: whose turn it is after the end, and who offended if no one did.
NOBODY = -1

_FOR_CHANCE, _FOR_DRAWS = 0, 1


class Start(Compiled):
    """How a game begins: from the rules' own start or a given state, and then random plies."""

    state: Words  # empty for the rules' own start
    plies: int
    redraws: bool  # whether an opening that ends the game is drawn again
    transcript: Words  # (moves, 2): the seats and actions that led to `state`, if they are known
    openings: Array  # (games or 0, moves, 2): the seats and actions of each game's random plies


class GameRows(Compiled):
    """Players who move at once are asked in turn, and the game steps when the last has chosen."""

    # A constant, so that a game of turns compiles without the loops over players.
    simultaneous: ClassVar[bool] = False

    rules: Rules
    states: Words  # (games, state size)
    statuses: Bytes
    turns: Words
    moves: Words  # (games, players who move at once)
    rewards: Floats  # (games, players): what the last step paid
    # Two streams a game, so that an opening or an opponent never changes the game's own chance.
    chance: Words
    draws: Words
    spare_masks: Bytes  # (games, actions): a kernel may scribble on the row at its `first`

    @kernel(inline=True)
    def movers(self) -> int:
        return int(self.moves.shape[1]) if self.simultaneous else 1

    @kernel(inline=True)
    def advance(self, row: int, moves: Words, rewards: Floats) -> None:
        self.rules.step(self.states[row], moves, rewards, self.chance[row])
        self._note_turn(row)

    @kernel(inline=True)
    def take_turn(self, row: int, action: int) -> bool:
        """Returns whether the game stepped."""
        moves = self.moves[row]
        place = self.turns[row] if self.simultaneous else 0
        moves[place] = action
        if place + 1 < self.movers():
            self.turns[row] = place + 1
            return False
        self.advance(row, moves, self.rewards[row])
        return True

    @kernel(inline=True)
    def begin(self, row: int, start: Start, spare_mask: Bytes) -> None:
        if len(start.state) or start.plies:
            self._begin_elsewhere(row, start, spare_mask)
        else:
            self.rules.reset(self.states[row], self.chance[row])
            self._note_turn(row)

    @kernel
    def _begin_elsewhere(self, row: int, start: Start, spare_mask: Bytes) -> None:
        while True:
            state = self.states[row]
            if len(start.state):
                for index in range(len(state)):
                    state[index] = start.state[index]
            else:
                self.rules.reset(state, self.chance[row])
            self._note_turn(row)
            if self._open(row, start, spare_mask) or not start.redraws:
                return

    @kernel(inline=True)
    def _open(self, row: int, start: Start, mask: Bytes) -> bool:
        """Play the random plies. Returns whether the game is still running."""
        for number in range(start.plies * self.movers()):
            seat = self.turns[row]
            self.rules.mask(self.states[row], seat, mask)
            action = random_allowed(self.draws[row], mask)
            if len(start.openings):
                start.openings[row, number, 0] = seat
                start.openings[row, number, 1] = action
            self.take_turn(row, action)
            if self.turns[row] == NOBODY:
                return False
        return True

    @kernel(inline=True)
    def _note_turn(self, row: int) -> None:
        status, player = self.rules.status(self.states[row]), self.rules.player(self.states[row])
        self.statuses[row] = status
        self.turns[row] = player | NOBODY * (status != RUNNING)


class SimultaneousRows(GameRows):
    simultaneous: ClassVar[bool] = True


@kernel(inline=True)
def unsigned(index: int) -> int:
    """numba tests a signed index for being negative at every use, and this kind never."""
    return np.uint64(index)  # type: ignore[return-value]


@kernel
def seed_streams(chance: Words, draws: Words, rows: Words, seeds: Words) -> None:
    for index in range(len(rows)):
        chance[rows[index], 0] = combine(seeds[index], _FOR_CHANCE)
        draws[rows[index], 0] = combine(seeds[index], _FOR_DRAWS)


@kernel
def begin_games(table: GameRows, start: Start, rows: Words, first: int, last: int) -> None:
    for index in range(unsigned(first), unsigned(last)):
        table.begin(unsigned(rows[index]), start, table.spare_masks[first])


@kernel
def find_offenders(
    table: GameRows, rows: Words, actions: Words, offenders: Bytes, first: int, last: int
) -> int:
    """Note the first seat in each row whose action is illegal or out of range, and count them.

    `actions` has a column for the player to move, and one for each later seat that moves with it.
    In a finished game, any action in range will do.
    """
    mask = table.spare_masks[first]
    count = 0
    for index in range(unsigned(first), unsigned(last)):
        row = unsigned(rows[index])
        turn = table.turns[row]
        offender = NOBODY
        for column in range(actions.shape[1] if table.simultaneous else 1):
            action = actions[index, column]
            allowed = 0 <= action < len(mask)
            if allowed and turn != NOBODY:
                allowed = table.rules.allows(table.states[row], turn + column, action, mask)
            if not allowed:
                offender = max(turn, 0) + column
                count += 1
                break
        offenders[index] = offender
    return count


@kernel
def take_turns(
    table: GameRows, rows: Words, actions: Words, earned: Floats, first: int, last: int
) -> None:
    """Play `actions[index, 0]` in each game that is running, and add its rewards to `earned`."""
    for index in range(unsigned(first), unsigned(last)):
        row = unsigned(rows[index])
        if table.turns[row] != NOBODY and table.take_turn(row, actions[index, 0]):
            for seat in range(earned.shape[1]):
                earned[row, seat] += table.rewards[row, seat]


@kernel
def observe_games(
    table: GameRows,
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
        table.rules.observe(table.states[row], seat, observations[index])
        if seat == table.turns[row]:
            table.rules.mask(table.states[row], seat, masks[index])
        else:
            for action in range(masks.shape[1]):
                masks[index, action] = 0


REFUSED, AWAITS_OTHERS, STEPPED = 0, 1, 2


@kernel
def play_one(table: GameRows, action: int) -> int:
    """Take the turn if the action, which must be in range, is legal. The game must be running."""
    if not table.rules.allows(table.states[0], table.turns[0], action, table.spare_masks[0]):
        return REFUSED
    return STEPPED if table.take_turn(unsigned(0), action) else AWAITS_OTHERS


@kernel
def observe_one(
    table: GameRows, seat: int, may_move: bool, observation: Array, mask: Bytes
) -> None:
    table.rules.observe(table.states[0], seat, observation)
    if may_move:
        table.rules.mask(table.states[0], seat, mask)
