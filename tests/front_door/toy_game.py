"""A board game and its profile, written as a user would write them, outside the package."""

from typing import NamedTuple

import numpy as np

from plyground.agents.evaluators.evaluator import MOVER, Evaluator
from plyground.agents.profile import Profile
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import EXTRA_WORDS, BoardRules
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import scramble

ROWS, COLUMNS = 3, 4
SQUARES = ROWS * COLUMNS
BITS = 1 << np.arange(SQUARES).reshape(ROWS, COLUMNS)
BITES = np.array([BITS[row:, column:].sum() for row, column in np.ndindex(ROWS, COLUMNS)])


class Bar(NamedTuple):
    left: int


class NibbleRules(BoardRules):
    @kernel
    def start(self):
        return Bar((1 << SQUARES) - 1)

    @kernel
    def legal(self, bar):
        return bar.left & ~1

    @kernel
    def play(self, bar, action):
        return Bar(bar.left & ~BITES[action])

    @kernel
    def score(self, bar):
        return -1

    @kernel
    def key(self, bar):
        return scramble(bar.left)

    @kernel
    def swap_sides(self, bar):
        return bar

    @kernel
    def encode(self, bar, observation):
        for square in range(SQUARES):
            observation[square] = bar.left >> square & 1

    @kernel
    def decode(self, observation):
        left = 0
        for square in range(SQUARES):
            left |= (observation[square] != 0) << square
        return Bar(left)


class Crumbs(Evaluator):
    @kernel
    def evaluate(self, bar, player):
        return count_bits(bar.left) * (1.0 if player == MOVER else -1.0)


def make_crumbs(game):
    """The squares that are left."""
    return Crumbs()


class Nibble(BoardGame):
    """Chomp, under a name that the manual's example does not take."""

    name = "nibble"
    rules = NibbleRules()
    state_size = len(Bar._fields) + EXTRA_WORDS
    action_count = SQUARES
    observation_shape = (ROWS, COLUMNS, 1)
    symmetries = np.arange(SQUARES)[None]
    profile = Profile(
        evaluators={"crumbs": make_crumbs},
        default_evaluator="crumbs",
        puzzle_plies=range(1, 3),
        training={"sb3": {"epochs": 3}},
    )
