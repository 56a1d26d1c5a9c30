import copy

import numpy as np
import pytest
import torch

import plyground
from plyground.agents.alphazero.model import FORMAT, Design, Model, save_model
from plyground.agents.alphazero.networks import build_network, weights_of
from plyground.agents.alphazero.optimiser import Optimiser
from plyground.agents.alphazero.table import compile_table

DESIGN = Design("table", 64, 2)
GAME = plyground.make_game("tic_tac_toe")


def random_network(game):
    torch.manual_seed(0)
    network = build_network(game, DESIGN)
    torch.nn.init.normal_(network.head.weight)
    return network


def boards_of(game):
    steps = (plyground.make_batch(game, 35, opening_plies=plies).reset(0) for plies in (0, 3, 6))
    return np.concatenate([step.observation for step in steps])


@pytest.mark.parametrize(
    "name", ["tic_tac_toe", "othello", pytest.param("isolation", marks=pytest.mark.slow)]
)
def test_the_compiled_table_agrees_with_torch(name):
    game = plyground.make_game(name)
    network, boards = random_network(game), boards_of(game)
    compiled = compile_table(weights_of(network), game.action_count, DESIGN.depth)
    wanted = network(torch.tensor(boards).float(), None)
    # The second answer comes from its memory.
    for answer in (compiled(boards, None), compiled(boards, None)):
        for ours, theirs in zip(answer, wanted, strict=True):
            assert ours == pytest.approx(theirs.detach().numpy(), abs=0.04)


def test_the_kernels_sum_and_gradient_are_those_of_plain_torch():
    network = random_network(GAME)
    boards = torch.tensor(boards_of(GAME)).float().flatten(1)
    sums = network.embed(boards), network.embed_anywhere(boards)
    torch.testing.assert_close(*sums)
    gradients = (torch.autograd.grad(each.square().sum(), network.table)[0] for each in sums)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def assert_same_with_gradients(network, ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    weights, slopes = [*network.parameters()], torch.randn_like(ours)
    gradients = (torch.autograd.grad(y, weights, slopes, allow_unused=True) for y in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("width", "depth", "rows"), [(16, 1, 1), (64, 2, 64), (112, 3, 45)])
def test_the_compiled_layers_and_their_gradients_are_those_of_plain_torch(width, depth, rows):
    torch.manual_seed(0)
    network, boards = build_network(GAME, Design("mlp", width, depth)), torch.randn(rows, 18)
    torch.nn.init.normal_(network.head.weight)
    plain = network.finish_anywhere(network.embed(boards))[:, :9]
    assert_same_with_gradients(network, network(boards, None)[0], plain)
    with torch.no_grad():
        torch.testing.assert_close(network(boards, None)[0], plain, atol=1e-4, rtol=1e-4)


ARENA = plyground.make_game("coin_arena:width=5,height=4")


def test_the_centred_kernels_sum_and_gradient_are_those_of_plain_torch():
    torch.manual_seed(0)
    network = build_network(ARENA, Design("centred:plane=1", 128, 1))
    boards = torch.randn(40, 20, 5) * (torch.rand(40, 20, 5) < 0.3)
    # Planes that are the same everywhere, the player's own too, and a board with no 0.
    boards[:10, :, 1:3], boards[10], boards[11] = torch.randn(10, 1, 2), 0, torch.randn(20, 5)
    sums = network.embed(boards.flatten(1)), network.embed_anywhere(boards)
    assert_same_with_gradients(network, *sums)


def test_a_centred_network_sees_a_coin_alike_wherever_the_player_stands():
    network = build_network(ARENA, Design("centred:plane=0", 64, 1))

    def effect(own, coin):
        boards = torch.zeros(2, 4, 5, 5)
        boards[:, *own, 0], boards[1, *coin, 3] = 1, 7
        return network.embed(boards.flatten(1)).diff(dim=0)

    torch.testing.assert_close(effect((0, 0), (1, 2)), effect((2, 2), (3, 4)))
    assert not torch.allclose(effect((0, 0), (1, 2)), effect((0, 0), (2, 1)), atol=1e-3)
    # Off the right edge is not the next row's left.
    assert not torch.allclose(effect((0, 0), (0, 1)), effect((0, 4), (1, 0)), atol=1e-3)


@pytest.mark.parametrize(
    ("tensors", "notes", "cause"),
    [
        ({"table": np.zeros((3, 64), np.float16)}, {}, "'table' has shape"),
        ({"head.bias": np.full(16, np.nan, np.float32)}, {}, "not finite"),
        ({"sizes": np.zeros(64, np.int32)}, {}, "windows are impossible"),
        ({}, {"width": "wide"}, "its width must be"),
        ({}, {"game": "othello"}, "trained for othello"),
        ({}, {"network": "mlp"}, "does not fit the network"),
        ({}, {"network": "centred:plane=2"}, "plane must be"),
        ({}, {"network": "os.system"}, "imports nothing"),
    ],
)
def test_a_damaged_file_gets_one_line(tmp_path, tensors, notes, cause):
    path = tmp_path / "model.safetensors"
    save_model(path, GAME, Model(DESIGN, 0.0, weights_of(random_network(GAME))))
    stored, header = FORMAT.load(path)
    FORMAT.save(path, stored | tensors, **header | notes)
    with pytest.raises(plyground.PlygroundError, match=cause) as raised:
        plyground.make_agent(f"alphazero:path={tmp_path}", GAME)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("game", ["isolation", "connect_four:rows=5"])
def test_a_game_without_a_shipped_network_says_how_to_make_one(game):
    with pytest.raises(plyground.PlygroundError, match="plyground train alphazero"):
        plyground.make_agent("alphazero", game)


def test_a_stack_that_was_stored_with_adams_moments_goes_on_with_adam():
    ours, theirs = (torch.nn.Parameter(torch.ones(2, 3, 3)) for _ in range(2))
    adam = torch.optim.AdamW([theirs], betas=(0.9, 0.99), weight_decay=0, fused=True)
    theirs.grad = torch.arange(18.0).view(2, 3, 3)
    adam.step()
    resumed, ours.data, ours.grad = Optimiser([ours], 0), theirs.data.clone(), theirs.grad
    resumed.load_state_dict(copy.deepcopy(adam.state_dict()))
    for optimiser in (resumed, adam):
        optimiser.step()
    torch.testing.assert_close(ours, theirs)
