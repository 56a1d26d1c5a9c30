"""The tour planners on TSPLIB, beside LKH and scikit-opt: `python -m benchmarks.tours`."""

import json
import re
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

import plyground
from plyground.envs.tsp.game import load_instance
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table

SYMMETRIC = ("berlin52", "kroA100", "ch150", "a280", "pcb442", "rat783", "pr1002")
ASYMMETRIC = ("br17", "ftv33", "p43", "ft53", "kro124p", "ftv170", "rbg323")
# part -> its instances, and who solves them
PARTS = {
    "ga": (SYMMETRIC, ("ga", "elkai")),
    "aco": (SYMMETRIC, ("aco",)),
    "asymmetric": (ASYMMETRIC, ("ga", "aco")),
    "classic": (SYMMETRIC[:3], ("ga:classic=true", "aco:classic=true", "nearest", "scikit-opt")),
    "hard": (("fl1400", "fl1577", "d2103", "u2319"), ("ga", "aco")),
    "fnl4461": (("fnl4461",), ("ga",)),
    "usa13509": (("usa13509",), ("ga:time=60",)),
}
PEERS = ("elkai", "scikit-opt")
ONE_SEED = ("hard", "fnl4461", "usa13509")


@dataclass(frozen=True)
class Options:
    """Measure gaps from the optimum, and CPU seconds."""

    tsplib: Path
    """The folder of TSPLIB's instances, with lines of `name : length` in optima_*.txt."""
    peers_python: Path = Path(sys.executable)
    """A Python that has elkai and scikit-opt."""
    parts: tuple[Literal[tuple(PARTS)], ...] = tuple(PARTS)
    """The tables to make."""
    seeds: int = 5
    """Runs of each planner, but for the large instances. A peer runs once."""


def run_peer(python, peer, instance):
    task = {"peer": peer, "points": instance.points.tolist(), "matrix": instance.matrix().tolist()}
    command = [python, "-P", Path(__file__).with_name("tour_peers.py")]
    done = subprocess.run(command, input=json.dumps(task), stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"{python} cannot run {peer}: install it, or pass --peers-python")
    tour, seconds = json.loads(done.stdout)
    return instance.tour_length(tour), seconds


def measure(options, solver, instance, seeds):
    """A row of length and CPU seconds for each run."""
    if solver in PEERS:
        return np.array([run_peer(options.peers_python, solver, instance)])
    plyground.make_agent(solver, plyground.make_game("tsp", instance=instance)).prepare()
    rows = []
    for seed in range(seeds):
        started = time.process_time()
        length = plyground.solve_tour(instance, solver, seed=seed).length
        rows.append((length, time.process_time() - started))
    return np.array(rows)


def print_part(options, part, optima):
    (names, solvers), seeds = PARTS[part], 1 if part in ONE_SEED else options.seeds
    figures = np.zeros((len(names), len(solvers), 4))
    for row, name in zip(figures, names, strict=True):
        instance = load_instance(next(options.tsplib.glob(f"{name}.*tsp")))
        # The list of optima spells kro124p without its p.
        optimum = int(optima.get(name) or optima[name[:-1]])
        for cells, solver in zip(row, solvers, strict=True):
            lengths, seconds = measure(options, solver, instance, seeds).T
            gaps = 100 * (lengths / optimum - 1)
            cells[:] = gaps.mean(), gaps.max(), seconds.mean(), seconds.max()
    rows = [
        (name, *("{:.3f} ({:.3f}) / {:.2f} ({:.2f})".format(*cells) for cells in row))
        for name, row in zip(names, figures, strict=True)
    ]
    totals = zip(figures[..., 0].mean(axis=0), figures[..., 2].sum(axis=0), strict=True)
    rows.append(("mean / total", *(f"{gap:.3f} / {seconds:.2f}" for gap, seconds in totals)))
    print(f"\n{part}: gap in % / seconds, as mean (worst) over {seeds} seeds\n")
    print_table(("instance", *solvers), rows)


def main():
    options = parse_options(Options, None, "python -m benchmarks.tours")
    listed = "\n".join(path.read_text() for path in options.tsplib.glob("optima_*.txt"))
    optima = dict(re.findall(r"(\w+) *: *(\d+)", listed))
    if not optima:
        sys.exit(f"{options.tsplib} has no optima_*.txt")
    for part in options.parts:
        print_part(options, part, optima)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    with friendly_exits():
        main()
