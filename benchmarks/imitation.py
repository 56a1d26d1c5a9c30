"""The imitation model's card: `python -m benchmarks.imitation --games WTHOR_FOLDER`."""

import resource
import time
from dataclasses import dataclass

import numpy as np

import plyground
from plyground.agents.othello.archive import read_games
from plyground.agents.othello.imitation.predictor import load_predictor, log_chances
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table

MATCHES = [
    ("imitation", "alphabeta:depth=4,eval=classic"),
    ("imitation", "alphabeta:depth=4,exact=10,eval=classic"),
    ("imitation:temperature=1", "alphabeta:depth=4,eval=classic"),
    ("alphabeta:depth=4,eval=imitation", "alphabeta:depth=4,eval=classic"),
    *(
        (f"{search},eval=imitation", f"{search},eval=imitation,priors=none")
        for search in ("mcts:simulations=50", "prefer:nodes=300")
    ),
]


@dataclass(frozen=True)
class Options:
    """Measure loading the database, the shipped model's speed, and its strength."""

    games: str
    """The WTHOR database."""
    match_games: int = 200
    """Games in each match; 0 for none."""


def speed_rows(folder):
    started = time.perf_counter()
    games = read_games(folder)
    turns = games.turns()
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    yield f"{len(games):,} games, {len(turns):,} positions", f"{seconds:.1f} s, {peak:.2f} GB"

    predictor, boards = load_predictor(), turns.boards[-20_000:]
    log_chances(predictor, boards[:1])
    started = time.perf_counter()
    log_chances(predictor, boards)
    yield "the chances of all moves", f"{len(boards) / (time.perf_counter() - started):,.0f}/s"

    latest = games[games.years >= 2019]
    solved = latest.theoretical_turns()
    values = [
        predictor.reader.lookahead.value.advantage(*board) for board in solved.boards.tolist()
    ]
    error = np.abs(values - solved.for_mover(latest.theoretical_scores)).mean()
    yield f"eval=imitation at 24 empties, {len(solved):,} positions", f"{error:.1f} discs off"


def match_rows(games):
    for ours, theirs in MATCHES:
        result = plyground.match("othello", ours, theirs, games=games, seed=1225, workers=1)
        low, high = result.interval
        yield ours, theirs, f"{result.score:.1%} ({low:.1%} to {high:.1%})"


def main():
    options = parse_options(Options, None, "python -m benchmarks.imitation")
    print_table(("work", "measured"), speed_rows(options.games))
    if options.match_games:
        print_table(("agent", "against", "score"), match_rows(options.match_games))


if __name__ == "__main__":
    with friendly_exits():
        main()
