"""Isolation beside the plainest possible implementation."""

import numpy as np
import pytest

from plyground import make_game
from tests.envs.playthroughs import random_game

JUMPS = [(1, 2), (2, 1), (2, -1), (1, -2), (-1, -2), (-2, -1), (-2, 1), (-1, 2)]


def naive_moves(history, width, height):
    blanks = {(row, column) for row in range(height) for column in range(width)} - set(history)
    if len(history) >= 2:
        row, column = history[-2]
        blanks &= {(row + down, column + across) for down, across in JUMPS}
    return sorted(width * row + column for row, column in blanks)


def naive_observation(history, player, width, height):
    board = np.zeros((height, width, 3), np.int8)
    for plane, cells in enumerate(
        [history[player::2][-1:], history[1 - player :: 2][-1:], history]
    ):
        for row, column in cells:
            board[row, column, plane] = 1
    return board


@pytest.mark.parametrize(
    ("width", "height"), [(7, 7), (8, 8), (2, 3), (5, 3), (4, 4), (3, 6), (32, 2), (3, 21)]
)
def test_random_games_agree_with_naive_rules(width, height):
    game = make_game("isolation", width=width, height=height)
    for seed in range(30):
        history = []
        for action, state in random_game(game, seed):
            history += [] if action is None else [divmod(action, width)]
            moves, mover = naive_moves(history, width, height), len(history) % 2
            assert (state.player, state.legal_actions(), state.is_over) == (mover, moves, not moves)
            assert state.rewards[mover] == -state.rewards[1 - mover] == (0 if moves else -1)
            for player in (0, 1):
                expected = naive_observation(history, player, width, height)
                assert np.array_equal(state.observation(player), expected)


def test_a_new_board_size_compiles_nothing():
    make_game("isolation").initial_state()
    rules = make_game("isolation:width=6,height=5").rules
    compiled = len(type(rules).reset.signatures)
    make_game("isolation:width=6,height=5").initial_state()
    assert len(type(rules).reset.signatures) == compiled


def test_files_go_on_after_z():
    game = make_game("isolation:width=32,height=2")
    assert game.format_moves([25, 26, 63]) == "z1 aa1 af2"
    assert game.parse_position("aa1af2") == game.initial_state().play(26).play(63)
