"""This checkout beside an earlier one: `python -m benchmarks.release --checkout FOLDER`."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Options:
    """Compare CPU times, job by job in turn. Both sides start with an empty kernel cache."""

    checkout: Path
    """A checkout of the release, as `git worktree add FOLDER c5700f6` makes."""
    rounds: int = 25
    """The best of this many counts."""


def start(checkout, cache):
    settings = {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-P", HERE / "release_jobs.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, env=os.environ | settings, text=True, bufsize=1, **pipes)


def seconds(process, job):
    print(job, file=process.stdin)
    return float(process.stdout.readline())


def main():
    options = parse_options(Options, None, "python -m benchmarks.release")
    with (
        tempfile.TemporaryDirectory() as cache,
        start(options.checkout.resolve(), f"{cache}/old") as old,
        start(HERE.parent, f"{cache}/new") as new,
    ):
        jobs, _ = (side.stdout.readline().strip().split("\t") for side in (old, new))
        cold = [[seconds(side, job) for side in (old, new)] for job in jobs]
        times = {"compiling all of these": list(map(sum, zip(*cold, strict=True)))}
        for job in jobs:
            rounds = [[seconds(side, job) for side in (old, new)] for _ in range(options.rounds)]
            times[job] = list(map(min, zip(*rounds, strict=True)))
    rows = [(job, f"{a:.4f}", f"{b:.4f}", f"{b / a - 1:+.1%}") for job, (a, b) in times.items()]
    print_table(("job", "release (s)", "this checkout (s)", "change"), rows)


if __name__ == "__main__":
    with friendly_exits():
        main()
