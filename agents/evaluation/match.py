"""Two agents head to head."""

from plyground.agents.agent import Agent
from plyground.agents.evaluation.contest import Contest
from plyground.agents.evaluation.entrants import name_of
from plyground.agents.evaluation.results import MatchResult
from plyground.agents.evaluation.schedule import Schedule
from plyground.envs.game import Game
from plyground.envs.registry import make_game


def match(
    game: str | Game,
    a: str | Agent,
    b: str | Agent,
    *,
    games: int = 200,
    seed: int = 0,
    opening_plies: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> MatchResult:
    """Play `a` against `b`, each opening from both seats, and report from the side of `a`."""
    game = make_game(game)
    plies = game.opening_plies if opening_plies is None else opening_plies
    contest = Contest(Schedule(game, (name_of(a), name_of(b)), ((0, 1),), games, seed, plies))
    contest.run([a, b], workers=workers, progress=progress)
    return contest.tallies[0].result()
