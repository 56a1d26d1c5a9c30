import numpy as np
import pytest
import torch

import plyground
from examples.hex import Hex
from examples.kalah import Kalah
from plyground import PlygroundError, make_game
from plyground.agents.learning.symmetries import check_symmetries
from plyground.envs.board_game import GridGame
from plyground.envs.connect_four.game import ConnectFour
from tests.positions import random_state

BOARDS = ["othello", "connect_four", "tic_tac_toe", "isolation", "isolation:width=5,height=4"]


def positions(game, count=16):
    states = [random_state(game, seed % 5, seed) for seed in range(count)]
    observations = np.array([state.observation() for state in states])
    return states, observations, np.array([state.action_mask() for state in states])


@pytest.mark.parametrize("spec", BOARDS)
def test_the_turned_move_on_the_turned_board_gives_the_turned_result(spec):
    game = make_game(spec)
    for state in positions(game, 6)[0]:
        for symmetry in range(len(game.symmetries)):
            board, mask = game.transform(state.observation(), state.action_mask(), symmetry)
            image = game.state_from_observation(board, state.player)
            assert np.array_equal(mask, image.action_mask())
            action = state.legal_actions()[0]
            _, policy = game.transform(None, np.eye(game.action_count)[action], symmetry)
            after, _ = game.transform(state.play(action).observation(), None, symmetry)
            assert np.array_equal(after, image.play(int(policy.argmax())).observation())


def test_a_pass_stays_a_pass_and_columns_are_mirrored():
    othello = make_game("othello")
    passes = np.tile(np.eye(65)[64], (8, 1))
    assert np.array_equal(othello.transform(None, passes, np.arange(8))[1], passes)
    assert make_game("connect_four").transform(None, range(7), 1)[1].tolist() == [*range(7)][::-1]


@pytest.mark.parametrize("spec", BOARDS[:2])
def test_rows_take_a_symmetry_each_as_arrays_and_as_tensors(spec):
    game = make_game(spec)
    _, observations, masks = positions(game)
    chosen = np.arange(len(masks)) % len(game.symmetries)
    singly = [game.transform(*row) for row in zip(observations, masks, chosen, strict=True)]
    arrays = game.transform(observations, masks, chosen)
    tensors = game.transform(*map(torch.tensor, (observations, masks, chosen)))
    for expected, array, tensor in zip(zip(*singly, strict=True), arrays, tensors, strict=True):
        assert np.array_equal(array, expected)
        assert array.flags.c_contiguous
        assert torch.equal(tensor, torch.tensor(array))
    stacked, _ = game.transform(torch.tensor(observations).unflatten(0, (4, 4)), None, 1)
    assert np.array_equal(stacked.flatten(0, 1), game.transform(observations, None, 1)[0])


def test_gradients_pass_through():
    logits = torch.zeros(2, 7, requires_grad=True)
    make_game("connect_four").transform(None, logits, 1)[1][:, 0].sum().backward()
    assert logits.grad[:, 6].tolist() == [1, 1]


@pytest.mark.parametrize("name", ["dice", "tsp", "coin_arena"])
def test_a_game_without_symmetry_has_the_identity(name):
    batch = plyground.make_batch(name, 3, seed=0)
    step, game = batch.reset(), batch.game
    assert len(game.symmetries) == 1
    observations, masks = game.transform(step.observation, step.action_mask, 0)
    assert np.array_equal(observations, step.observation)
    assert np.array_equal(masks, step.action_mask)
    assert not np.shares_memory(observations, step.observation)


def test_other_kinds_of_action_need_their_own_symmetries():
    game = ConnectFour()
    game.action_count = 14
    with pytest.raises(PlygroundError, match="must set action_symmetries"):
        game.transform(None, np.arange(14), 1)
    game.action_symmetries = np.array([range(14), [*range(6, -1, -1), *range(13, 6, -1)]])
    assert game.transform(None, np.arange(14), 1)[1][[0, 7]].tolist() == [6, 13]


def own_game(shape, actions, **attributes):
    """Its board has 3 x 4 squares and a mirror, which is written as plain lists."""
    squares = np.arange(12).reshape(3, 4)
    mirrored = {"symmetries": [squares.ravel().tolist(), squares[:, ::-1].ravel().tolist()]}
    game = Kalah()
    vars(game).update(mirrored | attributes, observation_shape=shape, action_count=actions)
    return game


@pytest.mark.parametrize("library", [np.array, torch.tensor])
@pytest.mark.parametrize(("shape", "axis"), [((2, 3, 4), 3), ((3, 4, 2), 2), ((3, 4), 2)])
def test_planes_may_come_first_or_last(shape, axis, library):
    boards = np.random.default_rng(0).random((5, *shape))
    turned, columns = own_game(shape, 4).transform(library(boards), library([0, 1, 2, 3]), 1)
    assert np.array_equal(turned, np.flip(boards, axis))
    assert columns.tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize(
    ("shape", "attributes", "message"),
    [
        ((24,), {}, r"rows of 12, which do not fit observations of shape \(24,\)"),
        ((3, 4), {"symmetries": [[0] * 12]}, "symmetries must be rows that each hold"),
        ((3, 4), {"symmetries": range(12)}, "symmetries must be rows that each hold"),
        ((3, 4), {"action_symmetries": [[0, 1], [1, 0]]}, r"must have shape \(2, 4\)"),
    ],
)
def test_symmetries_that_do_not_fit_the_game_are_named(shape, attributes, message):
    with pytest.raises(PlygroundError, match=message):
        own_game(shape, 4, **attributes).transform(np.zeros(shape), np.zeros(4), 0)


@pytest.mark.parametrize("game", [*BOARDS, Hex(size=5), Kalah()], ids=str)
def test_true_symmetries_pass_the_check(game):
    check_symmetries(make_game(game))


def test_the_default_symmetries_are_refused_for_hex():
    class Careless(Hex):
        symmetries = GridGame.symmetries

    with pytest.raises(PlygroundError, match="symmetries row 1 changes what a move does"):
        check_symmetries(Careless(size=5))


@pytest.mark.parametrize(
    ("observations", "policies", "symmetry", "message"),
    [
        (np.zeros((3, 7, 6, 2)), None, 0, r"observations must end in \(6, 7, 2\)"),
        (None, torch.zeros(3, 8), 0, r"policies must end in \(7,\)"),
        (None, np.zeros((3, 7)), 2, "from 0 to 1"),
        (None, np.zeros((3, 7)), -1, "from 0 to 1"),
        (None, np.zeros((3, 7)), 0.5, "whole number"),
        (None, np.zeros((3, 7)), [0, 1], r"symmetry has shape \(2,\)"),
        (None, "policy", 0, "policies must hold numbers"),
        (None, [[0], [0, 1]], 0, "policies must be an array"),
    ],
)
def test_bad_input_is_named(observations, policies, symmetry, message):
    with pytest.raises(PlygroundError, match=message):
        make_game("connect_four").transform(observations, policies, symmetry)
