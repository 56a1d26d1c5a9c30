"""How fast matches run, how they scale with workers, and how their memory grows."""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import plyground
from plyground.support.console import print_table

TACTICAL = ("connect_four", "tactical", "tactical")
SEARCHERS = [
    ("isolation", "alphabeta:nodes=8000", 600),
    ("othello", "alphabeta:depth=5,eval=classic", 600),
    ("othello", "alphabeta:depth=5,eval=classic", 100),
]


def timed(*arguments, **options):
    started = time.perf_counter()
    plyground.match(*arguments, **options)
    return time.perf_counter() - started


def whole_command(games):
    """Seconds, and the peak megabytes of any command so far, with a record written."""
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "games.jsonl")
        command = [sys.executable, "-m", "plyground", "match", *TACTICAL, "--json"]
        started = time.perf_counter()
        output = subprocess.run(
            [*command, f"--games={games}", f"--record={record}"], capture_output=True, check=True
        ).stdout
        seconds = time.perf_counter() - started
        with record.open("rb") as lines:
            assert sum(1 for _ in lines) - 1 == json.loads(output)["games"] == games
    return seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024


def random_positions(game, count):
    batch, rng = plyground.make_batch(game, num_envs=count // 30, seed=0), np.random.default_rng(0)
    step, observations, masks = batch.reset(), [], []
    for _ in range(30):
        step = batch.step((rng.random(step.action_mask.shape) * step.action_mask).argmax(axis=1))
        observations.append(step.observation.copy())
        masks.append(step.action_mask.copy())
    return np.concatenate(observations), np.concatenate(masks)


def ceiling(game, spec):
    """What the machine allows: two threads against one, each in a single call of the search."""
    positions = random_positions(game, 1800)
    agents = [plyground.make_agent(spec, game, seed=0) for _ in range(2)]
    seconds = []
    for threads in (1, 2):
        started = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda agent: agent.act_batch(*positions), agents[:threads]))
        seconds.append(time.perf_counter() - started)
    return 2 * seconds[0] / seconds[1]


def print_scaling():
    def spread(ratios):
        return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"

    rows = []
    for game, agent, games in SEARCHERS:
        timed(game, agent, agent, games=2)
        runs = [
            [timed(game, agent, agent, games=games, workers=n) for n in (1, 2)]
            + [ceiling(game, agent)]
            for _ in range(3)
        ]
        one, two, ceilings = np.transpose(runs)
        seconds = [f"{np.median(each):.2f}" for each in (one, two)]
        rows.append([game, agent, games, *seconds, spread(one / two), spread(ceilings)])
    print_table(["game", "agents", "games", "1 worker (s)", "2 (s)", "ratio", "ceiling"], rows)


def main():
    # First, while this process is small: a child's peak memory starts from its parent's.
    rows = []
    for games in (100_000, 1_000_000):
        seconds, megabytes = whole_command(games)
        rows.append([f"{games:,}", f"{seconds:.1f}", f"{megabytes:.0f}"])
    print_table(["games of tactical, with a record", "seconds", "peak MB"], rows)

    timed(*TACTICAL)
    rate = 100_000 / timed(*TACTICAL, games=100_000, workers=1)
    print(f"\nOn one core and without a record: {rate:,.0f} games a second\n")

    print_scaling()


if __name__ == "__main__":
    main()
