"""mctx's side of `benchmarks.alphazero`. It needs only mctx and Pgx, so any interpreter can run it.

Its arguments are the games and the simulations. It searches for as many CPU seconds as each line
says, and answers with the simulations a second.
"""

import os
import sys
import time

# On one core, none of JAX's CPU time goes to threads that wait for work.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx

GAMES, SIMULATIONS, OPENING_PLIES = map(int, sys.argv[1:])
ENV = pgx.make("connect_four")
WEIGHTS = jnp.asarray(np.random.default_rng(0).normal(0, 0.1, (84, 8)), jnp.float32)


def network(state):
    outputs = state.observation.reshape(GAMES, -1).astype(jnp.float32) @ WEIGHTS
    logits = jnp.where(state.legal_action_mask, outputs[:, :7], jnp.finfo(jnp.float32).min)
    return logits, jnp.tanh(outputs[:, 7])


def step(_, key, actions, state):
    mover, state = state.current_player, jax.vmap(ENV.step)(state, actions)
    logits, values = network(state)
    going_on = 1.0 - state.terminated
    reward = state.rewards[jnp.arange(GAMES), mover]
    return mctx.RecurrentFnOutput(
        reward=reward, discount=-going_on, prior_logits=logits, value=values * going_on
    ), state


@jax.jit
def search(state, key):
    logits, values = network(state)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=state)
    illegal = ~state.legal_action_mask
    found = mctx.gumbel_muzero_policy(None, key, root, step, SIMULATIONS, illegal)
    return found.action, found.action_weights


@jax.jit
def open_games(key):
    def play(state, key):
        actions = jax.random.categorical(key, jnp.log(state.legal_action_mask))
        return jax.vmap(ENV.step)(state, actions), None

    start = jax.vmap(ENV.init)(jax.random.split(key, GAMES))
    return jax.lax.scan(play, start, jax.random.split(key, OPENING_PLIES))[0]


if __name__ == "__main__":
    key = jax.random.key(0)
    state = open_games(key)
    jax.block_until_ready(search(state, key))
    for line in sys.stdin:
        began, searches = time.process_time(), 0
        while (seconds := time.process_time() - began) < float(line):
            jax.block_until_ready(search(state, key))
            searches += 1
        print(searches * GAMES * SIMULATIONS / seconds, flush=True)
