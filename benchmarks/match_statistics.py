"""How often the intervals hold the truth, and how often the SPRT errs."""

import itertools
from typing import Literal

import numpy as np
import tyro

from plyground.agents.evaluation.stats.intervals import Sprt
from plyground.support.console import print_table
from tests.simulation import (
    EVEN_SCORES,
    MODELS,
    exact_coverage,
    model_distributions,
    rating_coverage,
    return_coverage,
    sprt_outcomes,
)

POOLS = {
    "round robin, 0 to 400 Elo": {"elos": [0, 100, 150, 300, 400]},
    "round robin, 0 to 1200 Elo": {"elos": [0, 300, 600, 900, 1200]},
    "gauntlet": {"elos": [0, -100, 50, 200], "pairings": [(0, 1), (0, 2), (0, 3)]},
    "every game played 5 times": {"elos": [0, 100, 150, 300, 400], "repeats": 5},
}
STAKES = {
    "small stakes": {-2: 0.2, -1: 0.3, 1: 0.3, 2: 0.2},
    "-20 in 5% of games": {-20: 0.05, -1: 0.35, 2: 0.6},
    "-100 in 1% of games": {-100: 0.01, -1: 0.39, 2: 0.6},
    "-50 and 50, each in 2% of games": {-50: 0.02, -1: 0.48, 1: 0.48, 50: 0.02},
}
_SOME_PAIRS = (*range(1, 26), 50)


def main(
    part: Literal["matches", "returns", "tournaments", "sprt", "all"] = "all",
    every_length: bool = False,
):
    """
    Args:
        every_length: Matches of every length up to 200 games, which takes about 25 minutes.
            Without it, models with draws get those up to 50 games, and 100.
    """
    if part in ("matches", "all"):
        print_match_coverage(every_length)
    if part in ("returns", "all"):
        print_return_coverage(np.random.default_rng(0))
    if part in ("tournaments", "all"):
        print_tournament_coverage(np.random.default_rng(0))
    if part in ("sprt", "all"):
        print_sprt_errors(np.random.default_rng(0))


def print_match_coverage(every_length):
    with_draws = [name for name, model in MODELS.items() if model and model[0]]
    without = [name for name in MODELS if name not in with_draws]
    rows, every = [], range(1, 101)
    for names, lengths in (without, every), (with_draws, every if every_length else _SOME_PAIRS):
        distributions = np.concatenate([model_distributions(MODELS[name]) for name in names])
        held = np.array([exact_coverage(distributions, pairs) for pairs in lengths])
        for name, own in zip(names, np.split(held, len(names), axis=1), strict=True):
            means = own[np.array(lengths) >= 20, : len(EVEN_SCORES)].mean(axis=1)
            rows.append([name, f"{own.min():.2%}", f"{means.min():.2%} to {means.max():.2%}"])
    print_table(["match", "lowest coverage", "average, from 40 games"], rows)


def print_return_coverage(rng):
    rows = []
    bounds = "return_range", "max_return", "nothing"
    for (name, stakes), declared in itertools.product(STAKES.items(), bounds):
        if declared == "return_range" and min(stakes) == -max(stakes):
            continue
        rows.append([name, declared])
        for games in (240, 1200):
            held = [
                return_coverage(stakes, players, games // players, is_shared, 4000, rng, declared)
                for players, is_shared in itertools.product((2, 3, 4), (False, True))
            ]
            rows[-1].append(f"{min(held):.1%} to {max(held):.1%}")
    print_table(["returns", "declared", "240 games", "1,200 games"], rows)


def print_tournament_coverage(rng):
    rows = []
    for name, pool in POOLS.items():
        for games in (4, 40, 200):
            held = rating_coverage(**pool, rounds=games // 2, trials=1000, rng=rng)
            rows.append([name, games, *(f"{each:.1%}" for each in held)])
    print_table(["tournament", "games a pairing", "rating", "score"], rows)


def print_sprt_errors(rng):
    rows, sprt = [], Sprt(0, 40)
    for name, model in list(MODELS.items())[-4:]:
        false_alarms, games = sprt_outcomes(sprt, sprt.elo0, model, 4000, rng)
        detections, _ = sprt_outcomes(sprt, sprt.elo1, model, 4000, rng)
        rows.append([name, f"{false_alarms:.1%}", f"{1 - detections:.1%}", f"{games:.0f}"])
    print_table(["SPRT 0 40", "false H1", "false H0", "mean games under H0"], rows)


if __name__ == "__main__":
    tyro.cli(main)
