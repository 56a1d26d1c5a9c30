"""The compiled bookkeeping of a learner's episodes. It knows no rules, so it compiles once."""

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import random_below, random_fraction, random_seed
from plyground.envs.engine.rows import NOBODY
from plyground.envs.rules import RUNNING, TERMINATED, TRUNCATED

ANY_SEAT = -1
# The status of a game that could go on, but whose episode has reached `max_length`.
CUT_OFF = max(RUNNING, TERMINATED, TRUNCATED) + 1


class Episodes(Compiled):
    """One row a game. `statuses`, `turns` and `draws` are the games' own arrays."""

    statuses: Bytes
    turns: Words
    draws: Words
    earned: Floats  # (games, players): rewards since the learner was last paid
    seats: Words
    opponents: Words
    returns: Floats
    lengths: Words  # the learner's steps
    max_length: int

    @kernel
    def deal(self, rows: Words, seat: int, opponents: Words, cumulative_shares: Floats) -> None:
        """Draw a seat and an opponent for each new game."""
        players = self.earned.shape[1]
        for row in rows:
            stream = self.draws[row]
            self.seats[row] = random_below(stream, players) if seat == ANY_SEAT else seat
            fraction, choice = random_fraction(stream), 0
            while choice + 1 < len(opponents) and fraction >= cumulative_shares[choice]:
                choice += 1
            self.opponents[row] = opponents[choice]
            self.returns[row], self.lengths[row] = 0.0, 0
            for player in range(players):
                self.earned[row, player] = 0.0

    @kernel
    def list_waiting(self, rows: Words, waiting: Words) -> int:
        """Fill `waiting` with those of `rows` in which an opponent is to move, and count them."""
        count = 0
        for row in rows:
            waiting[count] = row
            count += (self.turns[row] != NOBODY) & (self.turns[row] != self.seats[row])
        return count

    @kernel
    def draw_seeds(self, rows: Words, seeds: Words) -> None:
        for index in range(len(rows)):
            seeds[index] = random_seed(self.draws[rows[index]])

    @kernel
    def settle(self, resting: Array, rewards: Floats, terminated: Array, truncated: Array) -> int:
        """Pay the learner for a step in every game but the `resting` ones. Counts the finished."""
        finished = 0
        for row in range(len(rewards)):
            rewards[row] = 0.0
            if not resting[row]:
                rewards[row] = self.earned[row, self.seats[row]]
                self.earned[row, self.seats[row]] = 0.0
                self.returns[row] += rewards[row]
                self.lengths[row] += 1
            is_at_limit = self.lengths[row] >= self.max_length
            if is_at_limit and self.statuses[row] == RUNNING:
                self.statuses[row], self.turns[row] = CUT_OFF, NOBODY
            terminated[row] = self.statuses[row] == TERMINATED
            # As under Gymnasium's `TimeLimit`, even if this step also ended the game.
            truncated[row] = is_at_limit | (self.statuses[row] == TRUNCATED)
            finished += self.statuses[row] != RUNNING
        return finished
