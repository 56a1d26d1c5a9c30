"""Checks that the envs agree with their libraries' own tests, and with each other."""

import contextlib
import copy
import io
import pickle
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from plyground.conformance.contract import require
from plyground.environments import (
    make,
    make_batch,
    make_gymnasium,
    make_gymnasium_vector,
    make_parallel,
    make_sb3,
)
from plyground.envs.arrays import Array, Words
from plyground.envs.game import Game

_CYCLES = 200
_ENTRY_POINT = "plyground.environments:make_gymnasium"


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The tests print progress, and warn of what any board game has, such as an empty board."""
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        yield


@_quietly()
def check_pettingzoo(game: Game, seed: int) -> None:
    from pettingzoo import test
    from pettingzoo.test.state_test import test_state, test_state_space

    test.api_test(make(game), _CYCLES)
    test.seed_test(partial(make, game), _CYCLES)
    if game.simultaneous:
        test.parallel_api_test(make_parallel(game), _CYCLES)
        test.parallel_seed_test(partial(make_parallel, game), _CYCLES)
        test.state_test(make(game), make_parallel(game), _CYCLES)
    else:
        test_state_space(make(game))
        test_state(make(game), _CYCLES, seed)


@_quietly()
def check_gymnasium(game: Game, seed: int) -> None:
    from stable_baselines3.common.env_checker import check_env as check_sb3_env

    # Without a spec, Gymnasium's checker leaves out its tests of seeding.
    env = gymnasium.make(EnvSpec("Checked-v0", _ENTRY_POINT, kwargs={"game": game})).unwrapped
    check_env(env, skip_render_check=True)
    check_sb3_env(env)


def check_rendering(game: Game, seed: int) -> None:
    """The modes that need no window. A window shows the same picture."""
    text, picture = make(game, "ansi"), make(game, "rgb_array")
    shapes = set()
    for env in (text, picture):
        env.reset(seed)
    for _ in range(3):
        require(isinstance(text.render(), str), "format_state does not return text")
        shapes.add(np.shape(picture.render()))  # type: ignore[arg-type]
        if text.game_state().is_over:
            break
        action = text.observe(text.agent_selection)["action_mask"].argmax()
        for env in (text, picture):
            env.step(action)
    require(len(shapes) == 1, "its pictures differ in size")


ENVS, STEPS = 4, 150
_SHARE_UNMASKED = 0.02


def pick_actions(rng: np.random.Generator, masks: Array) -> Words:
    """Random actions: legal ones, but for a few that ignore the mask."""
    unmasked = rng.random((*masks.shape[:-1], 1)) < _SHARE_UNMASKED
    actions: Words = (rng.random(masks.shape) + np.where(unmasked, 0, masks)).argmax(axis=-1)
    return actions


def check_batch(game: Game, seed: int) -> None:
    rng = np.random.default_rng(seed)
    batch, env = make_batch(game, ENVS, seed=seed), make(game)
    step = batch.reset()
    env.reset(seed)
    for _ in range(STEPS):
        actions = pick_actions(rng, step.action_mask)
        boards = step.observation[0].reshape(-1, *game.observation_shape)
        masks = step.action_mask[0].reshape(len(boards), -1)
        require(env.agent_selection == f"player_{step.player[0]}", "the players to move differ")
        for board, mask, action in zip(boards, masks, actions[0].reshape(-1), strict=True):
            if not any(env.terminations.values()):
                seen = {"observation": board, "action_mask": mask}
                require(_same(env.last()[0], seen), "a batch and an AEC env show different games")
                env.step(action)
        step = batch.step(actions)
        ends = env.terminations["player_0"], env.truncations["player_0"]
        require(ends == (step.terminated[0], step.truncated[0]), "the games end differently")
        require(list(env.rewards.values()) == step.rewards[0].tolist(), "the rewards differ")
        if any(ends):
            env.reset()


def check_learner_envs(game: Game, seed: int, **options: Any) -> None:
    """The native vector envs against Gymnasium's own, which is made of single envs."""
    singles = [partial(make_gymnasium, game, **options)] * ENVS
    for mode in AutoresetMode:
        rng = np.random.default_rng(seed)
        reference = SyncVectorEnv(singles, autoreset_mode=mode)
        native = make_gymnasium_vector(game, ENVS, autoreset_mode=mode, **options)
        result: Any = native.reset(seed=seed)
        require(_same(result, reference.reset(seed=seed)), "vector envs start differently")
        sb3 = make_sb3(game, ENVS, seed=seed, **options)
        require(_same(sb3.reset(), result[0]), "the SB3 env starts differently")
        for _ in range(STEPS):
            actions = pick_actions(rng, native.action_masks())
            result = native.step(actions)
            require(_same(result, reference.step(actions)), f"vector envs differ in {mode.name}")
            finished = result[2] | result[3]
            if mode is AutoresetMode.SAME_STEP:
                _compare_sb3(sb3, actions, result)
            elif mode is AutoresetMode.DISABLED and finished.any():
                seen = [env.reset(options={"reset_mask": finished}) for env in (native, reference)]
                require(_same(seen[0][0], seen[1][0]), "vector envs differ after a partial reset")


def _compare_sb3(sb3: Any, actions: Words, expected: Any) -> None:
    observations, rewards, terminated, truncated, infos = expected
    *arrays, endings = sb3.step(actions)
    same = _same(arrays, [observations, rewards.astype(np.float32), terminated | truncated])
    same &= _same(np.stack(sb3.env_method("action_masks")), infos["action_mask"])
    for row in np.flatnonzero(terminated | truncated):
        same &= _same(endings[row]["terminal_observation"], infos["final_obs"][row])
        same &= endings[row]["TimeLimit.truncated"] == (truncated & ~terminated)[row]
    require(same, "the SB3 env and the vector env differ")


def check_copies(game: Game, seed: int) -> None:
    copiers: list[Callable[[Any], Any]] = [copy.deepcopy]
    # pickle cannot name a class that is defined inside a function.
    if "<locals>" not in type(game).__qualname__ + type(getattr(game, "rules", 0)).__qualname__:
        copiers.append(lambda env: pickle.loads(pickle.dumps(env)))
    for copier in copiers:
        rng = np.random.default_rng(seed)
        env = make_gymnasium_vector(game, ENVS)
        env.reset(seed=seed)
        env.step(pick_actions(rng, env.action_masks()))
        twin = copier(env)
        for _ in range(STEPS):
            actions = pick_actions(rng, env.action_masks())
            require(_same(env.step(actions), twin.step(actions)), "a copy plays a different game")


def _same(first: object, second: object) -> bool:
    return data_equivalence(first, second, exact=True)
