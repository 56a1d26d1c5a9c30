"""Matches of the network against fixed opponents."""

from typing import NamedTuple

from plyground.agents.evaluation.match import match
from plyground.agents.othello.nn.network import PatternNetwork
from plyground.agents.search.alphabeta import make_search
from plyground.agents.search.budget import make_budget
from plyground.agents.search.searcher import Searcher
from plyground.envs.othello.game import Othello
from plyground.train.measures import Measure, of_match


class Baseline(NamedTuple):
    """The network searching `depth` plies against `opponent`."""

    tag: str
    depth: int
    opponent: str


BASELINES = (
    Baseline("depth1_vs_random", 1, "random"),
    Baseline("depth2_vs_classic_depth4", 2, "alphabeta:depth=4,eval=classic"),
    Baseline("depth4_vs_classic_depth4", 4, "alphabeta:depth=4,eval=classic"),
)


def play_baseline(network: PatternNetwork, baseline: Baseline, games: int, seed: int) -> Measure:
    game = Othello()
    search = make_search(game, make_budget(baseline.depth, None, None), network)
    agent = Searcher(game, search).clone()
    return of_match(match(game, agent, baseline.opponent, games=games, seed=seed, workers=1))
