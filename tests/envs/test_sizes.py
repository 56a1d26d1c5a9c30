"""Boards of other sizes, and the Hex example, beside OpenSpiel and a naive Othello."""

import pickle
import random
import re

import numpy as np
import pyspiel
import pytest

from examples.hex import Hex
from plyground import PlygroundError, check_game, make_agent, make_batch, make_game

C4 = "connect_four:rows={},columns={},connect={}", "connect_four(rows={},columns={},x_in_row={})"
MNK = "tic_tac_toe:rows={},columns={},connect={}", "mnk(n={},m={},k={})"
FAMILIES = {
    "connect_four": [
        (make_game(C4[0].format(*size)), C4[1].format(*size))
        for size in [(5, 9, 5), (4, 6, 4), (7, 8, 4), (3, 16, 3), (15, 4, 4), (2, 2, 2), (1, 32, 3)]
    ],
    "mnk": [
        (make_game(MNK[0].format(*size)), MNK[1].format(*size))
        for size in [(4, 4, 3), (3, 7, 4), (9, 9, 5), (1, 5, 2), (3, 3, 2), (19, 19, 5), (8, 8, 8)]
    ],
    "hex": [(Hex(size=size), f"hex(board_size={size})") for size in (2, 3, 7, 11)],
}


@pytest.mark.parametrize("count", [700, pytest.param(10_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("family", FAMILIES)
def test_random_games_agree_with_open_spiel(family, count):
    rng, results = random.Random(0), set()
    pairs = [(game, pyspiel.load_game(name)) for game, name in FAMILIES[family]]
    for number in range(count):
        game, peer_game = pairs[number % len(pairs)]
        state, peer = game.initial_state(), peer_game.new_initial_state()
        while not peer.is_terminal():
            assert (state.player, state.legal_actions()) == (
                peer.current_player(),
                peer.legal_actions(),
            )
            peer.apply_action(action := rng.choice(peer.legal_actions()))
            state = state.play(action)
        assert state.is_over
        assert list(state.rewards) == peer.returns()
        marks = np.array(list(re.sub(r"\s", "", str(peer)).lower()))
        planes = np.stack([np.isin(marks, list("xyz")), np.isin(marks, list("opq"))], axis=1)
        assert np.array_equal(state.observation(0)[..., :2].reshape(-1, 2), planes)
        results.add(state.rewards)
    assert {(1, -1), (-1, 1)} <= results


def flipped(board, size, square, colour):
    turned = []
    for down, across in np.ndindex(3, 3):
        run, row, column = [], square // size + down - 1, square % size + across - 1
        while 0 <= row < size and 0 <= column < size and board[size * row + column] == -colour:
            run.append(size * row + column)
            row, column = row + down - 1, column + across - 1
        if 0 <= row < size and 0 <= column < size and board[size * row + column] == colour:
            turned += run
    return turned


@pytest.mark.parametrize("size", [4, 6])
def test_small_othello_agrees_with_a_naive_one(size):
    game, rng, passes = make_game("othello", size=size), random.Random(size), 0
    for _ in range(60):
        board, colour, state, actions = [0] * size**2, 1, game.initial_state(), []
        first = (size + 1) * (size // 2 - 1)
        board[first : first + 2], board[first + size : first + size + 2] = (-1, 1), (1, -1)
        while True:
            empty = [square for square, disc in enumerate(board) if not disc]
            own, other = (
                [square for square in empty if flipped(board, size, square, each)]
                for each in (colour, -colour)
            )
            assert state.legal_actions() == (own or [size**2] * bool(other))
            assert (state.observation(0) @ [1, -1]).ravel().tolist() == board
            if state.is_over:
                break
            actions.append(action := rng.choice(state.legal_actions()))
            passes += not own
            for square in [action, *flipped(board, size, action, colour)] if own else []:
                board[square] = colour
            state, colour = state.play(action), -colour
        lead = colour * sum(board)
        assert game.score(state) == lead + np.sign(lead) * len(empty)
        assert game.parse_moves(game.format_moves(actions)) == actions
    assert passes


@pytest.mark.parametrize(
    "game",
    [
        pytest.param("connect_four:rows=3,columns=12,connect=3", marks=pytest.mark.slow),
        "tic_tac_toe:rows=9,columns=8,connect=4",
        pytest.param("othello:size=6", marks=pytest.mark.slow),
    ],
)
def test_other_sizes_conform(game):
    assert check_game(game) is None
    assert pickle.loads(pickle.dumps(make_game(game))) == make_game(game)


@pytest.mark.slow
def test_the_hex_example_conforms():
    assert check_game(Hex(size=5)) is None


def test_a_default_size_that_is_spelled_out_is_the_usual_game():
    for name, options in {
        "tic_tac_toe": "rows=3",
        "connect_four": "connect=4",
        "othello": "size=8",
    }.items():
        assert make_game(f"{name}:{options}") == make_game(name)
    assert make_batch("tic_tac_toe", rows=4).reset(0).observation.shape == (1, 4, 3, 2)


def test_a_wide_board_has_spaces_between_its_moves():
    game = make_game("connect_four:rows=3,columns=12")
    assert game.parse_moves("12 1 2") == [11, 0, 1]
    assert game.format_moves([11, 0, 1]) == "12 1 2"
    assert str(game.parse_position("12")).splitlines()[3].endswith("-  X")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("connect_four:rows=8,columns=8", r"\(rows \+ 1\) \* columns is at most 64"),
        ("connect_four:rows=0", "rows must be a whole number from 1 to 63"),
        ("connect_four:connect=8", "connect, on a board of 6 x 7, must be .* from 2 to 7"),
        ("tic_tac_toe:rows=20", "rows must be a whole number from 1 to 19"),
        ("tic_tac_toe:rows=1,columns=1", "at least 2 rows or 2 columns"),
        ("othello:size=5", "4, 6 or 8, not 5"),
        ("othello:size=10", "4, 6 or 8, not 10"),
    ],
)
def test_an_impossible_size_names_the_limit(spec, cause):
    with pytest.raises(PlygroundError, match=cause):
        make_game(spec)


@pytest.mark.parametrize(
    ("agent", "game"),
    [
        ("alphabeta:eval=nn", "othello:size=6"),
        ("imitation", "othello:size=6"),
        ("level:n=1", "othello:size=4"),
        ("mcts:priors=imitation", "othello:size=6"),
        ("sb3", "connect_four:rows=5"),
        ("td", "tic_tac_toe:rows=4"),
        ("level:n=1", "tic_tac_toe:rows=4"),
    ],
)
def test_what_only_the_default_size_has_is_refused_by_name(agent, game):
    with pytest.raises(PlygroundError, match=game):
        make_agent(agent, game)
