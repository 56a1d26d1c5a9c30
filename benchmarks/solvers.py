"""The Connect Four solver beside BitBully, and value iteration: `python -m benchmarks.solvers`."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import plyground
from benchmarks.othello import timed
from plyground.agents.dice.value_iteration import value_iteration
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table

GAME = plyground.make_game("connect_four")


@dataclass(frozen=True)
class Options:
    """Time the exact solvers on one core, and check every score."""

    pons: Path
    """The folder of Pascal Pons' test sets, such as Test_L2_R2."""
    bitbully_python: Path = Path(sys.executable)
    """A Python that has bitbully."""
    sets: tuple[str, ...] = ("L3_R1", "L2_R1", "L2_R2", "L1_R1", "L1_R2")
    """The sets to solve."""
    positions: int = 500
    """How many of each set."""


def solve(agent, moves):
    state = GAME.parse_position(moves)
    view = state.observation(), state.action_mask()
    found, seconds = timed(lambda: agent.analyse(*view))
    return found.value, found.nodes, seconds


def pons_row(name, lines, agent, peer):
    """The solvers take turns, so that both meet the same conditions."""
    ours, theirs = [], []
    for moves, score in map(str.split, lines):
        ours.append(solve(agent, moves))
        print(moves, file=peer.stdin, flush=True)
        theirs.append([float(word) for word in peer.stdout.readline().split()])
        if not ours[-1][0] == theirs[-1][0] == int(score):
            sys.exit(f"{moves} scores {score}, not {ours[-1][0]} and {theirs[-1][0]}")
    means = [np.mean(results, axis=0) for results in (ours, theirs)]
    cells = [cell for _, nodes, mean in means for cell in (f"{1e3 * mean:.3f}", f"{nodes:,.0f}")]
    return name, len(lines), *cells, f"{means[0][2] / means[1][2]:.2f}"


def dice_row(spec):
    game = plyground.make_game(spec)
    model, building = timed(game.transition_model)
    solution, solving = timed(lambda: value_iteration(model))
    times = f"{1e3 * building:.1f}", f"{1e3 * solving:.1f}"
    return spec, f"{len(model.faces):,}", len(solution.changes), *times


def main():
    options = parse_options(Options, None, "python -m benchmarks.solvers")
    if subprocess.run([options.bitbully_python, "-c", "import bitbully"]).returncode:
        sys.exit(
            f"{options.bitbully_python} has no bitbully: install it, or pass --bitbully-python"
        )
    agent = plyground.make_agent("perfect", GAME, seed=0)
    agent.prepare()
    score, nodes, seconds = solve(agent, "")
    print(f"The empty board scores {score:+g}: {nodes:,} nodes in {seconds:.1f} s\n")

    command = [options.bitbully_python, "-P", Path(__file__).with_name("bitbully_times.py")]
    rows = []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:
        for name in options.sets:
            lines = (options.pons / f"Test_{name}").read_text().splitlines()[: options.positions]
            rows.append(pons_row(name, lines, agent, peer))
    header = ("set", "positions", "ms", "nodes", "BitBully ms", "BitBully nodes", "ratio of times")
    print_table(header, rows)

    dice_row("dice:dice=1")
    specs = ("dice", "dice:dice=6", "dice:dice=10", "dice:sides=100")
    print()
    print_table(("game", "states", "sweeps", "model, ms", "solve, ms"), map(dice_row, specs))


if __name__ == "__main__":
    with friendly_exits():
        main()
