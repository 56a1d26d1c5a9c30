"""EnvPool's side of `benchmarks.environments`. Any interpreter that has EnvPool can run it.

Reads lines such as `othello random`, and answers each with the steps a CPU second.
"""

import faulthandler
import itertools
import os
import sys
import time
from functools import cache

import envpool
import numpy as np

GAMES, STEPS = 1024, 100
IDS = {"othello": "Othello-v1", "connect_four": "ConnectFour-v1", "tic_tac_toe": "TicTacToe-v1"}
# Its threads, and the games of one call: all of them, or half while the other half steps.
SETTINGS = list(itertools.product({1, os.cpu_count()}, (GAMES, GAMES // 2)))
# EnvPool has hung when it was pinned to one core.
SECONDS_AN_ANSWER = 120


def rate(name, settings, choose, steps=STEPS):
    """The step that restarts a game counts too, though it plays no move."""
    threads, size = settings
    pool = envpool.make_gymnasium(IDS[name], num_envs=GAMES, batch_size=size, num_threads=threads)
    counts, began = np.zeros(GAMES, int), time.process_time()
    pool.async_reset()
    for _ in range(steps * GAMES // size):
        info = pool.recv()[-1]
        games = info["env_id"]
        pool.send(choose(info["legal_action_mask"], counts[games], games), games)
        counts[games] += 1
    pool.recv()
    return GAMES * steps / (time.process_time() - began)


@cache
def prepare(name):
    # In halves, one game may get ahead of another.
    rng, recorded = np.random.default_rng(0), np.zeros((2 * STEPS, GAMES), np.int32)

    def at_random(masks, counts, games):
        return (rng.random(masks.shape, np.float32) + masks).argmax(1).astype(np.int32)

    def record(masks, counts, games):
        recorded[counts, games] = at_random(masks, counts, games)
        return replay(masks, counts, games)

    def replay(masks, counts, games):
        return recorded[counts, games]

    rate(name, (1, GAMES), record, len(recorded))
    fastest = max(SETTINGS, key=lambda settings: rate(name, settings, replay))
    return fastest, {"recorded": replay, "random": at_random}


if __name__ == "__main__":
    for line in sys.stdin:
        name, actions = line.split()
        faulthandler.dump_traceback_later(SECONDS_AN_ANSWER, exit=True)
        fastest, choices = prepare(name)
        print(rate(name, fastest, choices[actions]), flush=True)
        faulthandler.cancel_dump_traceback_later()
