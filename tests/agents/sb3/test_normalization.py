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


class Drift(plyground.PythonGame):
    """Its observations are floats of either sign, as normalised ones are."""

    name, players, chance, action_count, observation_shape = "drift", 1, True, 3, (4,)
    observation_dtype, observation_low, observation_high = np.float32, -20, 20

    def start(self, rng):
        return 0, tuple(-20 * rng.random() + 2 for _ in range(4))

    def player(self, state):
        return 0

    def legal_actions(self, state):
        return [0, 1, 2] if state[0] < 5 else []

    def play(self, state, action, rng):
        return (state[0] + 1, self.start(rng)[1]), (action,)

    def observe(self, state, player):
        return state[1]


def trained(folder, game="tic_tac_toe", kind=MaskablePPO, wrap=VecNormalize, **wrapper):
    env = wrap(plyground.make_sb3(game, num_envs=8, seed=0), **wrapper)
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


@pytest.mark.parametrize("kind", [DQN, MaskablePPO])
def test_negative_observations_do_not_hide_the_statistics(tmp_path, kind):
    model, env = trained(tmp_path, game := Drift(), kind)
    spec = f"sb3:path={tmp_path / 'model.zip'}"
    with refused("trained behind VecNormalize.*vec_normalize=PATH"):
        make_agent(spec, game)
    env.save(tmp_path / "vecnormalize.pkl")
    assert_plays_as(make_agent(spec, game), model, env, game)


def test_a_dqn_that_saw_raw_negative_observations_ignores_a_file_beside_it(tmp_path):
    trained(tmp_path, game := Drift(), DQN)[1].save(tmp_path / "vecnormalize.pkl")
    model, _ = trained(tmp_path, game, DQN, wrap=lambda env: env)
    agent = make_agent(f"sb3:path={tmp_path / 'model.zip'}", game)
    assert_plays_as(agent, model, VecNormalize(model.env, norm_obs=False), game)


def test_a_dqn_that_was_loaded_with_a_plain_env_must_be_told(tmp_path):
    model, env = trained(tmp_path, "dice", DQN)
    plain = plyground.make_sb3("dice")
    loaded = DQN.load(tmp_path / "model.zip", env=plain)
    with refused("does not show whether it trained behind VecNormalize"):
        as_agent(loaded)
    env.save(named := tmp_path / "statistics.pkl")
    assert_plays_as(as_agent(loaded, vec_normalize=named), model, env, "dice")
    assert as_agent(loaded, vec_normalize="none").stateless


def test_a_dqn_from_make_model_says_what_it_saw(tmp_path):
    def reloaded(env):
        make_model(env, "dqn", policy="mlp", buffer_size=8).learn(4).save(tmp_path / "model.zip")
        return DQN.load(tmp_path / "model.zip", env=plyground.make_sb3("dice"))

    assert as_agent(reloaded(plyground.make_sb3("dice"))).stateless
    with refused("the model trained behind VecNormalize"):
        as_agent(reloaded(VecNormalize(plyground.make_sb3("dice"))))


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
