"""`best` against the other searches at equal time: `python -m benchmarks.best`."""

import json
import re
from dataclasses import dataclass

import plyground
from benchmarks.checkouts import checked_out, start_python
from plyground.support.command import friendly_exits, parse_options

# With each game, its best evaluator.
GAMES = {
    "tic_tac_toe:rows=15,columns=15,connect=5": "threats",
    "tic_tac_toe:rows=9,columns=9,connect=5": "threats",
    "tic_tac_toe:rows=5,columns=5,connect=4": "threats",
    "tic_tac_toe": "threats",
    "connect_four": "threats",
    "connect_four:rows=5,columns=9,connect=5": "threats",
    "connect_four:rows=5,columns=5": "threats",
    "othello": "nn",
    "othello:size=6": "classic",
    "isolation": "reach",
    "isolation:width=5,height=6": "reach",
    "python:class=examples.hex.Hex,size=7": "none",
}
SERVER = """
import json, sys, numpy, plyground
agent = plyground.make_agent(*sys.argv[1:])
agent.prepare()
for line in sys.stdin:
    observation, mask, agent.seed = json.loads(line)
    print(agent.act(numpy.array(observation), numpy.array(mask)), flush=True)
"""


@dataclass(frozen=True)
class Options:
    """Play matches on one core, from two random plies or the game's own openings."""

    only: str = ""
    """A regular expression that picks games."""
    time: float = 0.005
    """Seconds for a move."""
    games: int = 100
    """For each opponent."""
    checkout: str = ""
    """A commit or a folder, whose `best` is then the only opponent."""
    seed: int = 2027
    """For openings and agents."""


class Served(plyground.Agent):
    def __init__(self, process):
        self.process = process

    def act(self, observation, action_mask):
        question = [observation.tolist(), action_mask.tolist(), int(self.rng.integers(2**62))]
        print(json.dumps(question), file=self.process.stdin)
        return int(self.process.stdout.readline())

    def clone(self):
        return self


def play(spec, name, opponent, options):
    game, ours = plyground.make_game(spec), f"best:time={options.time}"
    plies = max(game.opening_plies, 2)
    played = plyground.match(
        game, ours, opponent, games=options.games, seed=options.seed, opening_plies=plies, workers=1
    )
    low, high = played.interval
    print(f"{spec:42} {name:34} {played.score:6.1%} ({low:.1%} to {high:.1%})", flush=True)


def main():
    options = parse_options(Options, None, "python -m benchmarks.best")
    for spec in filter(re.compile(options.only).search, GAMES):
        time = f"time={options.time}"
        if options.checkout:
            with (
                checked_out(options.checkout) as folder,
                start_python(folder, "-c", SERVER, f"best:{time}", spec) as process,
            ):
                play(spec, options.checkout, Served(process), options)
            continue
        judged = [f"{name}:{time},eval={GAMES[spec]}" for name in ("alphabeta", "mtdf", "prefer")]
        for opponent in (*judged, f"mcts:{time}"):
            play(spec, opponent, opponent, options)


if __name__ == "__main__":
    with friendly_exits():
        main()
