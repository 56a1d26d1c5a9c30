"""The contract for a game's exact solver, which serves `perfect` and `exact=N`."""

from plyground.agents.profile import profile_of
from plyground.agents.search.budget import Budget
from plyground.agents.search.result import SearchResult
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.support.errors import check_integer
from plyground.support.spec import load_object

ALL_SQUARES = 64


class Solver(Compiled):
    """This base class never applies, so a search without `exact=` compiles no solver."""

    @kernel(inline=True)
    def applies(self, position: Position) -> bool:
        """Whether few enough squares are empty."""
        return False

    @kernel(inline=True)
    def solve(self, position: Position, allowed: int, result: SearchResult) -> None:
        """Write the best of the `allowed` moves (none: a pass), unless the budget runs out."""


def make_solver(game: BoardGame, budget: Budget, empties: int) -> Solver:
    """The game's solver for positions with at most this many empty squares."""
    if check_integer("exact", empties, 0, ALL_SQUARES) == 0:
        return Solver()
    solver: Solver = load_object(profile_of(game).solver)(game, budget, empties)
    return solver
