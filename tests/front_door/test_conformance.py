from functools import partial

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import render_test

import plyground
from plyground.conformance.agreement import check_learner_envs
from plyground.envs.registry import GAMES
from plyground.registration import gymnasium_id

VARIANTS = [
    "isolation:width=4,height=3",
    "dice:dice=2,sides=4,max_rolls=2",
    "coin_arena:width=5,height=4,ticks=9",
    "tsp:cities=2",
]


@pytest.mark.parametrize("game", [*GAMES, *VARIANTS])
def test_every_game_conforms(game):
    assert plyground.check_game(game) is None


@pytest.mark.parametrize("name", GAMES)
def test_every_render_mode_passes_both_libraries_tests(name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("plyground.envs.adapters.display.RENDER_FPS", 1000)
    render_test(partial(plyground.make, name))
    check_env(gymnasium.make(gymnasium_id(name), render_mode="rgb_array"))


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("tic_tac_toe", {"opening_plies": 6}),
        ("tic_tac_toe", {"opponent": {"random": 1, "alphabeta:depth=2": 2}, "seat": 1}),
        ("othello", {"position": "f5d6c3", "opening_plies": 50, "seat": "random"}),
        ("coin_arena:ticks=9", {"opening_plies": 2, "max_episode_steps": 5}),
    ],
)
def test_single_vector_and_sb3_envs_agree_with_any_options(game, options):
    assert check_learner_envs(plyground.make_game(game), 5, **options) is None
