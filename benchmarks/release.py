"""This checkout beside another version: `python -m benchmarks.release --checkout COMMIT`."""

import json
import re
import sys
import tempfile
from dataclasses import dataclass

from benchmarks import release_jobs
from benchmarks.checkouts import THIS, checked_out, start_python
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table
from plyground.support.errors import check_integer, unknown

HEADER = "job", "other (s)", "this (s)", "change", "other's nodes", "these nodes"


@dataclass(frozen=True)
class Options:
    """Compare CPU times. The two sides take turns at each job."""

    checkout: str
    """The other version: a commit, a tag, or the folder of a checkout."""
    only: str = ""
    """A regular expression that picks jobs by their names, such as 'mcts|gomoku'."""
    rounds: int = 15
    """The best of this many counts."""
    compiling: bool = False
    """Start both sides with an empty kernel cache, and also compare their first runs."""


def run(process, job):
    """The job's seconds and nodes, or None on a side that cannot do it."""
    print(job, file=process.stdin)
    return json.loads(process.stdout.readline() or sys.exit(f"{job} failed"))


def row(name, other, this):
    seconds = [f"{each[0]:.4f}" if each else "lacks it" for each in (other, this)]
    nodes = [f"{each[1]:,}" if each and each[1] else "" for each in (other, this)]
    return name, *seconds, f"{this[0] / other[0] - 1:+.1%}" if other and this else "", *nodes


def main():
    options = parse_options(Options, None, "python -m benchmarks.release")
    check_integer("--rounds", options.rounds, 1)
    jobs = [job for job in release_jobs.JOBS if re.search(options.only, job)]
    if not jobs:
        raise unknown("job", options.only, release_jobs.JOBS)
    rows, first_runs = [], []
    with checked_out(options.checkout) as other, tempfile.TemporaryDirectory() as cache:

        def start(checkout, side):
            settings = {"NUMBA_CACHE_DIR": f"{cache}/{side}"} if options.compiling else {}
            return start_python(checkout, release_jobs.__file__, **settings)

        with start(other, "other") as old, start(THIS, "this") as new:
            for job in jobs:
                first = run(old, job), run(new, job)
                first_runs += [first] if all(first) else []
                rounds = [
                    (first[0] and run(old, job), first[1] and run(new, job))
                    for _ in range(options.rounds)
                ]
                best = (side[0] and min(side) for side in zip(*rounds, strict=True))
                rows.append(row(job, *best))
    if options.compiling and first_runs:
        totals = [(sum(each[0] for each in side), 0) for side in zip(*first_runs, strict=True)]
        rows.append(row("the first runs of all that both have", *totals))
    print_table(HEADER, rows)


if __name__ == "__main__":
    with friendly_exits():
        main()
