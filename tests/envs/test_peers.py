"""The classic games, move for move beside other people's implementations."""

import re

import numpy as np
import pyspiel
import pytest
from pettingzoo.classic.connect_four import connect_four
from pettingzoo.classic.tictactoe import tictactoe

from plyground import make_game
from tests.envs.playthroughs import random_game

GAMES_EACH = 1000


@pytest.mark.parametrize("name", ["othello", "connect_four", "tic_tac_toe"])
def test_random_games_agree_with_open_spiel(name):
    game, peer_game = make_game(name), pyspiel.load_game(name)
    # Its boards are text: the first player is x, and Othello's has a title and coordinates.
    title_lines = 1 if name == "othello" else 0
    marks = np.frombuffer(b"xo", np.uint8)
    results = set()
    for seed in range(GAMES_EACH):
        peer = peer_game.new_initial_state()
        for action, state in random_game(game, seed):
            if action is not None:
                peer.apply_action(action)
            assert state.legal_actions() == peer.legal_actions()
            assert state.is_over or state.player == peer.current_player()
            assert list(state.rewards) == peer.returns()
            cells = re.sub(r"[^-.xo]+", "", str(peer).split("\n", title_lines)[-1])
            planes = np.frombuffer(cells.encode(), np.uint8)[:, None] == marks
            assert state.observation(0).tobytes() == planes.tobytes()
        assert peer.is_terminal()
        results.add(state.rewards)
    assert {(1, -1), (-1, 1)} <= results


@pytest.mark.parametrize(
    ("name", "module"), [("connect_four", connect_four), ("tic_tac_toe", tictactoe)]
)
def test_random_games_agree_with_pettingzoo(name, module):
    game, peer = make_game(name), module.raw_env()
    for seed in range(GAMES_EACH):
        peer.reset()
        for action, state in random_game(game, seed):
            if action is not None:
                peer.step(action)
            for seat, agent in enumerate(peer.possible_agents):
                seen = peer.observe(agent)
                assert np.array_equal(state.observation(seat), seen["observation"])
                # PettingZoo still shows moves in a finished game.
                assert state.is_over or np.array_equal(state.action_mask(seat), seen["action_mask"])
                assert peer.terminations[agent] == state.is_over
                assert peer.rewards[agent] == state.rewards[seat]
