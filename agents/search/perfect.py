"""`perfect`: a game's exact solver as an agent."""

from plyground.agents.search.budget import Budget
from plyground.agents.search.searcher import Search, Searcher, search_fields
from plyground.agents.search.solver import ALL_SQUARES
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel


class SolverOnly(Search):
    @kernel
    def search(self, position: Position, allowed: int) -> None:
        """Never needed: the solver always applies, and has no limit."""


def make_perfect(game: BoardGame) -> Searcher:
    """Solves every position exactly, however long that takes. Ctrl-C stops it."""
    return Searcher(game, SolverOnly(**search_fields(game, Budget(), ALL_SQUARES)))
