"""How a game is judged: by the score of wins and draws, or by the mean return."""

import numpy as np
from numpy.typing import ArrayLike

from plyground.agents.evaluation.stats.counters import Moments, Reach
from plyground.agents.evaluation.stats.intervals import Interval
from plyground.envs.game import Game

SCORE, RETURN = "score", "return"


def judged_by(game: Game) -> str:
    """The return is right for every game. The score says the same where a game pays 1, 0 or -1.

    A game declares that by its bound. A match checks it on every game that it counts, and goes by
    return after any other result; so where there is a result, ask that for its `judged_by`.
    """
    return SCORE if is_duel(game) and game.max_return == 1 else RETURN


def is_duel(game: Game) -> bool:
    """Whether one player wins what the other loses."""
    return game.players == 2 and game.zero_sum


def return_range(game: Game) -> Interval:
    """What a player can be paid. A game may declare more of that than its `max_return` says."""
    low, high = game.return_range
    return float(max(low, -game.max_return)), float(min(high, game.max_return))


def estimate_return(game: Game, returns: ArrayLike) -> tuple[float, Interval]:
    """One agent's mean return, and a 95% interval within what the game can pay.

    Args:
        returns: A row for each independent sample, such as a rotation of seats, of its games.
    """
    games = np.asarray(returns, float)
    moments = Moments(1)
    moments.add(games.reshape(len(games), 1, -1).mean(axis=2))
    reach = Reach(games.min(), games.max(), *return_range(game))
    return float(moments.means[0]), moments.interval(0, len(games), reach)
