"""The contract for a game's exact solver, which serves `perfect` and `exact=N`."""

from plyground.agents.search.budget import Budget
from plyground.agents.search.result import SearchResult
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.spec import load_object

ALL_SQUARES = 64

# game -> "module:factory", called as `factory(game, budget, empties)`
SOLVERS = {
    "othello": "plyground.agents.othello.endgame.solver:make_endgame",
    "connect_four": "plyground.agents.connect_four.solver:make_solver",
    "tic_tac_toe": "plyground.agents.tic_tac_toe.solver:make_solver",
}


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
    if game.name not in SOLVERS:
        raise PlygroundError(f"exact= needs a solver, which only these have: {', '.join(SOLVERS)}")
    solver: Solver = load_object(SOLVERS[game.name])(game, budget, empties)
    return solver
