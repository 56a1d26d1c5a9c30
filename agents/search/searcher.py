"""What all searching agents share: reading the position, the budget, `exact=` and `analyse`."""

from typing import Any

import numpy as np

from plyground.agents.policy import (
    GAME_OVER,
    IMPOSSIBLE_POSITION,
    NOTHING_ALLOWED,
    Policy,
    PolicyAgent,
)
from plyground.agents.search.budget import Budget
from plyground.agents.search.findings import Analysis, Findings, make_findings
from plyground.agents.search.solver import Solver, make_solver
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import PASS, BoardRules, Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine, new_stream

# Where a solver may run out of budget, the search first gets one part in this many.
_FALLBACK_PARTS = 4


class Search(Policy):
    """A subclass defines `search`."""

    rules: BoardRules
    budget: Budget
    solver: Solver
    findings: Findings
    stream: Words

    @kernel
    def search(self, position: Position, allowed: int) -> None:
        """Improve `findings`, among the `allowed` moves (none: a pass), within the budget."""
        raise NotImplementedError

    @kernel
    def choose(self, observation: Array, mask: Bytes, seed: int) -> int:
        rules = self.rules
        position = rules.decode(observation)
        if not rules.is_possible(position):
            return IMPOSSIBLE_POSITION
        if rules.is_over(position):
            return GAME_OVER
        legal = rules.legal(position)
        allowed = 0
        for action in range(min(len(mask), PASS)):
            allowed |= legal & ((mask[action] != 0) << action)
        if allowed == 0 and (legal != 0 or mask[PASS] == 0):
            return NOTHING_ALLOWED
        return self.think(position, allowed, seed)

    @kernel(inline=True)
    def nodes_spent(self) -> int:
        return self.budget.nodes

    @kernel
    def think(self, position: Position, allowed: int, seed: int) -> int:
        """Decide a move in a game that is not over."""
        budget, findings = self.budget, self.findings
        budget.begin()
        self.stream[0] = combine(seed, self.rules.key(position))
        # A legal move is ready before any budget is spent.
        findings.choose(self.rules.random_action(allowed, self.stream), 0.0)
        findings.depth = 0
        solving = self.solver.applies(position)
        if not solving or budget.can_run_out():
            budget.allow(_FALLBACK_PARTS if solving else 1)
            self.search(position, allowed)
        if solving:
            budget.allow(1)
            self.solver.solve(position, allowed, findings)
        return int(findings.line[0])


def search_fields(game: BoardGame, budget: Budget, exact: int) -> dict[str, Any]:
    """The fields that every `Search` has."""
    return {
        "rules": game.rules,
        "budget": budget,
        "solver": make_solver(game, budget, exact),
        "findings": make_findings(),
        "stream": new_stream(0),
    }


class Searcher(PolicyAgent):
    """An agent that searches. Without a clock, its move depends on the position and seed alone."""

    policy: Search

    def analyse(self, observation: Array, action_mask: Array) -> Analysis:
        """Search as `act` does, and report the findings. Only allowed moves are considered."""
        self.act(observation, action_mask)
        return self.policy.findings.analysis(self.policy.budget.nodes)

    def _next_seeds(self, count: int) -> Words:
        return np.full(count, self.seed, np.int64)
