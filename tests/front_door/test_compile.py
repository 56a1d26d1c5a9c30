"""`plyground compile`: what it leaves in the cache is all that a program needs."""

import subprocess
import sys

import pytest

from benchmarks.waits import WAITS
from plyground.cli.main import main

COUNTED = """
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    exec({!r})
print(len(compiled.buffer))
"""
DICE = """
import gymnasium, plyground
env = gymnasium.make("plyground/Dice-v0")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "plyground"


def compiles(program):
    return int(subprocess.check_output([sys.executable, "-c", COUNTED.format(program)])) > 0


def test_a_game_is_compiled_once_and_for_all(cache, capsys):
    main(["compile", "dice", "--agents"])
    assert capsys.readouterr().out.strip() == str(cache)
    assert not compiles(DICE)


@pytest.mark.slow
def test_a_newcomer_then_waits_for_no_compiling(cache):
    main(["compile", "connect_four", "tsp"])
    for name, program in WAITS.items():
        if "othello" not in name.lower():
            assert not compiles(program), name
    assert compiles(DICE)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("chess", "unknown game"),
        ("dice --workers 0", "workers"),
        ("dice --agents mcts --workers 1", "'mcts' does not suit dice"),
    ],
)
def test_a_mistake_is_named(arguments, cause, capsys):
    with pytest.raises(SystemExit):
        main(["compile", *arguments.split()])
    assert cause in capsys.readouterr().err


def test_a_cache_that_cannot_be_written_is_refused(cache, capsys):
    cache.touch()
    with pytest.raises(SystemExit):
        main(["compile"])
    assert f"cannot write to {cache}" in capsys.readouterr().err
