from collections import Counter

import numpy as np
import pytest

from plyground import make_agent, make_game
from tests.positions import random_state, view


def choices(game, state, count):
    observations, masks = (np.repeat(each[None], count, axis=0) for each in view(state))
    return Counter(make_agent("tactical", game, seed=0).act_batch(observations, masks).tolist())


@pytest.mark.parametrize(
    ("moves", "expected"),
    [("121212", {0}), ("12121", {0}), ("44556", {2, 6}), ("171726", set(range(7)))],
    ids=["wins before blocking", "blocks", "blocks either threat", "else anything"],
)
def test_wins_or_blocks(moves, expected):
    game = make_game("connect_four")
    assert choices(game, game.parse_position(moves), 200).keys() == expected


def test_is_uniform_without_a_threat():
    game = make_game("connect_four")
    counts = choices(game, game.initial_state(), 7000)
    assert all(880 < counts[column] < 1120 for column in range(7))


@pytest.mark.parametrize(("name", "plies"), [("tic_tac_toe", 6), ("isolation:width=4", 12)])
def test_never_misses_a_win(name, plies):
    game = make_game(name)
    chances = 0
    for seed in range(60):
        state = random_state(game, plies, seed)
        wins = {
            move for move in state.legal_actions() if state.play(move).rewards[state.player] > 0
        }
        if wins:
            chances += 1
            assert choices(game, state, 20).keys() <= wins
    assert chances > 0
