"""The contract for a game's exact solver, which serves `perfect` and `exact=N`."""

import math
from typing import cast

from plyground.agents.profile import profile_of
from plyground.agents.search.budget import MAX_DEPTH, Budget
from plyground.agents.search.result import SearchResult
from plyground.agents.spaces.space import Space
from plyground.agents.spaces.traits import NO_CHANCE, ZERO_SUM, check_searchable
from plyground.envs.board_game import BoardGame, GridGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.game import Game
from plyground.support.errors import check_integer
from plyground.support.spec import load_object

ALL_SQUARES = 64
MOST_PLIES = 1000


class Solver(Compiled):
    """This base class never applies, so a search without `exact=` compiles no solver."""

    @kernel(inline=True)
    def applies(self, position: Position) -> bool:
        """Whether few enough squares are empty."""
        return False

    @kernel(inline=True)
    def solve(self, position: Position, allowed: int, result: SearchResult) -> None:
        """Write the best of the `allowed` moves (none: a pass), unless the budget runs out.

        A `depth` above 0 in the result says that it did.
        """


def most_exact(game: Game) -> int:
    """The `exact=` that solves every position."""
    if isinstance(game, GridGame):
        return max(math.prod(game.observation_shape[:2]), ALL_SQUARES)
    return MOST_PLIES


def plies_to_solve(game: Game, exact: int) -> int:
    """How far the solver of `exact=` follows a game. Off a grid, that is what the option means."""
    if check_integer("exact", exact, 0, most_exact(game)) and isinstance(game, GridGame):
        return MAX_DEPTH if isinstance(game, BoardGame) else MOST_PLIES
    return exact


def make_solver(game: Game, space: Space, budget: Budget, exact: int) -> Solver:
    if not plies_to_solve(game, exact):
        return Solver()
    check_searchable(game, "exact=", NO_CHANCE, ZERO_SUM)
    if own := profile_of(game).solver:
        return cast(Solver, load_object(own)(game, budget, exact))
    general = load_object("plyground.agents.search.exact:make_general_solver")
    return cast(Solver, general(game, space, budget, exact))
