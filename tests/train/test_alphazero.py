import json
import shlex
import shutil

import numpy as np
import pytest
import torch

import plyground
from plyground.agents.alphazero.windows import find_windows
from plyground.train import alphazero
from plyground.train.alphazero_parts.options import moves_a_batch
from plyground.train.alphazero_parts.self_play import Examples, draw_samples, examples_of, self_play
from tests.agents.alphazero.games import Takeaway, Tolls, action_values, oracle, unfinished_states
from tests.conftest import ROOT
from tests.train.test_othello_nn import model_bytes, scalars

TINY = shlex.split("--game tic_tac_toe --preset smoke --generations 6 --window 2 --width 64")
UNMEASURED = [*TINY, "--match-games", "0"]


class Linear(torch.nn.Linear):
    def __init__(self, game, bias=True):
        super().__init__(np.prod(game.observation_shape), game.action_count + 1, bias)

    def forward(self, observations, action_masks):
        outputs = super().forward(observations.flatten(1))
        return outputs[:, 1:], outputs[:, 0].tanh()


class Unbounded(Linear):
    def forward(self, observations, action_masks):
        logits, values = super().forward(observations, action_masks)
        return logits, values + 5


def train(folder, *flags):
    alphazero.main(["--run-dir", str(folder), *flags])
    return json.loads((folder / "result.json").read_text())


@pytest.fixture(scope="module")
def tiny_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    train(folder, *UNMEASURED, "--workers", "1")
    return folder


def test_a_run_learns_logs_and_reports(tmp_path, capsys):
    train(tmp_path, *TINY, "--generations", "2")
    tags = {"loss/policy", "loss/value", "speed/games_per_second", "speed/network_share"}
    tags |= {"speed/simulations_per_second", "elo/16_simulations", "exploitability/network_alone"}
    assert tags <= scalars(tmp_path).keys()
    advice = next(line for line in capsys.readouterr().out.splitlines() if " play " in line)
    agent = f"{shlex.split(advice)[-1]},simulations=0"
    assert plyground.match("tic_tac_toe", agent, "random", games=400, seed=0).interval[0] > 0.55
    assert not list((tmp_path / "positions").iterdir())


@pytest.mark.slow
def test_the_default_run_makes_tic_tac_toe_unexploitable(tmp_path):
    agents = train(tmp_path, "--game", "tic_tac_toe")["agents"]
    assert [each["grade"]["value"] for each in agents.values()] == [0, 0]


def test_workers_do_not_change_the_result_and_the_seed_does(tmp_path, tiny_run):
    train(tmp_path, *UNMEASURED, "--workers", "3")
    assert model_bytes(tmp_path) == model_bytes(tiny_run)
    train(tmp_path, *UNMEASURED, "--seed", "1", "--overwrite")
    assert model_bytes(tmp_path) != model_bytes(tiny_run)


@pytest.mark.slow
def test_self_play_on_ray_gives_the_same_result(tmp_path, tiny_run, ray_address):
    train(tmp_path, *UNMEASURED, "--ray", ray_address)
    assert model_bytes(tmp_path) == model_bytes(tiny_run)


def test_a_loss_that_is_not_finite_keeps_the_last_checkpoint(tmp_path, tiny_run, monkeypatch):
    draw, calls = alphazero.draw_samples, []

    def spoil_the_third(*arguments):
        calls.append(samples := draw(*arguments))
        samples.values[0] = np.nan if len(calls) == 3 else samples.values[0]
        return samples

    monkeypatch.setattr(alphazero, "draw_samples", spoil_the_third)
    with pytest.raises(plyground.PlygroundError, match=r"generation 4: loss/.* is not finite"):
        train(tmp_path, *UNMEASURED)
    train(tmp_path, "--resume")
    assert model_bytes(tmp_path) == model_bytes(tiny_run)


def test_files_of_version_1_play_and_resume(tmp_path):
    """The run was stopped after two generations of three. Never regenerate these files."""
    folder = shutil.copytree(ROOT / "tests" / "formats" / "alphazero-run-v1", tmp_path / "run")
    table = ROOT / "tests" / "formats" / "alphazero-table-v1.safetensors"
    for path, stored in ((folder, (0.0867, 0.1436)), (table, (0.0126, 0.1285))):
        agent = plyground.make_agent(f"alphazero:path={path},simulations=0", "tic_tac_toe")
        found = agent.search([agent.game.initial_state().play(4)])
        assert (found.values[0], found.policy[0, 0]) == pytest.approx(stored, abs=1e-3)
    assert train(folder, "--resume")["generation"] == 3


@pytest.mark.parametrize("network", ["mlp", "resnet"])
def test_other_networks_train_and_play(tmp_path, network):
    sizes = "--width", "8", "--depth", "1", "--generations", "2"
    train(tmp_path, *UNMEASURED, "--network", network, *sizes)
    agent = plyground.make_agent(f"alphazero:path={tmp_path},simulations=0", "tic_tac_toe")
    assert np.ptp(agent.search([agent.game.initial_state()]).policy) > 0


def test_a_users_class_is_imported_only_when_named(tmp_path):
    name = "tests.train.test_alphazero.Linear"
    train(tmp_path, *UNMEASURED, "--network", f"{name}:bias=false", "--generations", "2")
    with pytest.raises(plyground.PlygroundError, match="name the class with network="):
        plyground.make_agent(f"alphazero:path={tmp_path}", "tic_tac_toe")
    agent = plyground.make_agent(f"alphazero:path={tmp_path},network={name}", "tic_tac_toe")
    assert (type(agent.network).__name__, agent.network.bias) == ("Linear", None)
    with pytest.raises(plyground.PlygroundError, match="give it again"):
        train(tmp_path, "--resume")
    assert train(tmp_path, "--resume", "--network", f"{name}:bias=false")["generation"] == 2


class Optimist(alphazero.AlphaZero):
    def targets(self, played):
        examples = super().targets(played)
        return examples._replace(values=np.ones_like(examples.values))

    def losses(self, log_policies, values, batch):
        return {"value": super().losses(log_policies, values, batch)["value"]}


def test_a_subclass_changes_the_targets_and_the_loss_and_only_it_resumes_its_run(tmp_path):
    Optimist.main(["--run-dir", str(tmp_path), *UNMEASURED])
    assert [tag for tag in scalars(tmp_path) if "loss" in tag] == ["loss/value"]
    agent = plyground.make_agent(f"alphazero:path={tmp_path},simulations=0", "tic_tac_toe")
    assert agent.search([agent.game.initial_state().play(4)]).values[0] > 0.9
    with pytest.raises(plyground.PlygroundError, match="Optimist, not of alphazero"):
        train(tmp_path, "--resume")


class Planes(plyground.PythonGame):
    """Stones in one plane, and in the other a level that is rarely drawn."""

    name, players, zero_sum, chance, perfect_information = "planes", 2, True, True, True
    action_count, observation_shape = 2, (3, 3, 2)

    def __init__(self, level=1):
        self.level = level

    def start(self, rng):
        return 9, 0, self.level * int(rng.random() < 0.2)

    def player(self, state):
        return state[1]

    def legal_actions(self, state):
        return [0, 1][: state[0]]

    def play(self, state, action, rng):
        return (state[0] - action - 1, 1 - state[1], state[2]), [0, 0]

    def observe(self, state, player):
        return np.stack([np.arange(9) < state[0], np.full(9, state[2])], -1).reshape(3, 3, 2)


@pytest.mark.parametrize("shape", [(3, 3, 2), (2, 5, 4), (1, 3, 1), (4, 5, 4), (6, 2, 2)])
def test_a_tables_windows_notice_a_change_of_any_entry(shape):
    windows = find_windows(type("Shaped", (Planes,), {"observation_shape": shape})())
    boards = np.random.default_rng(0).integers(2, size=(20, np.prod(shape)))
    for board in [*boards, np.ones_like(boards[0])]:
        codes = np.vstack([board, board ^ np.eye(len(board), dtype=int)]) @ windows.digits
        assert (codes < windows.sizes).all()
        assert len(np.unique(codes, axis=0)) == len(codes)


def test_a_table_is_chosen_only_for_declared_boards_and_checks_what_it_is_told(tmp_path):
    spec = f"python:class={__name__}.Planes"
    assert alphazero.AlphaZero.Options(game=spec).tuned().network == "mlp"
    flags = [*UNMEASURED, "--network", "table", "--positions", "1", "--overwrite", "--game"]
    with pytest.raises(plyground.PlygroundError, match="observations of 0 and 1"):
        train(tmp_path, *flags, f"{spec},level=2")
    with pytest.raises(plyground.PlygroundError, match="set in one cell"):
        train(tmp_path, *flags, spec, "--exclusive-planes", "0", "1")


@pytest.mark.parametrize("network", ["mlp", "resnet"])
def test_a_cluster_gets_many_batches_though_a_gpu_fits(network):
    options = alphazero.AlphaZero.Options(network=network, device="cuda", ray="auto").tuned()
    assert options.positions / options.envs / moves_a_batch(plyground.make_game(options.game)) > 16


def test_a_run_of_version_1_is_refused_for_another_game(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "formats" / "alphazero-run-v1", tmp_path / "run")
    options = folder / "options.json"
    options.write_text(options.read_text().replace("tic_tac_toe", "tic_tac_toe:connect=2"))
    options.write_text(options.read_text().replace('"opening_plies": 5', '"opening_plies": 0'))
    with pytest.raises(plyground.PlygroundError, match="was trained for tic_tac_toe, not"):
        train(folder, "--resume")


def test_init_starts_from_a_run(tmp_path, tiny_run):
    train(tmp_path, *UNMEASURED, "--init", str(tiny_run), "--generations", "2")
    first_losses = [scalars(each)["loss/policy"][0].value for each in (tmp_path, tiny_run)]
    assert first_losses[0] < first_losses[1]


@pytest.mark.slow
def test_a_game_in_python_is_learnt(tmp_path):
    spec = "python:class=tests.agents.alphazero.games.Takeaway"
    sizes = "--generations 8 --positions 256 --batch-size 64 --match-games 0"
    train(tmp_path, "--game", spec, "--preset", "smoke", *sizes.split())
    agent = plyground.make_agent(f"alphazero:path={tmp_path},simulations=0", spec)
    assert plyground.match(spec, agent, "random", games=100, seed=0).interval[0] > 0.6


@pytest.mark.parametrize("game", [Takeaway(), Tolls(), plyground.make_game("tic_tac_toe")], ids=str)
def test_with_an_oracle_the_targets_are_exact_whoever_moves_and_draws_are_zero(game):
    states = unfinished_states(game.initial_state())
    exact = oracle(states)
    agent = plyground.NetworkAgent(exact, game, 9 if game.compiled else 3, value_weight=1000)
    scale = agent.reward_scale
    agent.network = lambda *views: (views[1] * 0, np.array(exact(*views)[1]) / scale)
    examples = examples_of(self_play(agent, 16, 16, (0, 2)), blend=0.9)
    wanted = np.array(exact(examples.observations, examples.masks)[1])
    assert examples.values * scale == pytest.approx(wanted, abs=0.05)
    assert len(set(wanted)) > 1


def test_board_mask_and_policy_are_turned_together():
    game = plyground.make_game("tic_tac_toe")
    state = game.initial_state().play(0).play(3).play(1).play(7)
    assert action_values(state)[2] == 1
    parts = state.observation(), state.action_mask(), np.eye(9)[2], np.ones(())
    samples = draw_samples([Examples(*(p[None] for p in parts))], game, 200, 0)
    assert len({each.tobytes() for each in samples.observations}) == 8
    for observation, mask, policy, _ in zip(*samples, strict=True):
        turned = game.state_from_observation(observation)
        assert np.array_equal(mask, turned.action_mask())
        assert turned.play(policy.argmax()).is_over


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--game dice", "not a game of two players"),
        ("--network cnn", "unknown --network 'cnn'"),
        ("--network no.Such", "cannot load no.Such"),
        ("--network tests.train.test_alphazero.Unbounded", "values must be in"),
        ("--width 100", "a multiple of 64"),
        ("--simulations 0", "--simulations must be"),
        ("--simulations 10000000", "GB of memory"),
        ("--positions 1000000000", "GB of memory"),
        ("--opening-plies 9", "too many"),
        ("--device abacus", "abacus"),
        ("--init shipped", "no alphazero network ships for tic_tac_toe"),
    ],
)
def test_bad_options_are_refused_before_a_folder_is_made(tmp_path, flags, cause):
    with pytest.raises(plyground.PlygroundError, match=cause):
        train(tmp_path / "run", *UNMEASURED, *flags.split())
    assert not (tmp_path / "run").exists()
