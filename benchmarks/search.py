"""The searches on one core, beside OpenSpiel's MCTS: `python -m benchmarks.search`."""

import random
import statistics
import time
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyspiel

import plyground
from examples.hex import Hex
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table

SEARCHES = ["minimax", "alphabeta", "mtdf", "prefer", "mcts"]
PLAIN_ALPHABETA = "alphabeta:table=false,ordering=false,eval=improved"
Part = Literal["speed", "mcts_speed", "mcts_strength", "isolation", "overrun"]


@dataclass(frozen=True)
class Options:
    """Measure speed, strength and punctuality."""

    parts: tuple[Part, ...] = ("speed", "mcts_speed", "mcts_strength", "isolation", "overrun")
    """What to measure."""
    seed: int = 2025
    """For positions, openings and agents."""


def spiel_bot(game, simulations, seed):
    """With the settings of OpenSpiel's own example: one playout, a solver, and a constant of 2."""
    evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
    return pyspiel.MCTSBot(game, evaluator, 2.0, simulations, 1000, True, seed, False)


class SpielMcts(plyground.Agent):
    """OpenSpiel numbers the moves of these two games as we do."""

    def __init__(self, simulations):
        self.simulations = simulations
        self.history = []

    def reset(self, seed=None):
        super().reset(seed)
        self.history = []

    def observe(self, player, action):
        self.history.append(action)

    def act(self, observation, action_mask):
        game = pyspiel.load_game(self.game.name)
        state = game.new_initial_state()
        for action in self.history:
            state.apply_action(action)
        return spiel_bot(game, self.simulations, int(self.rng.integers(2**31))).step(state)


def cpu_seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def timed(work, *arguments):
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def positions(game, count, most_plies, seed):
    rng, found = random.Random(seed), []
    while len(found) < count:
        state = game.initial_state()
        for _ in range(rng.randrange(most_plies)):
            state = state if state.is_over else state.play(rng.choice(state.legal_actions()))
        if not state.is_over:
            found.append((state.observation(), state.action_mask()))
    return found


def analyses(spec, name, count, most_plies, seed):
    """Each position's analysis and seconds."""
    agent = plyground.make_agent(spec, name, seed)
    agent.prepare()
    return [timed(agent.analyse, *view) for view in positions(agent.game, count, most_plies, seed)]


def score(name, ours, theirs, games, seed, **options):
    result = plyground.match(name, ours, theirs, games=games, seed=seed, workers=1, **options)
    (low, high), distinct = result.interval, result.distinct_games
    return f"{result.score:.1%} ({low:.1%} to {high:.1%}) of {games:,} games, {distinct:,} distinct"


def speed(seed):
    for name in ("connect_four", "isolation", "othello"):
        for search in SEARCHES:
            runs = analyses(f"{search}:nodes=100000", name, 10, 10, seed)
            rate = sum(found.nodes for found, _ in runs) / sum(seconds for _, seconds in runs)
            yield f"{search} at {name}", f"{rate / 1e6:.2f} M nodes/s"
    runs = analyses("alphabeta:depth=4,eval=rollout,samples=100", "connect_four", 50, 12, seed)
    spent = [1000 * seconds for _, seconds in runs]
    label = "Monte Carlo alpha-beta, depth 4, 100 samples"
    yield label, f"median {statistics.median(spent):.1f} ms, longest {max(spent):.1f} ms"


def mcts_speed(seed):
    gomoku = "tic_tac_toe:rows={0},columns={0},connect=5", "mnk(m={0},n={0},k=5)"
    for game, name, simulations in [
        ("connect_four", "connect_four", 1000),
        ("connect_four", "connect_four", 20_000),
        ("othello", "othello", 1000),
        *((Hex(size=size), f"hex(board_size={size})", 2000) for size in (7, 11)),
        *((*(each.format(size) for each in gomoku), 1000) for size in (9, 15)),
    ]:
        agent = plyground.make_agent(f"mcts:simulations={simulations}", game, seed)
        agent.prepare()
        start, peer = agent.game.initial_state(), pyspiel.load_game(name)
        view, bot = (start.observation(), start.action_mask()), spiel_bot(peer, simulations, seed)
        runs = [
            (cpu_seconds(agent.act, *view), cpu_seconds(bot.step, peer.new_initial_state()))
            for _ in range(7)
        ]
        ours, theirs = simulations / np.median(runs, axis=0)
        label = f"mcts at {name}, {simulations:,} simulations"
        yield label, f"{ours:,.0f}/s against OpenSpiel's {theirs:,.0f}/s: {ours / theirs:.1f} times"


def mcts_strength(seed):
    for name, simulations, games in [("connect_four", 500, 400), ("othello", 50, 100)]:
        found = score(name, f"mcts:simulations={simulations}", SpielMcts(simulations), games, seed)
        yield f"mcts against OpenSpiel's at {name}, {simulations} simulations", found


def isolation(seed):
    agents = "best:time=0.002", f"{PLAIN_ALPHABETA},time=0.002"
    for plies, games in [(2, 1000), (1, 490), (0, 200)]:
        found = score("isolation", *agents, games, seed, opening_plies=plies)
        yield f"best against plain alpha-beta at isolation, 2 ms, {plies} random placements", found


def overrun(seed):
    late = [
        1000 * seconds - 50
        for name in ("connect_four", "isolation", "othello")
        for search in [*SEARCHES, "best"]
        for _, seconds in analyses(f"{search}:time=0.05", name, 25, 20, seed)
    ]
    count = sum(each > 10 for each in late)
    yield "time=0.05: over by 10 ms", f"{count} of {len(late)} moves; at most {max(late):.1f} ms"


def main():
    options = parse_options(Options, None, "python -m benchmarks.search")
    parts = {part.__name__: part for part in (speed, mcts_speed, mcts_strength, isolation, overrun)}
    rows = [row for name in options.parts for row in parts[name](options.seed)]
    print_table(["Measure", "Result"], rows)


if __name__ == "__main__":
    with friendly_exits():
        main()
