"""`best`: the strongest shipped agent of each board game, given seconds a move."""

import math

from plyground.agents.search.alphabeta import make_alphabeta
from plyground.agents.search.searcher import Searcher
from plyground.envs.board_game import BoardGame
from plyground.support.errors import check_number

DEFAULT_SECONDS = 0.1

# game -> the empty squares that its solver usually manages in a second, and the cost of one more
_SOLVER_REACH = {"connect_four": (33, 1.6), "tic_tac_toe": (60, 2.0)}


def make_best(game: BoardGame, *, time: float = DEFAULT_SECONDS) -> Searcher:
    """Alpha-beta with the best evaluator, which plays exactly as soon as it has time to."""
    if game.name == "othello":
        # Its selective search turns exact by itself.
        return make_alphabeta(game, time=time, eval="nn")
    in_a_second, growth = _SOLVER_REACH[game.name]
    empties = in_a_second + math.log(check_number("time", time, 0, above=True), growth)
    squares = math.prod(game.observation_shape[:2])
    return make_alphabeta(game, time=time, exact=min(max(round(empties), 1), squares))
