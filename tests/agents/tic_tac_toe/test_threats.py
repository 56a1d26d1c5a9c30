"""The evaluator of lines and threats against a count from scratch, and `best` on large boards."""

import random

import numpy as np
import pytest

import plyground
from plyground import make_agent, make_game
from plyground.agents.tic_tac_toe.threats import WINS, make_lines
from tests.positions import random_state

GOMOKU = make_game("tic_tac_toe:rows=15,columns=15,connect=5")


def best_by_nodes(game, nodes):
    agent = make_agent("best:time=1000", game, 0)
    agent.budget.max_nodes = nodes
    return agent


@pytest.mark.parametrize("size", ["rows=4,columns=6,connect=3", "rows=1,columns=9,connect=2"])
def test_the_counts_follow_any_change_of_the_board(size):
    game = make_game(f"tic_tac_toe:{size}")
    lines = make_lines(game)
    for seed in range(30):
        state = random_state(game, seed % 7 if game.connect > 2 else seed % 3, seed)
        lines.show(state.words)
        board = state.observation(0).reshape(-1, 2)[lines.cells].sum(axis=1)
        for seat in range(2):
            is_open = (board[:, 1 - seat] == 0) & (board[:, seat] > 0)
            counts = np.bincount(board[is_open, seat], minlength=game.connect + 1)
            assert lines.tally[seat].tolist() == counts.tolist()
        wins = sum(state.play(each).rewards[state.player] > 0 for each in state.legal_actions())
        assert lines.threats[state.player, WINS] == wins


def test_best_blocks_an_open_three():
    agent, rng = best_by_nodes(GOMOKU, 3000), random.Random(0)
    for _ in range(100):
        row, column, step = rng.randint(4, 8), rng.randint(4, 8), rng.choice([1, 14, 15, 16])
        three = [15 * row + column + step * place for place in range(3)]
        state = GOMOKU.initial_state()
        for action in (three[0], 0, three[1], 224, three[2]):
            state = state.play(action)
        assert agent.act(state) in (three[0] - step, three[2] + step)


def test_best_beats_the_plain_searches():
    played = plyground.match(GOMOKU, best_by_nodes(GOMOKU, 3000), "alphabeta:depth=3", games=10)
    assert played.wins == 10


@pytest.mark.parametrize("size", ["rows=3,columns=4", "rows=4,columns=3,connect=4"])
def test_best_solves_a_small_board(size):
    game = make_game(f"tic_tac_toe:{size}")
    best, perfect = best_by_nodes(game, 10**7), make_agent("perfect", game, 0)
    for seed in range(30):
        state = random_state(game, seed % 5, seed)
        only = np.arange(game.action_count) == best.act(state)
        assert np.sign(perfect.analyse(state, only).value) == np.sign(perfect.analyse(state).value)


@pytest.mark.slow
def test_the_usual_board_has_the_evaluator_too():
    game = make_game("tic_tac_toe")
    agent = make_agent("alphabeta:depth=1,eval=threats", game, 0)
    assert game.format_action(agent.act(game.initial_state())) == "b2"
    assert game.format_action(agent.act(game.parse_position("a1 b2 a2"))) == "a3"
