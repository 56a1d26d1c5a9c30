import subprocess
import sys

import gymnasium
import pettingzoo
import pytest

import plyground
from plyground.envs.registry import GAMES
from plyground.envs.tic_tac_toe.game import TicTacToe
from plyground.registration import gymnasium_id
from tests.conftest import ROOT
from tests.envs.episodes import refused


def test_importing_registers_the_ids_and_loads_nothing_heavy():
    code = (
        "import sys, plyground, gymnasium; gymnasium.spec('plyground/TSP-v0');"
        "print([name for name in ('numba', 'torch', 'pygame') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"[]"


@pytest.mark.parametrize("name", GAMES)
def test_every_id_builds_with_no_arguments(name):
    game = plyground.make_game(name)
    single_id, multi_id = gymnasium_id(name, game.version), f"plyground/{name}-v{game.version}"
    assert gymnasium.make(single_id).game == game
    assert gymnasium.make_vec(single_id).game == game
    assert pettingzoo.make("aec", multi_id).game == game
    assert (multi_id in pettingzoo.parallel_registry) == game.simultaneous


def test_gymnasium_can_collect_frames():
    env = gymnasium.make("plyground/Isolation-v0", render_mode="ansi_list", width=4, seat=0)
    env.reset()
    env.step(0)
    assert len(set(env.render())) == 2


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("chess", {}, "unknown game 'chess'"),
        ("othello", {"oponent": "random"}, "no option 'oponent'.*opponent"),
        ("othello", {"num_envs": 0}, "num_envs"),
        ("othello", {"num_envs": 10**12}, "num_envs must be a whole number from 1 to"),
        ("othello", {"illegal": "ignore"}, "forfeit, raise"),
        ("othello", {"render_mode": "svg"}, "render_mode"),
        ("othello", {"workers": 0}, "workers"),
        ("othello", {"seed": -1}, "seed"),
        ("othello", {"seat": 2}, "seat"),
        ("othello", {"seat": "black"}, "seat"),
        ("othello", {"opponent": "nobody"}, "unknown agent"),
        ("othello", {"opponent": None}, "an agent is a spec"),
        ("othello", {"opponent": []}, "weight above 0"),
        ("othello", {"opponent": {"random": -1}}, "a weight"),
        ("othello", {"opponent": {"random": float("nan")}}, "a weight"),
        ("dice", {"opponent": "alphabeta"}, "one player"),
        ("dice", {"dice": 40}, "dice must be"),
        ("dice", {"bias": [0.5] * 6}, "sum to 1"),
        ("dice", {"position": [1, 2, 3]}, "text or a State"),
        ("isolation", {"width": 9, "height": 9}, "64"),
    ],
)
def test_options_that_make_no_sense_are_refused(game, options, cause):
    with refused(cause):
        plyground.make_sb3(game, **options)


def test_only_a_simultaneous_game_has_a_parallel_env():
    with refused("use make"):
        plyground.make_parallel("othello")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (TicTacToe, "belongs to another game"),
        (TicTacToe(), "subclass of Game"),
        (type("Spaced", (TicTacToe,), {"name": "My game"}), "lower-case"),
    ],
)
def test_a_bad_registration_is_refused(given, cause):
    with refused(cause):
        plyground.register_game(given)
