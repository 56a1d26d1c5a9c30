"""Agents as users write them, well and badly, and helpers for the tests of matches."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import plyground
from plyground.agents.evaluation.records import read_record

ROOT = Path(__file__).parent.parent


class Lowest(plyground.Agent):
    def act(self, observation, action_mask):
        return np.flatnonzero(action_mask)[0]


class Highest(plyground.Agent):
    def act(self, observation, action_mask):
        return np.flatnonzero(action_mask)[-1]


class Tracker(plyground.Agent):
    """Plays at random, and follows the game from what it is told."""

    games = 0

    def reset(self, seed=None):
        super().reset(seed)
        self.games += 1
        self.state = self.game.initial_state()

    def observe(self, player, action):
        assert player == self.state.player
        self.state = self.state.play(action)

    def act(self, observation, action_mask):
        assert np.array_equal(observation, self.state.observation())
        return self.rng.choice(np.flatnonzero(action_mask))


class Faulty(Lowest):
    """Fails whenever it has the first move of a game. Each process signs the file `log`."""

    def __init__(self, fault: str, log: str = ""):
        self.fault, self.log = fault, log

    def act(self, observation, action_mask):
        if not observation.any():
            return getattr(self, f"_{self.fault}")()
        return super().act(observation, action_mask)

    def _raise(self):
        raise RuntimeError("out of\nideas")

    def _exit(self):
        sys.exit(3)

    def _nonsense(self):
        return "a1"

    def _outside(self):
        return 99

    def _late(self):
        time.sleep(0.6)
        return 0

    def _hang(self):
        helper = subprocess.Popen(["sleep", "600"])
        with Path(self.log).open("a") as log:
            print(os.getpid(), helper.pid, file=log)
        time.sleep(600)

    def _die(self):
        os.kill(os.getpid(), signal.SIGKILL)


def without_timings(path):
    return [{k: v for k, v in line.items() if k != "nanoseconds"} for line in read_record(path)]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def assert_ended(process_ids):
    def is_running(process_id):
        try:
            os.kill(int(process_id), 0)
            # In a container, nothing may collect the status of an orphan.
            status = Path(f"/proc/{process_id}/stat")
            return not status.exists() or ") Z " not in status.read_text()
        except OSError:
            return False

    assert process_ids
    wait_until(lambda: not any(map(is_running, process_ids)), 20)


def start_python(*arguments, **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.Popen([sys.executable, *map(str, arguments)], env=environment, **options)
