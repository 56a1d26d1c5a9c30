"""How often the intervals hold the truth, and how often the SPRT errs, in simulation."""

import numpy as np

from plyground.agents.evaluation.stats.intervals import Sprt
from plyground.support.console import print_table
from tests.simulation import pair_distribution, rating_coverage, score_coverage, sprt_outcomes

# Share of draws, an opening's bias towards a seat, and its bias towards an agent.
MODELS = {
    "independent games": (0.1, 0, 0),
    "openings favour a seat": (0.1, 2, 0),
    "openings favour an agent": (0.1, 0, 2),
    "drawish, both": (0.5, 1, 1),
}
SCORES = (0.5, 0.65, 0.8, 0.95)
POOLS = {
    "round robin, 0 to 400 Elo": {"elos": [0, 100, 150, 300, 400]},
    "round robin, 0 to 1200 Elo": {"elos": [0, 300, 600, 900, 1200]},
    "gauntlet": {"elos": [0, -100, 50, 200], "pairings": [(0, 1), (0, 2), (0, 3)]},
    "every game played 5 times": {"elos": [0, 100, 150, 300, 400], "repeats": 5},
}


def main():
    rng = np.random.default_rng(0)
    rows = []
    for name, model in MODELS.items():
        for games in (40, 200, 1000):
            shares = [pair_distribution(score, *model) for score in SCORES]
            held = [score_coverage(each, games // 2, 4000, rng) for each in shares]
            rows.append([name, games, *(f"{each:.1%}" for each in held)])
    print_table(["match", "games", *(f"true score {score:.0%}" for score in SCORES)], rows)

    rows = []
    for name, pool in POOLS.items():
        for games in (40, 200):
            held = rating_coverage(**pool, rounds=games // 2, trials=2000, rng=rng)
            rows.append([name, games, *(f"{each:.1%}" for each in held)])
    print_table(["tournament", "games a pairing", "rating", "score"], rows)

    rows, sprt = [], Sprt(0, 40)
    for name, model in MODELS.items():
        false_alarms, games = sprt_outcomes(sprt, sprt.elo0, model, 4000, rng)
        detections, _ = sprt_outcomes(sprt, sprt.elo1, model, 4000, rng)
        rows.append([name, f"{false_alarms:.1%}", f"{1 - detections:.1%}", f"{games:.0f}"])
    print_table(["SPRT 0 40", "false H1", "false H0", "mean games under H0"], rows)


if __name__ == "__main__":
    main()
