"""What a league does to exact exploitability, beside plain self-play for as much CPU time."""

import argparse
import statistics
from pathlib import Path

from benchmarks.baselines import EXPLOITABILITY, MeasuredPpo, train

# Random openings would show self-play the positions that a league is meant to find.
TRIALS = {
    "tic_tac_toe": ("--opening-plies 0 --minutes 0.06", range(8)),
    "openspiel:name=leduc_poker": ("--minutes 0.3", range(3)),
}


class MeasuredOnce(MeasuredPpo):
    def measure(self, closing):
        return super().measure(closing) if closing else {}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/league"))
    parser.add_argument("--only", nargs="+", choices=TRIALS, default=TRIALS)
    options = parser.parse_args()
    lines = ["| Game | `--league` | Mean | By seed |", "|---|---|---|---|"]
    for game in options.only:
        flags, seeds = TRIALS[game]
        for league in (0, 8):
            found = []
            for seed in seeds:
                folder = options.runs / game.rpartition("=")[2] / f"league-{league}-seed-{seed}"
                words = f"--game {game} {flags} --league {league} --seed {seed}"
                measures = train(MeasuredOnce, folder, words).result["measures"]
                found.append(measures[EXPLOITABILITY.name]["value"])
            by_seed = ", ".join(f"{each:z.2f}" for each in found)
            lines.append(f"| {game} | {league} | {statistics.fmean(found):z.2f} | {by_seed} |")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
