"""The Othello engine on one core: `python -m benchmarks.othello --weights RUN`."""

import random
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import plyground
from plyground.agents.othello.network import make_network
from plyground.agents.othello.self_play import SelfPlaySettings, play_games
from plyground.agents.terminal import friendly_exits, parse_options, print_table
from plyground.envs.spec import format_spec
from plyground.train.othello.options import Options as TrainerOptions

GAME = plyground.make_game("othello")


@dataclass(frozen=True)
class Options:
    """Measure move generation, search, the solver, self-play and start-up."""

    weights: str
    """A run of othello_nn, or its model.safetensors."""
    ffo: Path | None = None
    """fforum-40-59.obf, to time the solver on its first five positions."""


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
    nodes, seconds = timed(lambda: sum(agent.analyse(*view).nodes for view in views))
    return label, f"{nodes / seconds / 1e6:.1f} M nodes/s ({nodes / 1e6:.0f} M in {seconds:.1f} s)"


def self_play_row(weights):
    default, network = TrainerOptions(), make_network(GAME, weights=weights)
    settings = SelfPlaySettings(default.depth, default.exact, default.exploration, default.blend)
    play_games(network, settings, 0, range(1))
    played, seconds = timed(lambda: play_games(network, settings, 0, range(1000)))
    return "self-play, as in the default run", f"{len(played) / seconds:,.0f} positions/s"


def start_up_row(label, code):
    command = [sys.executable, "-c", code]
    seconds = [timed(lambda: subprocess.run(command, check=True))[1] for _ in range(3)]
    return label, f"{statistics.median(seconds):.2f} s"


def main():
    options = parse_options(Options, None, "python -m benchmarks.othello")
    shallow, deep = (
        format_spec("alphabeta", {"depth": depth, "eval": "nn", "weights": options.weights})
        for depth in (2, 8)
    )
    states = list(game_positions(shallow, 60))
    first_move = (
        "import plyground; state = plyground.make_game('othello').initial_state(); "
        f"plyground.make_agent({deep!r}, 'othello').act(state.observation(), state.action_mask())"
    )
    rows = [
        perft_row(),
        search_row("depth 8 with nn", states, deep),
        search_row("depth 8 with classic", states, "alphabeta:depth=8,eval=classic"),
        self_play_row(options.weights),
        start_up_row("import plyground", "import plyground"),
        start_up_row("first move with nn, from starting Python", first_move),
    ]
    if options.ffo:
        lines = options.ffo.read_text().splitlines()[:5]
        endgames = [GAME.parse_position(line.split(";")[0]) for line in lines]
        rows.append(search_row("FFO 40-44", endgames, "perfect"))
    print_table(("work", "measured"), rows)


if __name__ == "__main__":
    with friendly_exits():
        main()
