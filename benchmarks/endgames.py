"""Othello's solver on the FFO's positions: `python -m benchmarks.endgames --ffo FOLDER`."""

import contextlib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table

HERE = Path(__file__).resolve().parent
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
    checkout: Path | None = None
    """A checkout to compare with, as `git worktree add FOLDER c5700f6` makes of the release."""


def start(checkout, spec):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    settings = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    process = subprocess.Popen([sys.executable, "-P", "-c", SOLVER, spec], env=settings, **pipes)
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
    sides = {f"threads={n}": (HERE.parent, f"perfect:threads={n}") for n in options.threads}
    if options.checkout:
        sides[str(options.checkout)] = options.checkout, "perfect"
    lines = (options.ffo / "fforum-40-59.obf").read_text().splitlines()[: options.positions]
    with contextlib.ExitStack() as stack:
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
