"""What all searching agents share: the solver before the search, the budget, and `analyse`."""

import zlib
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from plyground.agents.compiled_agent import REFUSALS, CompiledAgent, PositionPolicy, as_rows
from plyground.agents.search.budget import MAX_DEPTH, Budget
from plyground.agents.search.result import Analysis, SearchResult, make_result
from plyground.agents.search.solver import Solver, make_solver, plies_to_solve
from plyground.agents.spaces.slots import make_space
from plyground.agents.spaces.space import Space
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.board_game import GridGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine
from plyground.envs.game import Game
from plyground.envs.state import State
from plyground.support.errors import PlygroundError
from plyground.support.threads import lock_of


class Search(PositionPolicy):
    """A subclass defines `search`.

    Attributes:
        solver_share: How much of the budget a solver may use. If it fails, the rest is searched.
    """

    solver_share: ClassVar[float] = 0.75

    budget: Budget
    solver: Solver
    result: SearchResult

    @kernel
    def search(self, position: Position, allowed: int) -> None:
        """Improve `result`, among the `allowed` moves (none: a pass), within the budget."""
        raise NotImplementedError

    @kernel(inline=True)
    def nodes_spent(self) -> int:
        return self.budget.nodes

    @kernel
    def think(self, position: Position, allowed: int, seed: int) -> int:
        """Each source of a move is asked in turn, from the surest to the least sure."""
        space, budget, result = self.space, self.budget, self.result
        budget.begin()
        space.stream[0] = combine(seed, space.key(position))
        # A legal move is ready before any budget is spent.
        result.choose(space.random_move(position, allowed), 0.0)
        result.depth, result.proven = 0, False
        if self.solver.applies(position):
            budget.allow(self.solver_share)
            self.solver.solve(position, allowed, result)
            result.proven = result.depth > 0
            budget.allow(1.0)
        if not result.proven:
            self.search(position, allowed)
        return int(result.line[0])


def search_fields(
    game: Game, budget: Budget, exact: int = 0, space: Space | None = None
) -> dict[str, Any]:
    """The fields that every `Search` has, from the options that every search takes."""
    space = space or make_space(game, max(MAX_DEPTH, plies_to_solve(game, exact)))
    solver = make_solver(game, space, budget, exact)
    return {"space": space, "budget": budget, "solver": solver, "result": make_result()}


class Searcher(CompiledAgent):
    """An agent that searches. Without a clock, its move depends on the position and seed alone."""

    policy: Search

    def __init__(self, game: Game, policy: Search) -> None:
        super().__init__(game, policy)
        self.needs_states = not isinstance(game, GridGame)

    @property
    def budget(self) -> Budget:
        return self.policy.budget

    def analyse(self, observation: Array | State, action_mask: Array | None = None) -> Analysis:
        """Search as `act` does, and report the result. Only allowed moves are considered."""
        with lock_of(self):
            self.act(observation, action_mask)
            return self.policy.result.analysis(self.policy.budget.nodes)

    def act_metered(
        self,
        observations: Array,
        action_masks: Array,
        seeds: Sequence[int] | Array | None,
        costs: Words,
    ) -> Words:
        if self.needs_states and len(observations):
            raise PlygroundError(
                f"{self.name} cannot search {self.game.name} from an observation: "
                "give it a State, such as env.game_state()"
            )
        return super().act_metered(observations, action_masks, seeds, costs)

    def act_on_states(self, states: Sequence[State], seeds: Words) -> tuple[Words, Words]:
        actions, costs = np.empty(len(states), np.int64), np.zeros((len(states), 2), np.int64)
        for row, state in enumerate(states):
            actions[row] = self._think(state, None, seeds[row], costs[row : row + 1])
        return actions, costs[:, 1]

    def _act_in_state(self, state: State, action_mask: Array | None) -> int:
        seed = self.seed
        if not self.game.compiled:
            # Such a game's root always has the same key, so every tie would break the same way.
            seed ^= zlib.crc32(state.observation().tobytes())
        return self._think(state, action_mask, seed, np.zeros((1, 2), np.int64))

    def _think(self, state: State, action_mask: Array | None, seed: int, cost: Words) -> int:
        game, action = self.game, np.empty(1, np.int64)
        mask: Bytes = np.ones((1, game.action_count), np.int8)
        if action_mask is not None:
            mask = as_rows("action mask", np.asarray(action_mask)[None], mask.shape[1:], np.int8)
        with lock_of(self):
            if self.needs_states:
                board = np.empty((1, 0), game.observation_dtype)
                for space in self._spaces():
                    space.load(state)
            else:
                board = state.observation().reshape(1, -1)
            self._choose(board, mask, np.array([seed], np.int64), action, cost)
        if action[0] < 0:
            raise PlygroundError(f"{self.name} cannot move: {REFUSALS[action[0]]}")
        return int(action[0])

    def _spaces(self) -> list[Space]:
        return [self.policy.space]

    def _next_seeds(self, count: int) -> Words:
        return np.full(count, self.seed, np.int64)
