import numpy as np
import pytest
import safetensors.numpy
import torch

import plyground
from plyground.agents.othello.nn.access import ACCESS_SHAPES, row_count
from plyground.agents.othello.nn.evaluator import compile_network, make_network
from plyground.agents.othello.nn.patterns import INPUTS, PATTERNS, SHAPES, layout, table_rows
from plyground.agents.othello.nn.weights import (
    FIRST_WEIGHTS,
    FORMAT,
    SHIPPED_WEIGHTS,
    load_weights,
    save_weights,
)
from plyground.agents.othello.training.learner import Learner
from plyground.agents.othello.training.model import make_model
from plyground.agents.othello.training.positions import blank_positions
from plyground.agents.othello.training.step import make_batch
from plyground.envs.board_rules import PASS
from plyground.envs.othello.rules import Discs
from plyground.support.tensor_files import TensorFormat
from tests.positions import naive_minimax, random_state, view

GAME = plyground.make_game("othello")
STATES = [random_state(GAME, 1 + seed % 59, seed) for seed in range(120)]
STATES = [state for state in STATES if state.legal_actions()[0] != PASS]
BOARDS = np.array([state.words[:2] for state in STATES])


def random_model(width):
    model = make_model(width, seed=0)
    model.own_rows[:] = np.random.default_rng(1).normal(0, 0.25 / width**0.4, model.own_rows.shape)
    return model


def predict(model):
    return Learner(model, batch_size=50, weight_decay=0, threads=1).predict(BOARDS)


@pytest.fixture(scope="module")
def weights_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_weights(path, random_model(16).weights())
    return path


@pytest.mark.parametrize("width", [16, 32, 48, 80])
def test_the_compiled_network_is_the_model_but_for_rounding(width):
    model = random_model(width)
    expected = predict(model).clip(-64, 64)
    network = compile_network(model.weights())
    assert expected.std() > 4
    assert np.abs([network.advantage(*b) for b in BOARDS] - expected).mean() < expected.std() / 25


@pytest.mark.parametrize("weights", [FIRST_WEIGHTS, SHIPPED_WEIGHTS])
def test_positions_that_are_read_together_have_their_own_values(weights):
    network = make_network(GAME, weights=str(weights))
    for state in STATES:
        children = [
            Discs(*state.play(action).words[:2])
            for action in state.legal_actions()
            if action != PASS
        ]
        position = Discs(*state.words[:2])
        network.prepare_moves(position, GAME.rules.legal(position), 0)
        values = [network.judge(slot) for slot in range(len(children))]
        assert values == [network.advantage(*child) for child in children]


def test_a_player_who_must_pass_has_the_opposite_of_the_other_s_value():
    network = make_network(GAME)
    late = (random_state(GAME, 57, seed) for seed in range(200))
    stuck = [state.words[:2] for state in late if state.legal_actions()[0] == PASS]
    assert len(stuck) > 3
    for own, other in stuck:
        assert network.advantage(own, other) == -network.advantage(other, own)


@pytest.mark.parametrize("width", [16, 48])
def test_a_model_started_from_weights_gives_their_values(width):
    trained, fresh = random_model(16), make_model(width, seed=5)
    fresh.start_from(trained.weights())
    np.testing.assert_allclose(predict(fresh), predict(trained), atol=1e-3)


def test_a_model_started_from_version_1_gives_its_values():
    model, first = make_model(32, seed=5), load_weights(FIRST_WEIGHTS)
    model.start_from(first)
    network = compile_network(first)
    expected = [network.advantage(*board) for board in BOARDS]
    np.testing.assert_allclose(predict(model).clip(-64, 64), expected, atol=0.2)


def naive_access(state):
    """Each pattern's shape, and the least of the ways to read it."""
    cells = (state.observation() @ [4, 5]).ravel()
    cells[list(state.legal_actions())] += 1
    swapped = GAME.state_from_observation(state.observation()[..., ::-1])
    cells[[action for action in swapped.legal_actions() if action != PASS]] += 2
    for shape in ACCESS_SHAPES:
        readings = {}
        for image in GAME.symmetries[:, [GAME.parse_action(name) for name in shape.split()]]:
            readings.setdefault(frozenset(image), []).append(tuple(cells[image]))
        for each in reversed(readings.values()):
            yield shape, min(each)


def test_access_rows_match_a_naive_reading():
    batch = make_batch(len(BOARDS))
    batch.read(BOARDS)
    picked = batch.rows[batch.slots]
    np.testing.assert_equal(picked[:, :INPUTS], table_rows(BOARDS))
    # Which readings share a row shows in where each occurs, whatever the patterns' order.
    where_read, where_picked = {}, {}
    for number, (state, rows) in enumerate(zip(STATES, picked, strict=True)):
        for reading, row in zip(naive_access(state), rows[INPUTS:-4], strict=True):
            where_read.setdefault(reading, []).append(number)
            where_picked.setdefault(row, []).append(number)
    assert len(where_read) > 500
    assert sorted(where_read.values()) == sorted(where_picked.values())


def test_rows_match_a_naive_reading_of_the_patterns():
    """Two patterns have one row exactly when they show the same discs, up to symmetry."""
    row_of = {}
    for state, rows in zip(STATES, table_rows(BOARDS), strict=True):
        cells = (state.observation() @ [1, 2]).ravel()
        seen = []
        for shape in SHAPES:
            readings = {}
            for image in GAME.symmetries[:, [GAME.parse_action(name) for name in shape.split()]]:
                readings.setdefault(frozenset(image), []).append(tuple(cells[image]))
            seen += [(shape, min(each)) for each in reversed(readings.values())]
        assert len(seen) == PATTERNS
        for shape in SHAPES:
            mine = [index for index, (name, _) in enumerate(seen) if name == shape]
            key = tuple(sorted(seen[index] for index in mine))
            assert row_of.setdefault(key, sorted(rows[mine])) == sorted(rows[mine])
    assert len({tuple(rows) for rows in row_of.values()}) == len(row_of)


def test_all_eight_symmetries_have_one_value():
    network = compile_network(random_model(16).weights())
    for state in STATES[::7]:
        cells = state.observation().reshape(64, 2)
        images = [GAME.state_from_observation(cells[s].reshape(8, 8, 2)) for s in GAME.symmetries]
        assert len({network.advantage(*image.words[:2]) for image in images}) == 1


def test_a_search_with_the_network_returns_plain_minimaxs_value(weights_file):
    agent = plyground.make_agent(f"alphabeta:depth=3,eval=nn,weights={weights_file}", GAME, seed=0)
    network = compile_network(load_weights(weights_file.parent))

    def value_for(state, player):
        value = np.float32(network.advantage(*state.words[:2]))
        return value if state.player == player else -value

    for state in STATES[:45:4]:
        assert agent.analyse(*view(state)).value == naive_minimax(state, 3, value_for)


def with_table(path, good, change):
    weights = load_weights(good)
    save_weights(path, weights._replace(table=change(weights.table)))


BAD_FILES = {
    "does not exist": lambda path, good: None,
    "is empty": lambda path, good: path.touch(),
    "cut off": lambda path, good: path.write_bytes(good.read_bytes()[:-1000]),
    "cut off or damaged": lambda path, good: path.write_bytes(good.read_bytes()[:40]),
    "not a safetensors file": lambda path, good: path.write_text("hello, world"),
    "zip or pickle": lambda path, good: torch.save({"a": torch.zeros(1)}, path),
    "not Plyground's": lambda path, good: safetensors.numpy.save_file({"a": np.zeros(1)}, path),
    "holds othello positions": lambda path, good: blank_positions(1).save(path),
    "upgrade": lambda path, good: TensorFormat(FORMAT.name, 99).save(path, {}),
    "'table' is missing": lambda path, good: FORMAT.save(path, {}),
    "has shape": lambda path, good: with_table(path, good, lambda table: table[:-1]),
    "no multiple of 16": lambda path, good: with_table(path, good, lambda table: table[:, :8]),
    "out of range": lambda path, good: with_table(path, good, lambda table: table * 1e9),
    "not finite": lambda path, good: FORMAT.save(
        path, FORMAT.load(good)[0] | {"units": np.full(row_count(), np.nan, np.float32)}
    ),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_weights_file_gets_one_line_with_its_cause(tmp_path, weights_file, cause):
    path = tmp_path / "bad.safetensors"
    BAD_FILES[cause](path, weights_file)
    with pytest.raises(plyground.PlygroundError, match=cause) as caught:
        plyground.make_agent(f"alphabeta:eval=nn,weights={path}", GAME)
    assert str(path) in str(caught.value)
    assert "\n" not in str(caught.value)


def test_the_layout_has_the_rows_that_stored_weights_expect():
    assert (layout().row_count, row_count()) == (115_452, 194_076)
