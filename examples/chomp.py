"""Chomp, on `BoardRules`. Run this file to check it, and to see that the first player wins.

A move eats a square of chocolate, together with everything below it and to its right. The top left
square is poisoned, and whoever is left with it loses.
"""

from typing import NamedTuple

import numpy as np

import plyground
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import EXTRA_WORDS, BoardRules
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import scramble

ROWS, COLUMNS = 3, 4
SQUARES = ROWS * COLUMNS
POISON = 1
BITS = 1 << np.arange(SQUARES).reshape(ROWS, COLUMNS)
BITES = np.array([BITS[row:, column:].sum() for row, column in np.ndindex(ROWS, COLUMNS)])


class Bar(NamedTuple):
    left: int  # a bit for each square


class ChompRules(BoardRules):
    @kernel
    def start(self):
        return Bar((1 << SQUARES) - 1)

    @kernel
    def legal(self, bar):  # a bit for each action; none once the game is over
        return bar.left & ~POISON

    @kernel
    def play(self, bar, action):
        return Bar(bar.left & ~BITES[action])

    @kernel
    def score(self, bar):  # of a finished game, for the player to move
        return -1

    @kernel
    def key(self, bar):
        return scramble(bar.left)

    @kernel
    def swap_sides(self, bar):  # both players see the same bar
        return bar

    @kernel
    def encode(self, bar, observation):  # the observation is flattened
        for square in range(SQUARES):
            observation[square] = bar.left >> square & 1

    @kernel
    def decode(self, observation):
        left = 0
        for square in range(SQUARES):
            left |= (observation[square] != 0) << square
        return Bar(left)


class Chomp(BoardGame):
    name = "chomp"
    rules = ChompRules()
    state_size = len(Bar._fields) + EXTRA_WORDS
    action_count = SQUARES
    observation_shape = (ROWS, COLUMNS, 1)
    symmetries = np.arange(SQUARES)[None]  # the default is every flip and turn of the board


if __name__ == "__main__":
    plyground.check_game(Chomp)
    start = Chomp().initial_state()
    perfect = plyground.make_agent("perfect", Chomp)
    print(perfect.analyse(start.observation(), start.action_mask()).value)
