"""Measure the ladders' ratings: `python -m benchmarks.ladders [GAME ...]`.

No clock is involved, so every machine gets the stored figures, and this fails if it does not.
"""

import argparse
import dataclasses
import json
import math
from pathlib import Path

from plyground import make_game, match
from plyground.agents.ladder.ladders import FORMAT, Rung, load_ladder, stored_ladders
from plyground.support.files import write_atomically

# Rungs are chosen on smaller seeds.
FIRST_SEED = 1000
# Cheap rungs play more games, since their errors carry into every rating above them.
NODES_TIMES_GAMES = 5_000_000
FEWEST_GAMES, MOST_GAMES = 200, 10_000


def measure_step(ladder, n, records):
    """Rung `n` against the one below, on a seed of its own, so that steps are independent."""
    wanted = NODES_TIMES_GAMES // ladder.rungs[n].nodes // 100 * 100
    return match(
        ladder.game,
        ladder.spec(n),
        ladder.spec(n - 1),
        games=min(max(wanted, FEWEST_GAMES), MOST_GAMES),
        seed=FIRST_SEED + n,
        opening_plies=ladder.opening_plies,
        record=records and records / f"{ladder.game}-v{ladder.version}-{n}.jsonl",
        resume=records is not None,
        progress=True,
    )


def measure(ladder, records=None):
    """A rating is the sum of the steps up to it, and their margins add in squares."""
    rungs = [Rung(ladder.rungs[0].nodes, ladder.rungs[0].random_percent)]
    elo = below = above = 0
    for n in range(1, len(ladder.rungs)):
        step = measure_step(ladder, n, records)
        elo += step.elo
        below = math.hypot(below, step.elo - step.elo_interval[0])
        above = math.hypot(above, step.elo_interval[1] - step.elo)
        rung = dataclasses.replace(
            ladder.rungs[n],
            elo=round(elo),
            elo_interval=(round(elo - below), round(elo + above)),
            games=step.games,
            score=round(step.score, 3),
            interval=tuple(round(each, 3) for each in step.interval),
        )
        rungs.append(rung)
    return dataclasses.replace(ladder, rungs=tuple(rungs))


def format_markdown(ladder):
    lines = [
        "| `n` | Nodes | Random moves | Rating | Score against the rung below | Games |",
        "|---|---|---|---|---|---|",
        "| 0 | | 100% | 0 | | |",
    ]
    for n, rung in enumerate(ladder.rungs[1:], start=1):
        rating = "{} ({} to {})".format(rung.elo, *rung.elo_interval)
        score = "{:.1%} ({:.1%} to {:.1%})".format(rung.score, *rung.interval)
        cells = n, f"{rung.nodes:,}", f"{rung.random_percent}%", rating, score, f"{rung.games:,}"
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines)


def format_json(ladder):
    """One line a rung."""
    fields = FORMAT | {k: v for k, v in dataclasses.asdict(ladder).items() if v is not None}
    rungs = ",\n".join(f"  {json.dumps(rung)}" for rung in fields.pop("rungs"))
    return f'{json.dumps(fields)[:-1]}, "rungs": [\n{rungs}\n]}}\n'


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", metavar="GAME", help="by default, all")
    parser.add_argument("--write", action="store_true", help="store the figures of a new ladder")
    parser.add_argument(
        "--records", type=Path, help="a folder to keep the games in and resume from"
    )
    options = parser.parse_args()
    paths = stored_ladders()
    if unknown := set(options.games) - {game for game, _ in paths}:
        parser.error(f"no ladder for {', '.join(sorted(unknown))}")
    changed = []
    for (game, version), path in paths.items():
        if options.games and game not in options.games:
            continue
        stored = load_ladder(make_game(game), version)
        measured = measure(stored, options.records)
        print(f"{game}, version {version}\n\n{format_markdown(measured)}\n", flush=True)
        if options.write:
            write_atomically(path, format_json(measured).encode())
        elif measured != stored:
            changed.append(path.name)
    if changed:
        raise SystemExit(f"these differ from the stored figures: {', '.join(changed)}")


if __name__ == "__main__":
    main()
