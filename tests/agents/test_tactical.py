from collections import Counter

import numpy as np
import pytest

from plyground import make_agent, make_batch, make_game
from plyground.envs.compiled.kernel import kernel
from plyground.envs.stone_rules import CELLS
from plyground.envs.tic_tac_toe.game import SizedTicTacToe
from plyground.envs.tic_tac_toe.sized_rules import SizedRules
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


@pytest.mark.parametrize(
    ("moves", "expected"),
    [("a1 a3 b1 b3 c1 c3", {3}), ("a1 a3 b1 b3 c1", {3}), ("a1 a2 b1", {2, 3, 4, *range(6, 20)})],
    ids=["wins before blocking", "blocks", "else anything"],
)
def test_wins_or_blocks_among_stones(moves, expected):
    game = make_game("tic_tac_toe:rows=4,columns=5,connect=4")
    agent, state = make_agent("tactical", game), game.parse_position(moves)
    seen = (np.repeat(each[None], 300, axis=0) for each in view(state))
    assert set(agent.act_batch(*seen, np.arange(300)).tolist()) == expected


class Corners(SizedRules):
    @kernel
    def wins(self, cells, cell):
        return cells[0] == cells[self.rows * self.columns - 1] != 0


class TwoStonesATurn(SizedRules):
    """As in Connect6. A state starts with the count of stones, the status, and 1 if it is won."""

    @kernel
    def player(self, state):
        return state[0] + 1 >> 1 & 1

    @kernel
    def final_score(self, state):
        return -state[2] if state[0] & 1 else state[2]

    @kernel
    def set_board(self, state, observation, seat):
        state[:] = 0
        state[0] = observation.sum()
        cells, mover = state[CELLS:].view(np.int8), self.player(state)
        for cell in range(self.rows * self.columns):
            own, other = observation[2 * cell], observation[2 * cell + 1]
            cells[cell] = own * (1 + mover) + other * (2 - mover)
        return True


@pytest.mark.parametrize(
    ("rules", "moves", "wins"),
    [(Corners, [0, 9], {19}), (TwoStonesATurn, [0, 9, 17], {1, 2, 5, 10, 6, 12})],
)
def test_takes_the_win_among_stones_whose_rules_were_changed(rules, moves, wins):
    game = SizedTicTacToe(rows=4, columns=5, connect=3)
    game.rules = rules(rows=4, columns=5, connect=3)
    state = game.initial_state()
    for action in moves:
        state = state.play(action)
    assert choices(game, state, 20).keys() <= wins


@pytest.mark.slow
@pytest.mark.parametrize("size", ["rows=4,columns=5,connect=3", "rows=9,columns=9,connect=5"])
def test_among_stones_it_plays_as_two_plies_of_alphabeta_do(size):
    batch, seeds = make_batch(f"tic_tac_toe:{size}", 64, seed=0), np.arange(64)
    specs = "tactical", "alphabeta:depth=2,eval=none,table=false", "random"
    tactical, search, random = (make_agent(spec, batch.game, seed=0) for spec in specs)
    step = batch.reset()
    for _ in range(100):
        seen, seeds = (step.observation, step.action_mask), seeds + 64
        assert np.array_equal(tactical.act_batch(*seen, seeds), search.act_batch(*seen, seeds))
        step = batch.step(random.act_batch(*seen))
