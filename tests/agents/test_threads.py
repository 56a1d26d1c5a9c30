"""Agents on several threads: sharing one, and stopping them with Ctrl-C."""

import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

import plyground
from tests.players import Tracker, start_python


class Dawdler(plyground.Agent):
    """Lets other threads run between getting its seed and using it."""

    stateless = True

    def act(self, observation, action_mask):
        time.sleep(1e-4)
        return self.rng.choice(np.flatnonzero(action_mask))


def episodes(opponent, seed):
    env, boards = gymnasium.make("plyground/ConnectFour-v0", opponent=opponent), []
    _, info = env.reset(seed=seed)
    for step in range(60):
        legal = np.flatnonzero(info["action_mask"])
        board, _, ended, _, info = env.step(legal[step % len(legal)])
        boards.append(board.tobytes())
        if ended:
            _, info = env.reset()
    return boards


@pytest.mark.parametrize(
    "agent", ["prefer:nodes=3000", "mcts:simulations=200", "alphabeta:depth=5", Dawdler, Tracker]
)
def test_envs_in_threads_can_share_an_opponent(agent):
    shared = plyground.make_agent(agent if isinstance(agent, str) else agent(), "connect_four")
    alone = [episodes(shared.clone(), seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(episodes, [shared] * 4, range(4))) == alone


def test_threads_can_share_a_search_to_analyse():
    agent = plyground.make_agent("alphabeta:depth=7", "connect_four", seed=0)
    states = [agent.game.initial_state().play(column % 7) for column in range(28)]

    def analyse(state):
        return agent.analyse(state.observation(), state.action_mask())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(analyse, states)) == list(map(analyse, states))


INTERRUPTED = """
import os, signal, threading, time
import gymnasium, plyground

SLOW = "alphabeta:time=600"
plyground.match("connect_four", "alphabeta:nodes=9", "random", games=2, workers=1)
envs = gymnasium.make_vec("plyground/ConnectFour-v0", 4, seat=1, workers=2)
envs.reset()

def interrupt(job):
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        job()
    except KeyboardInterrupt:
        before = time.process_time()
        time.sleep(0.3)
        print(time.process_time() - before)

def search_on_a_shared_batch():
    envs.set_opponent(SLOW)
    # As after a first, slow step.
    list(envs._versus.pool.members.values())[-1].agent._seconds_a_row = 1.0
    envs.reset()

interrupt(lambda: plyground.match("connect_four", SLOW, SLOW, games=8, workers=2))
interrupt(search_on_a_shared_batch)
"""


def test_ctrl_c_ends_the_searches_on_other_threads():
    program = start_python("-c", INTERRUPTED, stdout=subprocess.PIPE)
    try:
        busy_seconds = [float(each) for each in program.communicate(timeout=120)[0].split()]
    finally:
        program.kill()
    assert busy_seconds == pytest.approx([0, 0], abs=0.03)


COMMAND = """
import ctypes, hashlib, time
from plyground.support.command import run_as_script

def in_machine_code():
    print(flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

def in_a_callback():
    ctypes.CFUNCTYPE(None)(lambda: print(flush=True) or time.sleep(600))()
    time.sleep(600)

run_as_script(%s)
"""


@pytest.mark.parametrize("place", ["in_machine_code", "in_a_callback"])
def test_ctrl_c_ends_a_command_where_python_cannot_raise_it(place):
    program = start_python("-c", COMMAND % place, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        program.stdout.readline()
        time.sleep(0.2)
        program.send_signal(signal.SIGINT)
        assert program.communicate(timeout=20)[1].endswith(b"interrupted\n")
    finally:
        program.kill()
    assert program.returncode == 130


LATE = """
import gc, os, signal, threading, time
from plyground.support.command import run_as_script

def slow_to_stop():
    threading.Thread(target=time.sleep, args=[600]).start()
    try:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(600)
    finally:
        time.sleep(1)
        print("the result so far")

try:
    run_as_script(slow_to_stop)
finally:
    [timer] = [each for each in threading.enumerate() if isinstance(each, threading.Timer)]
    os.write(2, b"%f %d" % (timer.interval, gc.get_freeze_count()))
"""


def test_the_time_to_stop_counts_from_ctrl_c_and_goes_on_no_garbage():
    program = start_python("-c", LATE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        output, errors = program.communicate(timeout=60)
    finally:
        program.kill()
    seconds_left, frozen = map(float, errors.split()[-2:])
    assert (program.returncode, output.strip()) == (130, b"the result so far")
    assert seconds_left < 1.9
    assert frozen > 0
