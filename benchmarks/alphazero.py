"""The network's search beside mctx, and its mistakes: `python -m benchmarks.alphazero`."""

import functools
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

# Before NumPy loads: its idle threads would spin, and count as the search's CPU time.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
import torch

import plyground
from plyground.agents.connect_four.solver import make_solver
from plyground.agents.search.budget import Budget
from plyground.envs.compiled.kernel import kernel
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table

GAME = plyground.make_game("connect_four")
GAMES, SIMULATIONS, OPENING_PLIES = 1024, 32, 4
# The same for all, so that each pays alike for finding the processor's cache cold.
SECONDS_A_TURN = 0.25
WEIGHTS = np.random.default_rng(0).normal(0, 0.1, (84, 8)).astype(np.float32)
SETS = ("L1_R2", "L2_R2", "L1_R3", "L1_R1", "L2_R1", "L3_R1")
SOLVER, TABLE_BITS = make_solver(GAME, Budget(), 42), 21


@dataclass(frozen=True)
class Options:
    """Time the search on one core, and count a Connect Four agent's mistakes."""

    pons: Path | None = None
    """The folder of Pascal Pons' test sets, such as Test_L2_R2."""
    agents: tuple[str, ...] = ("alphazero:simulations=600",)
    """Whose mistakes to count."""
    mctx_python: Path = Path(sys.executable)
    """A Python that has mctx and pgx."""
    rounds: int = 9
    """Turns to time. The median counts, and 0 times nothing."""


def linear(observations, masks):
    outputs = observations.reshape(len(masks), -1).astype(np.float32) @ WEIGHTS
    return outputs[:, :7], np.tanh(outputs[:, 7])


class Mlp(torch.nn.Sequential):
    """Two layers of 256. It counts its own CPU time."""

    seconds = 0.0

    def __init__(self):
        layers = (torch.nn.Linear(84, 256), torch.nn.ReLU(), torch.nn.Linear(256, 256))
        super().__init__(torch.nn.Flatten(), *layers, torch.nn.ReLU(), torch.nn.Linear(256, 8))

    def forward(self, observations, masks):
        began = time.process_time()
        outputs = super().forward(observations)
        values = outputs[:, 7].tanh()
        self.seconds += time.process_time() - began
        return outputs[:, :7], values


def time_searches(options):
    """The searches take turns, so that all meet the same conditions."""
    torch.set_num_threads(1)
    batch, mlp = plyground.make_batch(GAME, GAMES, opening_plies=OPENING_PLIES), Mlp()
    batch.reset(0)
    agents = [plyground.NetworkAgent(each, GAME, SIMULATIONS, seed=0) for each in (linear, mlp)]

    def rate(agent):
        began, simulations = time.process_time(), 0
        while (seconds := time.process_time() - began) < SECONDS_A_TURN:
            simulations += agent.search(batch, explore=True).visits.sum()
        return simulations / seconds, seconds

    script = Path(__file__).with_name("mctx_search.py")
    command = [options.mctx_python, "-P", script, *map(str, (GAMES, SIMULATIONS, OPENING_PLIES))]
    rounds = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as peer:
        for _ in range(1 + options.rounds):
            peer.stdin.write(b"%f\n" % SECONDS_A_TURN)
            peer.stdin.flush()
            theirs, mlp.seconds = float(peer.stdout.readline()), 0.0
            (ours, _), (with_mlp, seconds) = map(rate, agents)
            rounds.append((ours, theirs, with_mlp, 1 - mlp.seconds / seconds))
    ours, theirs, with_mlp, outside = map(median, zip(*rounds[1:], strict=True))
    print_table(
        ("network", "simulations a second", "mctx", "ratio", "time outside the network"),
        [
            ("linear", f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}", ""),
            ("MLP", f"{with_mlp:,.0f}", "", "", f"{outside:.1%}"),
        ],
    )


@kernel
def _keeps(solver, words, action, result):
    """One null-window search, which is far quicker than finding the exact score."""
    solver.budget.begin()
    solver.table.begin(TABLE_BITS)
    return solver._test_root(solver.rules.position(words), 1 << action, result - 1) >= result


@functools.cache
def keeps(moves, action, result):
    """Whether the action keeps a win (1) or a draw (0)."""
    return _keeps(SOLVER, GAME.parse_position(moves).words, action, result)


def count_mistakes(agent, path):
    """Moves that give away a win or a draw, and the positions in all."""
    lines = [line.split() for line in path.read_text().splitlines()]
    states = [GAME.parse_position(moves) for moves, _ in lines]
    boards = np.array([state.observation() for state in states])
    actions = agent.act_batch(boards, np.array([state.action_mask() for state in states]))
    mistakes = sum(
        int(score) >= 0 and not keeps(moves, action, min(int(score), 1))
        for (moves, score), action in zip(lines, actions.tolist(), strict=True)
    )
    return mistakes, len(lines)


def main():
    options = parse_options(Options, None, "python -m benchmarks.alphazero")
    if options.rounds:
        if subprocess.run([options.mctx_python, "-c", "import mctx, pgx"]).returncode:
            sys.exit(
                f"{options.mctx_python} lacks mctx or pgx: install them, or pass --mctx-python"
            )
        time_searches(options)
    if options.pons:
        rows = []
        for spec in options.agents:
            agent = plyground.make_agent(spec, GAME, seed=0)
            counts = (count_mistakes(agent, options.pons / f"Test_{each}") for each in SETS)
            rows.append((spec, *(f"{bad / total:.1%} ({bad})" for bad, total in counts)))
        print()
        print_table(("mistakes of", *SETS), rows)


if __name__ == "__main__":
    with friendly_exits():
        main()
