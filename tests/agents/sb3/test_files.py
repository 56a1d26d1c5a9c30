import base64
import io
import json
import pickle
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor

import plyground
from plyground import PlygroundError, make_agent
from plyground.agents.sb3.network import MoveExtractor
from plyground.agents.sb3.raw_network import has_planes_first
from plyground.agents.sb3.weights import FORMAT, save_weights
from plyground.cli.main import main
from plyground.sb3 import SelfPlayCallback, as_agent, make_model
from tests.agents.sb3.test_network import positions

GAME = "tic_tac_toe"


class Doubled(FlattenExtractor):
    def forward(self, observations):
        return 2 * super().forward(observations)


class Contrary(MoveExtractor):
    def forward(self, observations):
        features = super().forward(observations)
        return torch.where(features > -1e6, -features, features)


class Marker:
    """Unpickling one makes a file, which shows that it happened."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def saved(folder, kind=MaskablePPO, game=GAME, **network):
    small = {"buffer_size": 1} if kind in (DQN, QRDQN) else {}
    model = kind("MlpPolicy", plyground.make_sb3(game), policy_kwargs=network, seed=0, **small)
    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    model.save(folder / "model.zip")
    return model, folder / "model.zip"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in members.items():
            archive.writestr(each, content)


def assert_plays_as(agent, model):
    observations, masks = positions(GAME, steps=10)
    actions = agent.act_batch(observations, masks)
    assert masks[np.arange(len(masks)), actions].all()
    masked = {"action_masks": masks} if isinstance(model, MaskablePPO) else {}
    own = model.predict(observations, deterministic=True, **masked)[0]
    is_legal = masks[np.arange(len(masks)), own] == 1
    assert is_legal.sum() > 30
    assert masked or not is_legal.all()
    assert (actions == own)[is_legal].all()


@pytest.mark.parametrize(
    ("kind", "network"),
    [
        (MaskablePPO, {}),
        (MaskablePPO, {"net_arch": {"pi": [16, 8, 8], "vf": [4]}, "activation_fn": torch.nn.ELU}),
        (PPO, {"net_arch": [], "share_features_extractor": False}),
        (A2C, {"features_extractor_class": FlattenExtractor}),
        (DQN, {"net_arch": [12]}),
    ],
)
def test_a_standard_zip_plays_as_its_model_with_the_mask_and_no_unpickling(tmp_path, kind, network):
    model, path = saved(tmp_path, kind, **network)

    def mark_every_pickle(text):
        data = json.loads(text)
        for name, entry in data.items():
            if isinstance(entry, dict) and ":serialized:" in entry and name != "policy_class":
                entry[":serialized:"] = base64.b64encode(pickle.dumps(Marker(mark))).decode()
        return json.dumps(data)

    mark = tmp_path / "unpickled"
    rewrite(path, "data", mark_every_pickle)
    assert_plays_as(make_agent(f"sb3:path={tmp_path / 'model'}", GAME), model)
    assert_plays_as(as_agent(model), model)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("kind", "network", "reason"),
    [
        (MaskablePPO, {"features_extractor_class": Doubled}, "feature extractor"),
        (PPO, {"activation_fn": torch.nn.Softsign}, "activation"),
        (QRDQN, {"n_quantiles": 3}, "policy class"),
    ],
)
def test_any_other_zip_needs_trust(tmp_path, kind, network, reason):
    model, path = saved(tmp_path, kind, **network)
    with pytest.raises(PlygroundError, match=f"{reason}.*add trust=true"):
        make_agent(f"sb3:path={path}", GAME)
    assert_plays_as(make_agent(f"sb3:path={path},trust=true", GAME).clone(), model)


def test_a_subclass_of_the_move_network_plays_as_itself(tmp_path):
    env, path = plyground.make_sb3(GAME), tmp_path / "model.zip"
    model = make_model(env, policy_kwargs={"features_extractor_class": Contrary}, seed=0)
    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    model.save(path)
    with pytest.raises(PlygroundError, match="feature extractor of its own"):
        make_agent(f"sb3:path={path}", GAME)
    observations, masks = positions(GAME)
    with torch.no_grad():
        played = model.policy.get_distribution(torch.tensor(observations).float(), masks)
    for agent in (
        as_agent(model, temperature=1),
        make_agent(f"sb3:path={path},trust=true,temperature=1", GAME),
    ):
        chances = agent.action_probabilities(observations, masks)
        np.testing.assert_allclose(chances, played.distribution.probs, atol=1e-4)


def test_a_recurrent_zip_is_refused_without_asking_for_trust(tmp_path):
    RecurrentPPO("MlpLstmPolicy", plyground.make_sb3(GAME)).save(tmp_path / "model.zip")
    with pytest.raises(PlygroundError, match="has a recurrent policy"):
        make_agent(f"sb3:path={tmp_path / 'model.zip'}", GAME)


def test_a_model_that_sb3_loaded_without_an_env_knows_its_game(tmp_path):
    make_model(plyground.make_sb3(GAME), policy_kwargs=None).save(tmp_path / "ours.zip")
    assert as_agent(MaskablePPO.load(tmp_path / "ours.zip")).game.spec == GAME
    with pytest.raises(PlygroundError, match="give as_agent a game"):
        as_agent(MaskablePPO.load(saved(tmp_path)[1]))


def test_objects_among_the_weights_are_not_unpickled(tmp_path):
    path, mark, weights = saved(tmp_path)[1], tmp_path / "unpickled", io.BytesIO()
    torch.save({"action_net.weight": Marker(mark)}, weights)
    rewrite(path, "policy.pth", lambda _: weights.getvalue())
    with pytest.raises(PlygroundError, match="more than tensors"):
        make_agent(f"sb3:path={path}", GAME)
    assert not mark.exists()


def test_a_zips_agent_samples_by_its_seed_and_plays_matches_on_threads(tmp_path):
    agent = make_agent(f"sb3:path={saved(tmp_path)[1]},temperature=2", GAME)
    board, mask = np.zeros((3, 3, 2), np.int8), np.array([1, 0, 1] * 3)
    actions = agent.act_batch([board] * 4000, [mask] * 4000, range(4000))
    chances = agent.action_probabilities(board[None], mask[None])[0]
    np.testing.assert_allclose(np.bincount(actions, minlength=9) / 4000, chances, atol=0.03)
    assert [make_agent(agent, GAME, seed).act(board, mask) for seed in range(9)] == [*actions[:9]]
    one, two = (plyground.match(GAME, agent, "random", games=40, workers=each) for each in (1, 2))
    assert (one, one.forfeits) == (two, ())
    with pytest.raises(PlygroundError, match="allows no legal action"):
        agent.act(board, 0 * mask)


def test_a_policy_for_another_game_or_other_options_is_refused_by_name(tmp_path):
    model, path = saved(tmp_path, game="dice")
    with pytest.raises(PlygroundError, match=r"shape \(3, 6\) and 8 actions, but tic_tac_toe has"):
        make_agent(f"sb3:path={path}", GAME)
    SelfPlayCallback().init_callback(model)
    model.save(path)
    ours = as_agent(make_model(plyground.make_sb3("dice")))
    save_weights(tmp_path / "model.safetensors", ours.weights, ours.game)
    for spec in (f"sb3:path={path}", f"sb3:path={path},trust=true", f"sb3:path={tmp_path}"):
        for game in ("dice:penalty=2.0", "othello"):
            with pytest.raises(PlygroundError, match=f"trained for dice, not for {game}$"):
                make_agent(spec, game)


@pytest.mark.parametrize("policy", ["features", "mlp"])
def test_a_tour_policy_plays_any_cities_of_its_number(tmp_path, policy):
    points = np.random.default_rng(0).random((4, 7, 2))
    np.save(tmp_path / "set.npy", points)
    sources = [{"cities": 7}, {"instance": tmp_path / "set.npy"}, {"instance": points}]
    games = [plyground.make_game("tsp", **each) for each in sources]
    observations, masks = positions(games[1], steps=3)
    for trained in games:
        model = make_model(plyground.make_sb3(trained), policy=policy)
        model.save(tmp_path / "model.zip")
        own = as_agent(model)
        save_weights(tmp_path / "model.safetensors", own.weights, trained)
        specs = [f"sb3:path={tmp_path / name}" for name in ("model.zip", "model.safetensors")]
        for game in games:
            for agent in (as_agent(model, game), *(make_agent(spec, game) for spec in specs)):
                moves = agent.act_batch(observations, masks)
                assert np.array_equal(moves, own.act_batch(observations, masks))
        with pytest.raises(PlygroundError, match="was trained for"):
            make_agent(specs[0], "tsp:cities=8")


def test_a_move_network_is_written_in_the_current_version(tmp_path):
    agent = make_agent("sb3", GAME)
    save_weights(tmp_path / "model.safetensors", agent.weights, agent.game)
    assert FORMAT.load(tmp_path / "model.safetensors")[1]["version"] == FORMAT.version


class Planes(plyground.PythonGame):
    name, players, action_count = "planes", 1, 7

    def __init__(self, *, shape: tuple[int, ...] = (3, 6, 7)):
        self.shape = self.observation_shape = shape

    def start(self, rng):
        return 0

    def player(self, state):
        return 0

    def legal_actions(self, state):
        return range(7) if state < 3 else []

    def play(self, state, action, rng):
        return state + 1, (0,)

    def observe(self, state, player):
        return np.zeros(self.shape)


@pytest.mark.parametrize(
    ("game", "planes"),
    [
        *((Planes(shape=shape), 3) for shape in [(3, 6, 7), (6, 7, 3), (3, 3, 3), (2, 2, 3)]),
        (Planes(shape=(12, 4, 4)), 12),
        (Planes(shape=(4, 5)), 1),
        ("coin_arena:height=3,width=5", 5),
    ],
    ids=str,
)
def test_a_cnn_finds_the_planes_at_either_end(game, planes):
    model = make_model(plyground.make_sb3(game), policy="cnn")
    assert model.policy.features_extractor.layers[1].in_channels == planes
    assert_scores_as(as_agent(model, temperature=1), model)


def test_a_games_symmetries_say_where_its_planes_are():
    game = Planes(shape=(12, 6, 7))
    game.symmetries = np.arange(6 * 7)[None]
    assert has_planes_first(game)


def test_a_stored_cnn_keeps_the_planes_that_it_trained_with(tmp_path):
    game, older = Planes(), {"features_extractor_kwargs": {"policy": "cnn", "width": 32}}
    model = make_model(plyground.make_sb3(game), policy="cnn", policy_kwargs=older)
    assert model.policy.features_extractor.layers[1].in_channels == 7
    model.save(tmp_path / "model.zip")
    assert_scores_as(make_agent(f"sb3:path={tmp_path / 'model.zip'}", game), model)


@pytest.mark.slow
def test_so_does_a_resumed_run(tmp_path):
    flags = "--game=python:class=tests.agents.sb3.test_files.Planes", f"--run-dir={tmp_path}"
    with mock.patch("plyground.agents.sb3.models.has_planes_first", return_value=False):
        main(["train", "sb3", *flags, "--policy=cnn", "--steps=64", "--envs=4", "--match-games=0"])
    main(["train", "sb3", *flags, "--resume"])
    assert FORMAT.load(tmp_path / "model.safetensors")[0]["layers.1.weight"].shape[1] == 7


def assert_scores_as(agent, model):
    observations = torch.rand(5, *agent.game.observation_shape)
    expected = model.policy.action_net(model.policy.extract_features(observations))
    assert torch.allclose(agent.network(observations), expected)


def test_damaged_files_are_named(tmp_path):
    def refusal(file):
        with pytest.raises(PlygroundError) as raised:
            make_agent(f"sb3:path={file}", GAME)
        return str(raised.value).removeprefix(f"{file} ")

    path, weights = saved(tmp_path)[1], tmp_path / "weights"
    whole = path.read_bytes()
    for member, content in (("data", b"[]"), ("data", b"{"), ("policy.pth", b"")):
        path.write_bytes(whole)
        rewrite(path, member, lambda _, content=content: content)
        assert refusal(path) == "is cut off or damaged"
    path.write_bytes(whole[:100])
    assert refusal(path) == "is cut off or damaged"
    torch.save({}, path)
    assert refusal(path) == "is not a model that SB3 saved, or is cut off"
    assert refusal(weights) == "does not exist"
    tensors = as_agent(make_model(plyground.make_sb3(GAME))).weights
    FORMAT.save(weights, tensors | {"mix.bias": np.zeros(3, np.float32)}, game=GAME)
    assert refusal(weights) == "is damaged: its tensor 'mix.bias' has shape (3,)"
