"""The searches beside another version's: `python -m benchmarks.release --checkout COMMIT`."""

import tempfile
from dataclasses import dataclass

from benchmarks import release_jobs
from benchmarks.checkouts import time_jobs
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table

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


def row(name, other, this):
    seconds = [f"{each[0]:.4f}" if each else "lacks it" for each in (other, this)]
    nodes = [f"{each[1]:,}" if each and each[1] else "" for each in (other, this)]
    return name, *seconds, f"{this[0] / other[0] - 1:+.1%}" if other and this else "", *nodes


def main():
    options = parse_options(Options, None, "python -m benchmarks.release")
    rows, first_runs = [], []
    with tempfile.TemporaryDirectory() as cache:
        jobs = release_jobs.__file__, release_jobs.JOBS, options.only, options.rounds
        for job, firsts, best in time_jobs(*jobs, options.checkout, options.compiling and cache):
            first_runs += [firsts] if all(firsts) else []
            rows.append(row(job, *best))
    if options.compiling and first_runs:
        totals = [(sum(each[0] for each in side), 0) for side in zip(*first_runs, strict=True)]
        rows.append(row("the first runs of all that both have", *totals))
    print_table(HEADER, rows)


if __name__ == "__main__":
    with friendly_exits():
        main()
