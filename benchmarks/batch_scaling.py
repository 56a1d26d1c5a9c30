"""Time and memory of `make_batch("othello")`, from a thousand games to a million."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import plyground
from plyground.support.threads import count_workers

SIZES = (1 << 10, 1 << 13, 1 << 15, 1 << 16, 1 << 18, 1 << 20)
STEPS = 70  # a whole game, and the start of the next


def peak_bytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def play(games, workers):
    """Nanoseconds a game's step, by the clock. Choosing the actions is not timed."""
    batch = plyground.make_batch("othello", games, seed=0, workers=workers)
    agent = plyground.make_agent("random", "othello", seed=0)
    step, spent = batch.reset(), 0
    for _ in range(STEPS):
        actions = agent.act_batch(step.observation, step.action_mask)
        began = time.perf_counter_ns()
        step = batch.step(actions)
        spent += time.perf_counter_ns() - began
    return spent / games / STEPS


def measure(games):
    play(1, 1)
    before = peak_bytes()
    alone = play(games, 1)
    grown = peak_bytes() - before
    return alone, play(games, None), grown


def main():
    print(
        f"| Games | ns a step, 1 thread | ns a step, up to {count_workers(None)} | Memory added |"
    )
    print("|--:|--:|--:|--:|")
    # A process for each size, so that each has a peak of its own.
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for games, (alone, together, grown) in zip(SIZES, pool.map(measure, SIZES), strict=True):
            print(
                f"| {games:,} | {alone:.0f} | {together:.0f} | {grown / 1e6:.0f} MB |", flush=True
            )


if __name__ == "__main__":
    main()
