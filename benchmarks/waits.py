"""A newcomer's waits, beside another version's: `python -m benchmarks.waits --checkout COMMIT`."""

import os
import re
import sys
import tempfile
import time
from dataclasses import dataclass

from benchmarks.checkouts import THIS, checked_out, start_python
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table
from plyground.support.errors import check_integer, unknown

ONE_MOVE = """
import plyground
agent = plyground.make_agent("{}", "{}", 0)
state = agent.game.initial_state(0)
for _ in range({}):
    state = state.play(state.legal_actions()[0])
agent.act(state.observation(), state.action_mask())
"""
WAITS = {
    "the README's env, one step": """
import gymnasium
import plyground
env = gymnasium.make("plyground/ConnectFour-v0", opponent="tactical")
observation, info = env.reset(seed=0)
env.step(env.action_space.sample(info["action_mask"]))
""",
    "the README's match": """
import plyground
plyground.match("connect_four", "mcts:simulations=200", "tactical", games=200, seed=0)
""",
    # Beyond the book, whose moves need no search to be compiled.
    "one move of Othello's best": ONE_MOVE.format("best", "othello", 12),
    "one move of alphazero": ONE_MOVE.format("alphazero", "connect_four", 0),
    "solve_tour on 50 cities": """
import numpy as np
import plyground
plyground.solve_tour(np.random.default_rng(0).random((50, 2)))
""",
    "train othello_nn --preset smoke": """
import sys
from plyground.cli.main import main
sys.argv[1:] = "train", "othello_nn", "--preset", "smoke", "--run-dir", sys.argv[1]
main()
""",
}


@dataclass(frozen=True)
class Options:
    """Time whole programs from the start of Python to its exit. The two sides take turns."""

    checkout: str
    """The other version: a commit, a tag, or the folder of a checkout."""
    only: str = ""
    """A regular expression that picks waits by their names, such as 'env|tour'."""
    rounds: int = 3
    """With a warm cache, the best of this many runs counts."""
    cpu: bool = False
    """Count CPU seconds in place of the clock's, as on a busy machine."""


def children_cpu():
    return sum(os.times()[2:4])


def time_program(checkout, program, cache, clock):
    with tempfile.TemporaryDirectory() as folder:
        started = clock()
        with start_python(checkout, "-c", program, folder, NUMBA_CACHE_DIR=cache) as process:
            process.communicate()
        if process.returncode:
            sys.exit(f"this failed in {checkout}:{program}")
        return clock() - started


def compare(program, other, options):
    clock = children_cpu if options.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as folder:
        sides = (other, f"{folder}/other"), (THIS, f"{folder}/this")
        empty, *rounds = (
            [time_program(checkout, program, cache, clock) for checkout, cache in sides]
            for _ in range(1 + options.rounds)
        )
    for theirs, ours in (empty, map(min, zip(*rounds, strict=True))):
        yield from (f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}")


def main():
    options = parse_options(Options, None, "python -m benchmarks.waits")
    check_integer("--rounds", options.rounds, 1)
    names = [name for name in WAITS if re.search(options.only, name)]
    if not names:
        raise unknown("wait", options.only, WAITS)
    with checked_out(options.checkout) as other:
        rows = [(name, *compare(WAITS[name], other, options)) for name in names]
    header = "seconds", "empty: other", "this", "ratio", "warm: other", "this", "ratio"
    print_table(header, rows)


if __name__ == "__main__":
    with friendly_exits():
        main()
