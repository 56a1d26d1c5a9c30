"""Othello's solver on the FFO's positions: `python -m benchmarks.endgames --ffo FOLDER`."""

import contextlib
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.checkouts import THIS, checked_out, start_python
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table

# Any checkout can run this. It answers each position with the score and what that cost.
SOLVER = """
import sys, time, plyground
agent = plyground.make_agent(sys.argv[1], "othello", 0)
agent.prepare()
print(flush=True)
for line in sys.stdin:
    state = agent.game.parse_position(line)
    wall, cpu = time.perf_counter(), time.process_time()
    found = agent.analyse(state.observation(), state.action_mask())
    costs = found.nodes / 1e6, time.process_time() - cpu, time.perf_counter() - wall
    print(found.value, *costs, flush=True)
"""


@dataclass(frozen=True)
class Options:
    """Time `perfect`, and check every score. The solvers take turns on each position."""

    ffo: Path
    """The folder that holds fforum-40-59.obf."""
    positions: int = 10
    """How many of its positions."""
    threads: tuple[int, ...] = (1, 2)
    """The numbers of threads to compare."""
    checkout: str | None = None
    """Another version to compare with: a commit, a tag, or the folder of a checkout."""


def start(checkout, spec):
    process = start_python(checkout, "-c", SOLVER, spec)
    process.stdout.readline()
    return process


def solve(process, line):
    position, best, *_ = line.split(";")
    print(position, file=process.stdin)
    score, *costs = map(float, process.stdout.readline().split())
    if score != int(best.split(":")[1]):
        sys.exit(f"{position} does not score {score:+g}")
    return costs


def main():
    options = parse_options(Options, None, "python -m benchmarks.endgames")
    sides = {f"threads={n}": (THIS, f"perfect:threads={n}") for n in options.threads}
    lines = (options.ffo / "fforum-40-59.obf").read_text().splitlines()[: options.positions]
    with contextlib.ExitStack() as stack:
        if options.checkout:
            sides[options.checkout] = stack.enter_context(checked_out(options.checkout)), "perfect"
        processes = [stack.enter_context(start(*side)) for side in sides.values()]
        costs = np.array([[solve(process, line) for process in processes] for line in lines])
    rows = [
        (number, name, *(f"{cost:.2f}" for cost in each))
        for number, row in [*enumerate(costs, 40), ("all", costs.sum(axis=0))]
        for name, each in zip(sides, row, strict=True)
    ]
    print_table(("position", "solver", "M nodes", "CPU s", "wall s"), rows)


if __name__ == "__main__":
    with friendly_exits():
        main()
