"""`best`: the strongest shipped agent of each board game, given seconds a move."""

import math

from plyground.agents.profile import profile_of
from plyground.agents.search.alphabeta import make_alphabeta
from plyground.agents.search.mcts import make_mcts
from plyground.agents.search.searcher import Searcher
from plyground.envs.board_game import BoardGame
from plyground.support.errors import PlygroundError, check_number

DEFAULT_SECONDS = 0.1


def make_best(game: BoardGame, *, time: float = DEFAULT_SECONDS, threads: int = 1) -> Searcher:
    """Alpha-beta with the best evaluator, which plays exactly as soon as it has time to."""
    profile, exact = profile_of(game), 0
    evaluator = profile.learned_evaluator or profile.default_evaluator
    if profile.solver_reach is not None:
        in_a_second, growth = profile.solver_reach
        empties = in_a_second + math.log(check_number("time", time, 0, above=True), growth)
        exact = min(max(round(empties), 1), math.prod(game.observation_shape[:2]))
    elif evaluator == "none":
        if threads != 1:
            raise PlygroundError(f"best plays {game.spec} by mcts, which has no threads=")
        # Random playouts say more about a position than no evaluator at all.
        return make_mcts(game, time=time)
    return make_alphabeta(game, time=time, eval=evaluator, exact=exact, threads=threads)
