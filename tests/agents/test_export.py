import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO
from stable_baselines3 import DQN, PPO

import plyground
from plyground.agents.alphazero.model import Design, Model, save_model
from plyground.agents.alphazero.networks import build_network, weights_of
from plyground.agents.export import export_onnx
from plyground.cli.main import main
from plyground.sb3 import make_model
from tests.agents.sb3.test_files import Doubled, saved
from tests.agents.sb3.test_normalization import trained
from tests.envs.episodes import legal_choices, refused

STORED = Path(__file__).parents[1] / "formats" / "sb3-mlp-v2"
slow = pytest.mark.slow


def positions(game):
    """1,000 from random games."""
    batch, rng = plyground.make_batch(game, 20, seed=0), np.random.default_rng(0)
    steps = [batch.reset()]
    for _ in range(49):
        steps.append(batch.step(legal_choices(rng, steps[-1].action_mask)))
    observations, masks, *_ = zip(*steps, strict=True)
    # Where all move at once, each seat has a row.
    rows = np.reshape(observations, (-1, *batch.game.observation_shape))
    return rows[:1000], np.reshape(masks, (len(rows), -1))[:1000]


def exported(folder, game, spec):
    """Its values, after a check that it plays as the agent does in a batch of any size."""
    main(["export", str(getattr(game, "spec", game)), spec, str(path := folder / "model.onnx")])
    assert str(Path(torch.__file__).parent).encode() not in path.read_bytes()
    session, (observations, masks) = onnxruntime.InferenceSession(path), positions(game)

    def run(rows):
        inputs = {"observation": observations[rows], "action_mask": masks[rows]}
        return session.run(["logits", "value"], inputs)

    logits, values = run(slice(None))
    assert np.array_equal(np.isfinite(logits), masks)
    moves = plyground.make_agent(spec, game).act_batch(observations, masks)
    assert (logits.argmax(1) == moves).mean() >= 0.99
    assert (logits.max(1) - logits[np.arange(1000), moves]).max() < 1e-3
    for one, whole in zip(run(slice(7, 8)), (logits, values), strict=True):
        np.testing.assert_allclose(one, whole[7:8], rtol=1e-3, atol=1e-4, strict=True)
    return values


def shake(module):
    torch.manual_seed(0)
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    return module


def assert_values_as(values, model, game, normalize=np.asarray):
    observations, masks = positions(game)
    seen = torch.tensor(normalize(observations)).float()
    with torch.no_grad():
        if hasattr(model.policy, "predict_values"):
            expected = model.policy.predict_values(seen)[:, 0]
        else:
            scores = (
                model.q_net(seen) if isinstance(model, DQN) else model.quantile_net(seen).mean(1)
            )
            expected = np.where(masks, scores, -np.inf).max(1)
    np.testing.assert_allclose(values, expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("game", ["connect_four", pytest.param("othello", marks=slow)])
def test_the_shipped_tables(tmp_path, game):
    values = exported(tmp_path, game, "alphazero:simulations=0")
    expected = plyground.make_agent("alphazero", game).network(*positions(game))[1]
    np.testing.assert_allclose(values, expected, atol=1e-4)


@slow
@pytest.mark.parametrize("name", ["table", "mlp", "resnet"])
def test_each_of_alphazeros_networks(tmp_path, name):
    game, design = plyground.make_game("connect_four:rows=5,columns=6"), Design(name, 64, 2)
    network = shake(build_network(game, design)).eval()
    save_model(tmp_path / "model.safetensors", game, Model(design, 0.0, weights_of(network)))
    values = exported(tmp_path, game, f"alphazero:path={tmp_path},simulations=0")
    expected = network(*(torch.tensor(each).float() for each in positions(game)))[1]
    np.testing.assert_allclose(values, expected.detach(), atol=0.02)


@slow
@pytest.mark.parametrize("game", ["tic_tac_toe", "dice"])
def test_a_run_of_ppo_gives_its_values_as_returns(tmp_path, game):
    flags = f"--game {game} --preset smoke --match-games 0".split()
    main(["train", "ppo", *flags, "--run-dir", str(tmp_path)])
    agent = plyground.make_agent(spec := f"ppo:path={tmp_path}", game)
    with torch.no_grad():
        shares = agent.network(*(torch.tensor(each).float() for each in positions(game)))[1]
    expected = agent.value_scale * np.asarray(shares)
    np.testing.assert_allclose(exported(tmp_path, game, spec), expected, atol=1e-3)


@slow
@pytest.mark.parametrize("game", ["othello", "isolation", "coin_arena"])
def test_the_shipped_policies_of_ppo(tmp_path, game):
    exported(tmp_path, plyground.make_game(game), "ppo:temperature=0")


def test_a_run_of_sb3_takes_its_values_from_its_zip(tmp_path):
    model = MaskablePPO.load(STORED / "model.zip")
    game = model.plyground_game
    assert_values_as(exported(tmp_path, game, f"sb3:path={STORED}"), model, game)
    shutil.copy(STORED / "model.safetensors", tmp_path)
    shake(model.policy)
    for _ in ("alone", "beside another policy"):
        with refused("no value head"):
            export_onnx(agent := plyground.make_agent(f"sb3:path={tmp_path}", game), agent.game)
        model.save(tmp_path / "model.zip")


@slow
@pytest.mark.parametrize(
    ("game", "algorithm", "policy", "network"),
    [
        ("othello:size=6", "maskable_ppo", "cnn", {}),
        ("python:class=tests.agents.sb3.test_files.Planes", "a2c", "cnn", {}),
        ("dice", "dqn", "mlp", {}),
        (
            "tsp",
            "ppo",
            "mlp",
            {"share_features_extractor": False, "net_arch": {"pi": [], "vf": [8]}},
        ),
    ],
)
def test_our_raw_policies(tmp_path, game, algorithm, policy, network):
    small = {"buffer_size": 1} if algorithm == "dqn" else {}
    env = plyground.make_sb3(game)
    model = make_model(env, algorithm, policy=policy, policy_kwargs=network, **small)
    shake(model.policy)
    model.save(tmp_path / "model.zip")
    assert_values_as(exported(tmp_path, game, f"sb3:path={tmp_path / 'model.zip'}"), model, game)


@slow
@pytest.mark.parametrize(
    ("kind", "network"),
    [
        (MaskablePPO, {"net_arch": {"pi": [16, 8], "vf": [4]}, "activation_fn": torch.nn.ELU}),
        (DQN, {}),
        (MaskablePPO, {"features_extractor_class": Doubled}),
        (PPO, {"activation_fn": torch.nn.Softsign}),
        (QRDQN, {"n_quantiles": 3}),
    ],
)
def test_sb3s_own_policies(tmp_path, kind, network):
    model, path = saved(tmp_path, kind, **network)
    values = exported(tmp_path, "tic_tac_toe", f"sb3:path={path},trust=true")
    assert_values_as(values, model, "tic_tac_toe")


@slow
def test_the_statistics_of_vec_normalize_go_into_the_file(tmp_path):
    model, env = trained(tmp_path)
    env.save(tmp_path / "vecnormalize.pkl")
    values = exported(tmp_path, "tic_tac_toe", f"sb3:path={tmp_path / 'model.zip'}")
    assert_values_as(values, model, "tic_tac_toe", env.normalize_obs)


class Branching(torch.nn.Module):
    def forward(self, observations, masks):
        return masks.float(), observations.flatten(1).mean(1) * (1 if observations.sum() else -1)


class RowByRow(torch.nn.Module):
    def forward(self, observations, masks):
        return masks.float(), torch.stack([each.mean() for each in observations])


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        ("sb3", "is a move network"),
        ("random", "has no torch network"),
        (Branching(), "torch cannot export the network of .*: .*data-dependent"),
        (RowByRow(), "torch cannot export the network of .*: .*batch"),
    ],
)
def test_a_refusal_gives_its_reason_in_one_line(capfd, agent, reason):
    game = plyground.make_game("tic_tac_toe")
    given = agent if isinstance(agent, str) else plyground.NetworkAgent(agent, game)
    with refused(reason):
        export_onnx(plyground.make_agent(given, game), game)
    assert capfd.readouterr() == ("", "")


def test_a_policy_for_other_observations_names_its_game():
    game = plyground.make_game("openspiel:name=tic_tac_toe")
    path = STORED.with_name("openspiel-v0-tic_tac_toe.safetensors")
    with pytest.raises(plyground.PlygroundError, match="for openspiel-v0:name=tic_tac_toe: name"):
        export_onnx(plyground.make_agent(f"sb3:path={path}", game), game)


def test_only_an_earlier_export_is_replaced_unasked(tmp_path, capsys):
    (path := tmp_path / "notes.txt").write_text("mine")
    command = ["export", "tic_tac_toe", f"sb3:path={saved(tmp_path, net_arch=[])[1]}", str(path)]
    with pytest.raises(SystemExit):
        main(command)
    assert "add --overwrite" in capsys.readouterr().err
    assert path.read_text() == "mine"
    main([*command, "--overwrite"])
    first = path.read_bytes()
    main(command)
    assert path.read_bytes() == first
