"""`level`: one rung of a game's ladder."""

from plyground.agents.compiled_agent import CompiledAgent, PositionPolicy
from plyground.agents.evaluators.registry import make_evaluator
from plyground.agents.ladder.ladders import Ladder, Rung, load_ladder
from plyground.agents.search.alphabeta import AlphaBeta, make_search
from plyground.agents.search.budget import make_budget
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_below
from plyground.support.errors import check_integer


class Level(PositionPolicy):
    search: AlphaBeta
    random_percent: int

    @kernel
    def think(self, position: Position, allowed: int, seed: int) -> int:
        self.space.stream[0] = seed
        if random_below(self.space.stream, 100) >= self.random_percent:
            return self.search.think(position, allowed, seed)
        self.search.budget.nodes = 0
        return self.space.random_move(position, allowed)

    @kernel(inline=True)
    def nodes_spent(self) -> int:
        return self.search.nodes_spent()


def make_rung(game: BoardGame, ladder: Ladder, rung: Rung) -> CompiledAgent:
    budget = make_budget(None, max(rung.nodes, 1), None)
    evaluator = make_evaluator(ladder.evaluator, game, ladder.evaluator_options)
    search = make_search(game, budget, evaluator)
    policy = Level(space=search.space, search=search, random_percent=rung.random_percent)
    return CompiledAgent(game, policy)


def make_level(game: BoardGame, *, n: int, version: int | None = None) -> CompiledAgent:
    """Rung `n` of the game's frozen, rated ladder, from 0 (random) up."""
    ladder = load_ladder(game, version)
    rung = ladder.rungs[check_integer("n", n, 0, len(ladder.rungs) - 1)]
    return make_rung(game, ladder, rung)
