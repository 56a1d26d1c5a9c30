"""What all searching agents share: reading the position, the budget, `exact=` and `analyse`."""

from typing import Any

import numpy as np

from plyground.agents.compiled_agent import BoardPolicy, CompiledAgent
from plyground.agents.search.budget import Budget
from plyground.agents.search.result import Analysis, SearchResult, make_result
from plyground.agents.search.solver import Solver, make_solver
from plyground.envs.arrays import Array, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine, new_stream
from plyground.support.threads import lock_of

# Where a solver may run out of budget, the search first gets one part in this many.
_FALLBACK_PARTS = 4


class Search(BoardPolicy):
    """A subclass defines `search`."""

    budget: Budget
    solver: Solver
    result: SearchResult
    stream: Words

    @kernel
    def search(self, position: Position, allowed: int) -> None:
        """Improve `result`, among the `allowed` moves (none: a pass), within the budget."""
        raise NotImplementedError

    @kernel(inline=True)
    def nodes_spent(self) -> int:
        return self.budget.nodes

    @kernel
    def think(self, position: Position, allowed: int, seed: int) -> int:
        budget, result = self.budget, self.result
        budget.begin()
        self.stream[0] = combine(seed, self.rules.key(position))
        # A legal move is ready before any budget is spent.
        result.choose(self.rules.random_action(allowed, self.stream), 0.0)
        result.depth = 0
        solving = self.solver.applies(position)
        if not solving or budget.can_run_out():
            budget.allow(_FALLBACK_PARTS if solving else 1)
            self.search(position, allowed)
        if solving:
            budget.allow(1)
            self.solver.solve(position, allowed, result)
        return int(result.line[0])


def search_fields(game: BoardGame, budget: Budget, exact: int) -> dict[str, Any]:
    """The fields that every `Search` has."""
    return {
        "rules": game.rules,
        "budget": budget,
        "solver": make_solver(game, budget, exact),
        "result": make_result(),
        "stream": new_stream(0),
    }


class Searcher(CompiledAgent):
    """An agent that searches. Without a clock, its move depends on the position and seed alone."""

    policy: Search

    @property
    def budget(self) -> Budget:
        return self.policy.budget

    def analyse(self, observation: Array, action_mask: Array) -> Analysis:
        """Search as `act` does, and report the result. Only allowed moves are considered."""
        with lock_of(self):
            self.act(observation, action_mask)
            return self.policy.result.analysis(self.policy.budget.nodes)

    def _next_seeds(self, count: int) -> Words:
        return np.full(count, self.seed, np.int64)
