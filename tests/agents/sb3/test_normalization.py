import pickle

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecNormalize

import plyground
from plyground import make_agent
from plyground.sb3 import as_agent, make_model
from tests.agents.sb3.test_files import Marker
from tests.agents.sb3.test_network import positions
from tests.envs.episodes import refused


def trained(folder, game="tic_tac_toe", kind=MaskablePPO, **wrapper):
    env = VecNormalize(plyground.make_sb3(game, num_envs=8, seed=0), **wrapper)
    small = {"buffer_size": 64} if kind is DQN else {"n_steps": 8, "n_epochs": 1}
    model = kind("MlpPolicy", env, seed=0, **small).learn(64)
    for parameter in model.policy.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    model.save(folder / "model.zip")
    return model, env


def assert_plays_as(agent, model, env, game="tic_tac_toe"):
    observations, masks = positions(game, steps=4)
    masked = {} if isinstance(model, DQN) else {"action_masks": masks}
    expected = model.predict(env.normalize_obs(observations), deterministic=True, **masked)[0]
    assert np.array_equal(agent.act_batch(observations, masks), expected)
    raw = model.predict(observations, deterministic=True, **masked)[0]
    assert (raw != expected).any() == env.norm_obs


@pytest.mark.parametrize(
    ("game", "kind"), [("tic_tac_toe", MaskablePPO), ("tsp", MaskablePPO), ("dice", DQN)]
)
def test_a_policy_plays_with_its_statistics_or_not_at_all(tmp_path, game, kind):
    model, env = trained(tmp_path, game, kind, clip_obs=1.5)
    spec = f"sb3:path={tmp_path / 'model.zip'}"
    assert_plays_as(as_agent(model), model, env, game)
    with refused("trained behind VecNormalize.*vec_normalize=PATH"):
        make_agent(spec, game)
    with refused("trained behind VecNormalize"):
        as_agent(kind.load(tmp_path / "model.zip"), game)
    env.save(named := tmp_path / "statistics.pkl")
    assert_plays_as(make_agent(f"{spec},vec_normalize={named}", game), model, env, game)
    named.rename(tmp_path / "vecnormalize.pkl")
    assert_plays_as(make_agent(spec, game), model, env, game)


def test_a_checkpoint_finds_the_statistics_of_its_own_step(tmp_path):
    model, env = trained(tmp_path)
    model.save(tmp_path / "rl_model_64_steps.zip")
    env.save(tmp_path / "rl_model_vecnormalize_64_steps.pkl")
    agent = make_agent(f"sb3:path={tmp_path / 'rl_model_64_steps.zip'}", "tic_tac_toe")
    assert_plays_as(agent, model, env)


def test_normalised_rewards_alone_need_no_statistics(tmp_path):
    model, env = trained(tmp_path, norm_obs=False)
    assert_plays_as(make_agent(f"sb3:path={tmp_path / 'model.zip'}", "tic_tac_toe"), model, env)


def test_bad_statistics_are_named_and_never_run(tmp_path):
    trained(tmp_path)
    spec, path = f"sb3:path={tmp_path / 'model.zip'}", tmp_path / "vecnormalize.pkl"
    VecNormalize(plyground.make_sb3("connect_four")).save(path)
    with refused(r"is for observations of shape \(6, 7, 2\)"):
        make_agent(spec, "tic_tac_toe")
    for content in (path.read_bytes()[:-40], b"", pickle.dumps(Marker(tmp_path / "ran"))):
        path.write_bytes(content)
        with refused("is not a file of VecNormalize.save"):
            make_agent(spec, "tic_tac_toe")
    assert not (tmp_path / "ran").exists()
    assert make_agent(f"{spec},vec_normalize=none", "tic_tac_toe").stateless


def test_the_move_network_cannot_work_behind_it():
    with refused("set norm_obs=False"):
        as_agent(make_model(VecNormalize(plyground.make_sb3("tic_tac_toe"))))
