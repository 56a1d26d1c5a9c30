"""Matches of Othello's engine, on one thread: `python -m benchmarks.strength --help`."""

import contextlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from tyro.conf import Positional

import plyground
from benchmarks.best import SERVER, Served
from benchmarks.checkouts import checked_out, start_python
from plyground.support.command import friendly_exits, parse_options
from plyground.support.errors import PlygroundError
from plyground.support.spec import format_spec


@dataclass(frozen=True)
class Options:
    """Play another version, or measure what a book, a clock or balanced openings are worth."""

    measure: Positional[Literal["checkout", "book", "clock", "openings"]]
    """checkout and clock play balanced openings, with no book; book plays random ones."""
    checkout: str = ""
    """The other version: a commit, a tag, or the folder of a checkout."""
    runs: tuple[Path, Path] | None = None
    """With checkout, compare two runs of othello_nn: this version's, and the other's."""
    time: float = 0.01
    """Seconds for a move. A clock has 26 times that, for the moves after an opening."""
    plies: int = 4
    """For book, the length of the random openings."""
    nodes: int = 5000
    """For openings, a search of twice this many nodes plays one of this many."""
    games: int = 2000
    """In each match."""
    seed: int = 2028
    """For openings and agents."""
    record: Path | None = None
    """Keep the games here, and go on from those that it holds. Not for openings."""


def play(ours, theirs, options, **settings):
    settings |= {"games": options.games, "seed": options.seed, "workers": 1}
    if options.record and options.measure != "openings":
        settings |= {"record": options.record, "resume": True}
    result = plyground.match("othello", ours, theirs, **settings)
    print(result, end="\n\n", flush=True)
    return result


def against_checkout(options):
    if not options.checkout:
        raise PlygroundError("name the other version with --checkout")
    ours, theirs = f"best:time={options.time},book=false", f"best:time={options.time}"
    if options.runs:
        search = {"time": options.time, "eval": "nn"}
        ours, theirs = (
            format_spec("alphabeta", search | {"weights": run.resolve()}) for run in options.runs
        )
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(checked_out(options.checkout))
        if not options.runs and (folder / "agents" / "search" / "book.py").exists():
            theirs = ours
        other = Served(stack.enter_context(start_python(folder, "-c", SERVER, theirs, "othello")))
        other.name, other.fingerprint = f"{options.checkout}'s", theirs
        play(ours, other, options, openings="balanced")


def games_needed(result):
    """In proportion to the games that a test needs, with the variance of its logarithm."""
    scores, pairs = np.linspace(0, 1, 5), np.array(result.pentanomial)
    needed = np.average((scores - result.score) ** 2, weights=pairs) / (result.score - 0.5) ** 2
    return needed, (4 * needed + 2) / pairs.sum()


def compare_openings(options):
    engines = [f"alphabeta:eval=nn,nodes={factor * options.nodes}" for factor in (2, 1)]
    results = [play(*engines, options, openings=each) for each in ("balanced", None)]
    (balanced, doubt), (random, more_doubt) = map(games_needed, results)
    ratio, spread = balanced / random, math.exp(1.96 * math.sqrt(doubt + more_doubt))
    print(f"Balanced openings need {ratio:.2f} of the games", end=" ")
    print(f"({ratio / spread:.2f} to {ratio * spread:.2f}).")


def main():
    options = parse_options(Options, None, "python -m benchmarks.strength")
    plain = f"best:time={options.time},book=false"
    if options.measure == "checkout":
        against_checkout(options)
    elif options.measure == "book":
        play(f"best:time={options.time}", plain, options, opening_plies=options.plies)
    elif options.measure == "clock":
        play(f"best:clock={26 * options.time:g},book=false", plain, options, openings="balanced")
    else:
        compare_openings(options)


if __name__ == "__main__":
    with friendly_exits():
        main()
