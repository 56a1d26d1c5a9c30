import numpy as np
import pytest
import safetensors.numpy
import torch

import plyground
from plyground.agents.othello.nn.evaluator import (
    FORMAT,
    compile_network,
    load_weights,
    make_network,
    save_weights,
)
from plyground.agents.othello.nn.patterns import PATTERNS, SHAPES, layout, table_rows
from plyground.agents.othello.training.model import PatternModel, fragment_rows
from plyground.agents.othello.training.self_play import blank_positions
from plyground.envs.board_rules import PASS
from plyground.envs.othello.rules import Discs
from plyground.support.tensor_files import TensorFormat
from tests.positions import naive_minimax, random_state, view

GAME = plyground.make_game("othello")
STATES = [random_state(GAME, 1 + seed % 59, seed) for seed in range(120)]
STATES = [state for state in STATES if state.legal_actions()[0] != PASS]
BOARDS = np.array([state.words[:2] for state in STATES])


def random_model(width):
    model = PatternModel(width, seed=0)
    generator = torch.Generator().manual_seed(1)
    with torch.no_grad():
        for parameter in (model.own_rows, model.phase_heads, model.biases):
            parameter.normal_(0, 0.08, generator=generator)
    return model


@pytest.fixture(scope="module")
def weights_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_weights(path, random_model(16).weights())
    return path


@pytest.mark.parametrize("width", [16, 32, 48])
def test_the_compiled_twin_is_within_a_tenth_of_a_disc(width):
    model = random_model(width)
    expected = model(BOARDS).detach().numpy()
    network = compile_network(model.weights())
    assert expected.std() > 5
    np.testing.assert_allclose([network.advantage(*b) for b in BOARDS], expected, atol=0.1)


def test_a_child_read_from_its_parent_has_its_own_value():
    network = make_network(GAME)
    for state in STATES:
        parent = Discs(*state.words[:2])
        network.enter(parent)
        for action in state.legal_actions():
            child = Discs(*state.play(action).words[:2])
            assert network.child_advantage(parent, child, action) == network.advantage(*child)


def test_a_player_who_must_pass_has_the_opposite_of_the_other_s_value():
    network = make_network(GAME)
    late = (random_state(GAME, 57, seed) for seed in range(200))
    stuck = [state.words[:2] for state in late if state.legal_actions()[0] == PASS]
    assert len(stuck) > 3
    for own, other in stuck:
        assert network.advantage(own, other) == -network.advantage(other, own)


def test_a_model_started_from_weights_gives_their_values():
    trained, fresh = random_model(16), PatternModel(16, seed=5)
    fresh.start_from(trained.weights())
    torch.testing.assert_close(fresh(BOARDS), trained(BOARDS), atol=1e-3, rtol=0)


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


def test_the_fast_gradient_is_embedding_bags():
    model = random_model(32)
    model(BOARDS).square().sum().backward()
    table = model.table().detach().requires_grad_()
    total = torch.nn.functional.embedding_bag(
        torch.from_numpy(table_rows(BOARDS)), table, mode="sum"
    )
    _, heads, biases = map(torch.from_numpy, model.weights())
    phases = [min((64 - int(state.observation().sum())) // 4, 14) for state in STATES]
    bent = total.relu().square()
    values = (total * heads[phases, 0] + bent * heads[phases, 1]).sum(1) + biases[phases]
    values.square().sum().backward()
    torch.testing.assert_close(model.own_rows.grad, table.grad, rtol=1e-3, atol=1e-2)
    of_fragments = torch.zeros_like(model.fragments)
    for column in torch.tensor(fragment_rows()).T:
        of_fragments.index_add_(0, column, table.grad)
    torch.testing.assert_close(model.fragments.grad, of_fragments, rtol=1e-3, atol=0.1)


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
    "not finite": lambda path, good: with_table(path, good, lambda table: table * np.nan),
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
    assert layout().row_count == 115_452
