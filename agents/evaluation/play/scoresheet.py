"""The seeds, moves and costs of a match's games. It knows no rules, so it compiles once."""

import numpy as np

from plyground.agents.evaluation.play.played import MOVES
from plyground.envs.arrays import Words
from plyground.envs.compiled.bits import shift_right
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import combine
from plyground.envs.engine.rows import NOBODY
from plyground.envs.engine.runner import Runner

# Seeds in records fit a double, so that any JSON reader gets them right.
_SEED_SHIFT = 64 - 53


class Scoresheet(Compiled):
    """One row a game. Records depend on how the seeds are derived here."""

    turns: Words  # the games' own array
    movers: int
    seats: Words  # (games, seats): the agent in each
    seeds: Words  # where each game's chance starts
    agent_seeds: Words  # (games, seats)
    lengths: Words  # the actions so far
    costs: Words  # as in `Played`

    def __init__(self, runner: Runner, seats: Words) -> None:
        seeds, lengths = np.zeros((2, len(seats)), np.int64)
        counts = {"seeds": seeds, "lengths": lengths, "agent_seeds": np.zeros_like(seats)}
        costs, turns = np.zeros((*seats.shape, MOVES + 1), np.int64), runner.games.turns
        super().__init__(turns=turns, movers=runner.movers, seats=seats, costs=costs, **counts)

    @kernel
    def draw_seeds(self, seed: int, rounds: Words, chance: Words) -> None:
        """The games of a pair share their chance, but no agent's seed."""
        players = self.seats.shape[1]
        for row in range(len(rounds)):
            chance[row, 0] = self.seeds[row] = shift_right(combine(seed, rounds[row]), _SEED_SHIFT)
            for seat in range(players):
                # Agents' seeds come from a separate family, so that they reveal no dice.
                role = players * (row % players) + seat if players > 1 else self.seats[row, 0]
                agent_seed = combine(combine(~seed, rounds[row]), role)
                self.agent_seeds[row, seat] = shift_right(agent_seed, 1)

    @kernel
    def list_turns(self, agent: int, among: Words, rows: Words, seeds: Words) -> int:
        """Fill in the rows where the agent is to move, and each move's seed. Returns how many."""
        count = 0
        for row in among:
            seat = self.turns[row]
            if seat != NOBODY and self.seats[row, seat] == agent:
                ply = self.lengths[row] // self.movers
                rows[count] = row
                seeds[count] = shift_right(combine(self.agent_seeds[row, seat], ply), 1)
                count += 1
        return count

    @kernel
    def write(self, rows: Words, actions: Words, spent: Words, log: Words, start: int) -> None:
        """Note actions that are about to be played: each is a row and an action in the `log`."""
        for index in range(len(rows)):
            row = rows[index]
            log[start + index, 0], log[start + index, 1] = row, actions[index, 0]
            self.lengths[row] += 1
            costs = self.costs[row, self.turns[row]]
            for column in range(MOVES):
                costs[column] += spent[index, column]
            costs[MOVES] += 1

    @kernel
    def sort(self, log: Words, places: Words, ends: Words, actions: Words) -> None:
        """Copy each game's actions from the log to its own places, up to its end."""
        for index in range(len(log)):
            row = log[index, 0]
            if places[row] < ends[row]:
                actions[places[row]] = log[index, 1]
                places[row] += 1
