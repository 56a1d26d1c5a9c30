"""Pgx's side of `benchmarks.environments`. It needs only Pgx, so any interpreter can run it.

Reads lines such as `othello random`, and answers each with the steps a CPU second.
"""

import os
import sys
import time
from collections import deque
from functools import cache, partial

# On one core, none of Pgx's CPU time goes to threads that wait for work.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp
import pgx
from pgx.experimental import auto_reset

GAMES, STEPS = 1024, 200


@cache
def prepare(name):
    env = pgx.make(name)
    keys = jax.random.split(jax.random.key(0), GAMES)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))

    @jax.jit
    def choose(masks, key):
        key, choice = jax.random.split(key)
        return jax.random.categorical(choice, jnp.log(masks)), key

    def in_two_calls(state, key):
        actions, key = choose(state.legal_action_mask, key)
        return step(state, actions, keys), key, actions

    in_one_call = jax.jit(in_two_calls)

    start = jax.jit(jax.vmap(env.init))(keys)

    def random_play(play, kept=1):
        state, key, played = start, jax.random.key(1), deque(maxlen=kept)
        for _ in range(STEPS):
            state, key, actions = play(state, key)
            played.append(actions)
        return jax.block_until_ready((state, list(played)))[1]

    recorded = random_play(in_two_calls, STEPS)
    random_play(in_one_call)
    # Which of the two is faster depends on the game.
    fastest = max((partial(random_play, play) for play in (in_one_call, in_two_calls)), key=rate)

    def replay():
        state = start
        for actions in recorded:
            state = step(state, actions, keys)
        jax.block_until_ready(state)

    replay()
    return {"recorded": replay, "random": fastest}


def rate(work):
    began = time.process_time()
    work()
    return GAMES * STEPS / (time.process_time() - began)


if __name__ == "__main__":
    for line in sys.stdin:
        name, actions = line.split()
        print(rate(prepare(name)[actions]), flush=True)
