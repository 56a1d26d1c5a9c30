"""The Othello engine and its trainer: `python -m benchmarks.othello`."""

import random
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial

import numpy as np

import plyground
from plyground.agents.othello.nn.evaluator import make_network
from plyground.agents.othello.training.learner import Learner
from plyground.agents.othello.training.model import make_model
from plyground.agents.othello.training.self_play import NO_STARTS, SelfPlaySettings, play_games
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table
from plyground.train.othello_nn_parts.options import OthelloOptions

GAME = plyground.make_game("othello")


@dataclass(frozen=True)
class Options:
    """Measure move generation, search, self-play, fitting and start-up."""


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def perft_row():
    GAME.perft(1)
    runs = [timed(lambda: GAME.perft(11)) for _ in range(3)]
    return f"perft 11 ({runs[0][0]:,} leaves)", f"{statistics.median(run[1] for run in runs):.2f} s"


def game_positions(spec, games):
    """Every sixth position of games that the engine plays from random openings."""
    rng, agent = random.Random(0), plyground.make_agent(spec, GAME, seed=0)
    for _ in range(games):
        state = GAME.initial_state()
        for ply in range(46):
            if state.is_over:
                break
            if ply % 6 == 3 and ply > 8:
                yield state
            best = agent.act(state.observation(), state.action_mask())
            state = state.play(rng.choice(state.legal_actions()) if ply < 8 else best)


def search_row(label, states, spec):
    agent = plyground.make_agent(spec, GAME, seed=0)
    agent.prepare()
    views = [(state.observation(), state.action_mask()) for state in states]
    found, seconds = timed(lambda: [agent.analyse(*view) for view in views])
    millions = sum(each.nodes for each in found) / 1e6
    depth = statistics.median(each.depth for each in found)
    speed = f"{millions / seconds:.1f} M nodes/s ({millions:.0f} M in {seconds:.1f} s)"
    return label, f"{speed}, median depth {depth:g}"


def self_play_row():
    settings, network = OthelloOptions().tuned().self_play_settings(1), make_network(GAME)
    play_games(network, settings, 0, NO_STARTS, range(1))
    played, seconds = timed(lambda: play_games(network, settings, 0, NO_STARTS, range(1000)))
    return "self-play, as in the default run", f"{len(played) / seconds:,.0f} positions/s"


def fitting_rows():
    """One thread and two take turns, on a million positions."""
    options, network = OthelloOptions().tuned(), make_network(GAME)
    played = play_games(
        network, SelfPlaySettings(1, 1.0, 4, 0.05, 0.6), 0, NO_STARTS, range(20_000)
    )
    size, rates = options.batch_size, [options.learning_rate / 10] * options.steps

    def draw(step):
        return played.take(np.random.default_rng(step).integers(len(played), size=size))

    learners = [Learner(make_model(options.width, 0), size, 0.0, threads) for threads in (1, 2)]
    rounds = [[timed(partial(each.fit, draw, rates))[1] for each in learners] for _ in range(10)]
    for learner, seconds in zip(learners, np.median(rounds[1:], axis=0), strict=True):
        speed = f"{size * len(rates) / seconds:,.0f} positions/s"
        yield f"fitting, as in the default run, threads={learner.threads}", speed


def start_up_row(label, code):
    command = [sys.executable, "-c", code]
    seconds = [timed(lambda: subprocess.run(command, check=True))[1] for _ in range(3)]
    return label, f"{statistics.median(seconds):.2f} s"


def main():
    parse_options(Options, None, "python -m benchmarks.othello")
    deep = "alphabeta:depth=8,eval=nn"
    states = list(game_positions("alphabeta:depth=2,eval=nn", 60))
    first_move = (
        "import plyground; state = plyground.make_game('othello').initial_state(); "
        f"plyground.make_agent({deep!r}, 'othello').act(state.observation(), state.action_mask())"
    )
    rows = [
        perft_row(),
        search_row("depth 8 with nn", states, deep),
        search_row("best, 10 ms a move", states, "best:time=0.01"),
        search_row("depth 8 with classic", states, "alphabeta:depth=8,eval=classic"),
        self_play_row(),
        *fitting_rows(),
        start_up_row("import plyground", "import plyground"),
        start_up_row("first move with nn, from starting Python", first_move),
    ]
    print_table(("work", "measured"), rows)


if __name__ == "__main__":
    with friendly_exits():
        main()
