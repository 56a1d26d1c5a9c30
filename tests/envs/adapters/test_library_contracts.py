"""What Gymnasium, SB3 and PettingZoo promise of every env, held against their own classes."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AsyncVectorEnv, AutoresetMode
from pettingzoo.utils.conversions import aec_to_parallel
from stable_baselines3.common.vec_env import DummyVecEnv

import plyground
from tests.envs.episodes import COPIERS, Last, legal_choices, refused

TIC_TAC_TOE, TOURS = "plyground/TicTacToe-v0", "plyground/TSP-v0"
KINDS = {
    "aec": partial(plyground.make, "tsp"),
    "parallel": partial(plyground.make_parallel, "coin_arena"),
    "gymnasium": partial(gymnasium.make, TOURS),
    "vector": partial(gymnasium.make_vec, TOURS, 2),
    "sb3": partial(plyground.make_sb3, "tsp", 2),
    "batch": partial(plyground.make_batch, "tsp", 2),
}


def native_and_sync(name, count, mode=AutoresetMode.NEXT_STEP, **options):
    native = gymnasium.make_vec(name, count, autoreset_mode=mode, **options)
    return native, gymnasium.make_vec(name, count, "sync", {"autoreset_mode": mode}, **options)


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("kind", KINDS)
def test_copies_of_an_unseeded_env_differ_only_before_its_first_reset(kind, copier):
    def starts(envs):
        return {(env.reset(), env.game_state())[1] for env in envs}

    env = KINDS[kind]()
    assert len(starts([copier(env), copier(env), env])) == 3
    assert len(starts([copier(env), copier(env), env])) == 1


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_that_get_the_same_unseeded_env_play_different_games():
    env = gymnasium.make(TOURS)
    envs = AsyncVectorEnv([lambda: env] * 2, context="fork")
    assert not np.array_equal(*envs.reset()[0])
    envs.close()


@pytest.mark.parametrize("kind", KINDS)
def test_a_mistyped_reset_option_gets_a_warning(kind):
    env, options = KINDS[kind](), {"postion": "b2"}
    if kind == "sb3":
        env.set_options(options)
    with pytest.warns(UserWarning, match="unknown option 'postion'; valid choices: position"):
        env.reset(**{} if kind == "sb3" else {"options": options})


@pytest.mark.parametrize("kind", ["sb3", "dummy", "native", "sync"])
def test_set_attr_changes_what_can_change_and_refuses_the_rest(kind):
    options = {"max_episode_steps": 9, "seat": 1}
    envs = {
        "sb3": lambda: plyground.make_sb3("tic_tac_toe", 2, **options),
        "dummy": lambda: DummyVecEnv([partial(gymnasium.make, TIC_TAC_TOE, **options)] * 2),
        "native": lambda: gymnasium.make_vec(TIC_TAC_TOE, 2, **options),
        "sync": lambda: gymnasium.make_vec(TIC_TAC_TOE, 2, "sync", seat=1),
    }[kind]()
    envs.set_attr("opponent", last := Last())
    envs.set_attr("note", "mine")
    envs.reset()
    assert last.batches
    assert list(envs.get_attr("opponent")) == [last] * 2
    assert list(envs.get_attr("note")) == ["mine"] * 2
    envs.set_attr("opening_plies", 3)
    started = envs.reset()
    assert (started[0] if isinstance(started, tuple) else started).sum() == 2 * 3
    for name in ("seat", "illegal", "rows"):
        with refused(f"{name} is fixed when an env is made"):
            envs.set_attr(name, 0)


def test_the_vector_env_takes_a_value_for_each_env_unless_they_share_it():
    envs = gymnasium.make_vec(TIC_TAC_TOE, 2)
    envs.set_attr("note", [1, 2])
    envs.set_attr("render_mode", ["ansi", "ansi"])
    envs.reset()
    assert envs.get_attr("note") == (1, 2)
    assert all(isinstance(frame, str) for frame in envs.render())
    with refused("share their opponent"):
        envs.set_attr("opponent", ["random", "tactical"])
    with refused("2 envs need one value or 2"):
        envs.set_attr("note", [1])


@pytest.mark.parametrize("copier", [lambda env: env, *COPIERS])
def test_a_time_limit_hides_no_method(copier):
    env = copier(gymnasium.make(TIC_TAC_TOE, max_episode_steps=1, seat=0))
    assert isinstance(env, gymnasium.wrappers.TimeLimit)
    assert env.spec.max_episode_steps == 1
    env.set_opponent(Last())
    env.reset(seed=0)
    assert env.step(0)[2:4] == (False, True)
    assert env.action_masks().tolist() == [0, *[1] * 7, 0]
    assert env.opponent_names == ("random", "Last")


@pytest.mark.parametrize(
    "copier", [lambda spec: spec, *COPIERS, lambda spec: spec.from_json(spec.to_json())]
)
@pytest.mark.parametrize(("first", "second"), [(1, None), (None, 1), (5, 1)])
def test_nor_does_that_of_an_env_made_from_a_spec(copier, first, second):
    env = gymnasium.make(TIC_TAC_TOE, max_episode_steps=first, seat=0)
    assert gymnasium.make_vec(env.spec, 2).num_envs == 2
    for _ in range(2):
        env = gymnasium.make(copier(env.spec), max_episode_steps=second)
    env.opponent = Last()
    env.reset(seed=0)
    assert env.step(0)[2:4] == (False, True)
    assert env.action_masks().tolist() == [0, *[1] * 7, 0]


@pytest.mark.parametrize("limit", [-1, 3])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_env_agrees_with_gymnasiums_own_under_a_time_limit(mode, limit):
    native, sync = native_and_sync(TIC_TAC_TOE, 6, mode, max_episode_steps=limit)
    assert data_equivalence(native.reset(seed=1), sync.reset(seed=1), exact=True)
    rng = np.random.default_rng(0)
    for _ in range(20):
        actions = legal_choices(rng, native.action_masks())
        result = native.step(actions)
        assert data_equivalence(result, sync.step(actions), exact=True)
        if mode is AutoresetMode.DISABLED and (ended := result[2] | result[3]).any():
            ours, theirs = (env.reset(options={"reset_mask": ended})[1] for env in (native, sync))
            for key in ("action_mask", "illegal_action", "seat", "opponent"):
                assert np.array_equal(ours[f"_{key}"], theirs[f"_{key}"])
                assert np.array_equal(ours[key][ended], theirs[key][ended])


def test_each_env_reports_its_own_seed_and_follows_its_generator():
    native, sync = both = native_and_sync(TOURS, 3)
    for envs in both:
        unseeded = envs.reset()[0]
        assert np.array_equal(envs.reset(seed=list(envs.np_random_seed))[0], unseeded)
        envs.reset(seed=7)
        assert envs.np_random_seed == envs.get_attr("np_random_seed") == (7, 8, 9)
        assert envs.get_attr("np_random")[1].random() == np.random.default_rng(8).random()
        envs.set_attr("np_random", [np.random.default_rng(seed) for seed in range(3)])
        envs.reset(seed=[None, 5, None])
        assert envs.np_random_seed == (-1, 5, -1)
    assert np.array_equal(native.reset()[0], sync.reset()[0])


@pytest.mark.parametrize("kind", ["gymnasium", "vector"])
def test_setting_np_random_decides_the_games(kind):
    def start(seed):
        env = KINDS[kind]()
        env.np_random = np.random.default_rng(seed)
        return env.reset()[0].tobytes()

    assert start(1) == start(1) != start(2)


def test_sb3_gives_reset_infos_and_takes_negative_indices_as_its_own_class_does():
    options = {"max_episode_steps": 3}
    native = plyground.make_sb3("tic_tac_toe", 4, seed=0, **options)
    dummy = DummyVecEnv([partial(gymnasium.make, TIC_TAC_TOE, **options)] * 4)
    dummy.seed(0)
    assert np.array_equal(native.reset(), dummy.reset())
    rng = np.random.default_rng(0)
    for _ in range(12):
        assert data_equivalence(native.reset_infos, dummy.reset_infos)
        actions = legal_choices(rng, native.action_masks())
        ours, theirs = native.step(actions), dummy.step(actions)
        for row in np.flatnonzero(ours[2]):
            assert ours[3][row]["TimeLimit.truncated"] == theirs[3][row]["TimeLimit.truncated"]
    states = [envs.env_method("game_state", indices=[-1, -4]) for envs in (native, dummy)]
    assert states[0] == states[1]
    with refused("index"):
        native.get_attr("game", -5)


def test_pettingzoo_turns_the_coin_arenas_aec_env_into_its_parallel_one():
    converted = aec_to_parallel(plyground.make("coin_arena:ticks=9"))
    direct = plyground.make_parallel("coin_arena:ticks=9")
    np.testing.assert_equal(converted.reset(seed=0), direct.reset(seed=0))
    rng = np.random.default_rng(0)
    while direct.agents:
        actions = {agent: rng.integers(5) for agent in direct.agents}
        np.testing.assert_equal(converted.step(actions), direct.step(actions))
    assert not converted.agents
