"""PettingZoo's, Gymnasium's and Stable-Baselines3's own tests."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from functools import partial

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

from plyground.conformance.contract import require
from plyground.environments import make, make_parallel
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
