"""What a game or a search of your own costs: `python -m benchmarks.own_games`."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyspiel

import plyground
from examples.kalah import Kalah
from plyground.support.command import friendly_exits
from plyground.support.console import print_table

ROUNDS, ENVS, STEPS, NODES = 7, 1024, 50, 5000
FIRST_MOVE = """
import plyground
game = plyground.make_game("python:class=examples.hex.Hex")
plyground.make_agent("mcts:simulations=200", game).act(game.initial_state())
"""


def best_seconds(*jobs):
    """Each job's least CPU time, with the jobs taking turns."""
    times = np.empty((ROUNDS, len(jobs)))
    for round_, number in np.ndindex(times.shape):
        started = time.process_time()
        jobs[number]()
        times[round_, number] = time.process_time() - started
    return times.min(axis=0)


def expansion(name):
    """List a position's moves, and make the state after each."""
    ours, theirs = plyground.make_game(name).initial_state(), pyspiel.load_game(name)
    theirs = theirs.new_initial_state()
    seconds = best_seconds(
        lambda: [len([ours.play(a) for a in ours.legal_actions()]) for _ in range(NODES)],
        lambda: [len([theirs.child(a) for a in theirs.legal_actions()]) for _ in range(NODES)],
    )
    us, them = 1e6 * seconds / NODES
    found = f"{us:.1f} µs against OpenSpiel's {them:.1f}: {us / them:.2f} of its time"
    return f"expanding the start of {name}", found


def python_batch():
    """The same random games through `make_batch`, and by calling the game's five methods."""
    game, rng, moves = Kalah(), np.random.default_rng(0), []
    batch = plyground.make_batch(game, ENVS)
    step = batch.reset()
    for _ in range(STEPS):
        moves.append((rng.random(step.action_mask.shape) + step.action_mask).argmax(axis=1))
        step = batch.step(moves[-1])

    def batched():
        batch.reset()
        for actions in moves:
            batch.step(actions)

    def raw():
        for actions in np.transpose(moves).tolist():
            state = game.start(None)
            for action in actions:
                state, _ = game.play(state, action, None)
                if not game.legal_actions(state):
                    game.legal_actions(state := game.start(None))
                game.observe(state, game.player(state))

    ours, bare = ENVS * STEPS / best_seconds(batched, raw)
    found = f"{ours:,.0f} steps/s against {bare:,.0f} raw: {ours / bare:.0%}"
    return f"Kalah in a batch of {ENVS}", found


def first_moves():
    with tempfile.TemporaryDirectory() as cache:
        for process in ("first", "second"):
            before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            subprocess.run(
                [sys.executable, "-c", FIRST_MOVE],
                env=os.environ | {"NUMBA_CACHE_DIR": cache},
                cwd=Path(__file__).parent.parent,
                check=True,
            )
            spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
            found = f"{time.perf_counter() - started:.1f} s, {spent:.1f} s of CPU"
            yield f"a {process} process, up to Hex's first move by mcts", found


def main():
    rows = [expansion(name) for name in ("tic_tac_toe", "connect_four", "othello")]
    print_table(["Measure", "Result"], [*rows, python_batch(), *first_moves()])


if __name__ == "__main__":
    with friendly_exits():
        main()
