"""The parts that lean on the operating system. The workflow runs this file alone, against the
wheel, on Windows and macOS. So it imports nothing from the other tests."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import psutil
import pytest

import plyground

AGENTS = """
import os, pathlib, time
import plyground

class First(plyground.Agent):
    def act(self, observation, action_mask):
        print("thinking")
        return action_mask.argmax()

class Stuck(plyground.Agent):
    def act(self, observation, action_mask):
        pathlib.Path("stuck").write_text(str(os.getpid()))
        time.sleep(600)
"""
ENGINE = """
import sys
for line in sys.stdin:
    print("= resign" if line.startswith("genmove") else "=", end="\\n\\n", flush=True)
"""
MATCH = ("match", "tic_tac_toe", "random", "random")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "my_agents.py").write_text(AGENTS)
    (tmp_path / "my engine.py").write_text(ENGINE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(plyground.__file__).parent.parent))


def start(*arguments):
    command = [sys.executable, "-m", "plyground", *arguments, "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def result_of(*arguments):
    process = start(*arguments)
    output = process.communicate()[0]
    assert process.returncode == 0
    return json.loads(output)


def test_an_env_plays():
    env = gymnasium.make("plyground/TicTacToe-v0", seat=0)
    env.reset(seed=0)
    assert env.step(4)[0].sum() == 2


@pytest.mark.slow
def test_a_class_is_rated_in_processes_of_its_own():
    agent = "python:class=my_agents.First"
    rating = result_of("rate", "tic_tac_toe", agent, "--games=4", "--workers=1")
    assert [(each["games"], each["forfeits"]) for each in rating["matches"]] == [(4, [])] * 2


@pytest.mark.slow
def test_a_stuck_agent_forfeits_and_its_process_ends(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    agent = "python:class=my_agents.Stuck"
    result = plyground.match("dice", agent, "random", games=1, move_time=0.5, workers=1)
    assert [each.fault for each in result.forfeits] == ["timeout"]
    stuck = [each for each in psutil.process_iter() if each.pid == int(Path("stuck").read_text())]
    assert not psutil.wait_procs(stuck, timeout=20)[1]


def test_an_outside_engine_answers():
    engine = f"gtp:command='{sys.executable}' '{os.curdir}{os.sep}my engine.py'"
    result = plyground.match("tic_tac_toe", engine, "random", games=2, workers=1)
    assert [(each.fault, each.games) for each in result.forfeits] == [("resigned", 2)]


def test_a_record_has_one_writer_and_survives_a_kill():
    record, options = Path("games.jsonl"), {"games": 60_000, "record": "games.jsonl"}
    process = start(*MATCH, "--games=60000", "--record", record)
    try:
        while not (record.exists() and record.stat().st_size > 10_000):
            assert process.poll() is None
            time.sleep(0.01)
        with pytest.raises(plyground.PlygroundError, match="another run is writing"):
            plyground.match(*MATCH[1:], **options, resume=True)
    finally:
        # On Windows, the interpreter of a virtual environment is a child of its launcher.
        children = psutil.Process(process.pid).children(recursive=True)
        for each in (*children, process):
            each.kill()
        process.communicate()
        psutil.wait_procs(children)
    assert record.read_bytes().count(b"\n") < 60_000
    resumed = plyground.match(*MATCH[1:], **options, resume=True)
    assert resumed == plyground.match(*MATCH[1:], games=60_000)


def test_a_match_that_cannot_start_leaves_no_file():
    before = set(Path.cwd().iterdir())
    with pytest.raises(plyground.PlygroundError, match="unknown agent"):
        plyground.match("tic_tac_toe", "nobody", "random", record="games.jsonl")
    assert set(Path.cwd().iterdir()) == before
