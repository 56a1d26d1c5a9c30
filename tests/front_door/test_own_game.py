"""`python:class=` in every command. Each runs in a process that has never heard of the game."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.manual import python_environment

KALAH = "python:class=mine.Kalah,seeds=1"


@pytest.fixture
def run(tmp_path):
    code = (ROOT / "examples" / "kalah.py").read_text()
    (tmp_path / "mine.py").write_text(f"{code}\nopen('imported', 'w').close()\n")
    shutil.copy(ROOT / "examples" / "hex.py", tmp_path)

    def run(command, typed="", status=0):
        done = subprocess.run(
            [sys.executable, "-m", "plyground", *command.split()],
            input=typed,
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env=python_environment(),
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def test_a_record_replays_only_when_its_game_is_named(run, tmp_path):
    run(f"match {KALAH} random random --games 4 --record games.jsonl")
    (tmp_path / "imported").unlink()
    header, *lines = (tmp_path / "games.jsonl").read_text().splitlines()
    assert json.loads(header)["game"] == "kalah:seeds=1"
    forged = json.dumps(json.loads(header) | {"game": KALAH})
    (tmp_path / "forged.jsonl").write_text("\n".join([forged, *lines]))
    for name in ("games", "forged"):
        assert "name it with --game python:class=" in run(f"replay {name}.jsonl", status=2)
    assert not (tmp_path / "imported").exists()
    assert "Game over" in run(f"replay games.jsonl --game {KALAH} --game 3")


def test_an_exception_in_the_game_shows_its_own_line(run, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(file.read_text().replace("facing = 2 * PITS", "facing = open('nowhere')"))
    shown = run(f"match {KALAH} random random --games 2", status=1)
    assert "facing = open('nowhere')" in shown
    assert "FileNotFoundError" in shown


@pytest.mark.slow
def test_every_command_takes_it(run, tmp_path):
    (tmp_path / "first.py").write_text(
        "import plyground\n"
        "class First(plyground.Agent):\n"
        "    def act(self, observation, action_mask): return action_mask.argmax()\n"
    )
    agents = "random tactical python:class=first.First"
    assert "tactical" in run(f"tournament {KALAH} {agents} --games 10 --workers 2")
    assert "alphabeta" in run(f"list {KALAH}")
    assert json.loads(run(f"solve {KALAH} 5 --json"))["player"] == 0
    played = run(f"play {KALAH} --opponent tactical --record one.jsonl", "5\nhint\nundo\nquit\n")
    assert "would play" in played
    assert "Back before move 1" in played
    assert f"match {KALAH} sb3:" in run(f"train sb3 --game {KALAH} --preset smoke --run-dir run")
    assert "A against B" in run(f"match {KALAH} sb3:path=run random --games 10")


@pytest.mark.slow
@pytest.mark.parametrize(
    "game",
    [
        "python:class=mine.Kalah",
        "python:class=hex.Hex,size=7",
        "openspiel:name=clobber",
        "tic_tac_toe:rows=9,columns=9,connect=5",
    ],
)
def test_mcts_beats_random(run, game):
    result = json.loads(run(f"match {game} mcts:simulations=200 random --games 40 --json"))
    assert result["score"] >= 0.9
