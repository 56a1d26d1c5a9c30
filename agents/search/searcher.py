"""What all searching agents share: the book, the solver and then the search, and `analyse`."""

import contextlib
import math
import time
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from plyground.agents.compiled_agent import REFUSALS, CompiledAgent, PositionPolicy, as_rows
from plyground.agents.search.book import Book, load_book
from plyground.agents.search.budget import MAX_DEPTH, UNLIMITED, Budget, usual_nodes
from plyground.agents.search.clock import Clock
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
        quick_empties: With this many empty squares, it needs next to no time.
    """

    solver_share: ClassVar[float] = 0.75
    quick_empties: ClassVar[int] = 0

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
    """An agent that searches. Without a clock, its move depends on the position and seed alone.

    Attributes:
        whole_time: The seconds that it has for each game, if it keeps a clock.
    """

    policy: Search
    book: Book | None = None
    whole_time: float | None = None
    _clock: Clock | None = None
    # Whether the move in hand has its time from elsewhere. A server may `reset` meanwhile.
    _is_off_clock = False

    def __init__(self, game: Game, policy: Search) -> None:
        super().__init__(game, policy)
        self.needs_states = not isinstance(game, GridGame)

    @property
    def budget(self) -> Budget:
        return self.policy.budget

    def with_book(self, book: str | bool | None) -> Self:
        """The option `book=`. None stands for the game's own book, if it has one."""
        self.book = load_book(self.game, book)
        return self

    def with_clock(self, seconds: float | None) -> Self:
        """The option `clock=`. Its memory of the time suits only one game at once."""
        if seconds is not None:
            vars(self).update(whole_time=seconds, stateless=False)
            self.reset()
        return self

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._clock = None if self.whole_time is None else Clock(self.whole_time)

    @contextlib.contextmanager
    def timed_by(self, clock: Clock | None, board: Array) -> Iterator[None]:
        """For a move on this board, the clock's allowance replaces `time=` and `clock=`."""
        budget, own = self.budget, (self.budget.max_nanoseconds, self._is_off_clock)
        if clock is not None and budget.max_nanoseconds != UNLIMITED:
            empties = int((~board.reshape(self.game.observation_shape).any(axis=2)).sum())
            seconds = clock.allowance(math.ceil(empties / 2), self.policy.quick_empties / 2)
            budget.max_nanoseconds, self._is_off_clock = int(1e9 * seconds), True
        try:
            yield
        finally:
            budget.max_nanoseconds, self._is_off_clock = own

    def analyse(self, observation: Array | State, action_mask: Array | None = None) -> Analysis:
        """Search the allowed moves as `act` does, but with no book, and off the game's clock."""
        with lock_of(self):
            kept, self.book, self._is_off_clock = (self.book, self._is_off_clock), None, True
            try:
                self.act(observation, action_mask)
            finally:
                self.book, self._is_off_clock = kept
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
        elif self.book is not None and not state.is_over:
            # A search knows which moves are legal, but a book is only a file.
            mask[0] = state.action_mask()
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

    def _choose(
        self, boards: Array, masks: Bytes, seeds: Words, actions: Words, costs: Words
    ) -> int:
        clock = None if self._is_off_clock else self._clock
        if (self.book is None and clock is None) or len(actions) == 0:
            return self._search(boards, masks, seeds, actions, costs)
        for row in range(len(actions)):
            one, started = slice(row, row + 1), time.perf_counter_ns()
            effort = usual_nodes(self.budget) if self.budget.max_depth == MAX_DEPTH else 0
            found = self.book and self.book.choose(boards[row], masks[row], int(seeds[row]), effort)
            if found:
                result, self.budget.nodes = self.policy.result, 0
                result.line[0], result.value = actions[row], _ = found
                result.length, result.depth, result.proven = 1, 0, False
                costs[one] = time.perf_counter_ns() - started, 0
            else:
                with self.timed_by(clock, boards[row]):
                    self._search(boards[one], masks[one], seeds[one], actions[one], costs[one])
                # The search starts its own time once it is compiled.
                started = max(started, self.budget.started)
            if actions[row] < 0:
                return row
            if clock is not None:
                clock.spend((time.perf_counter_ns() - started) / 1e9)
        return -1

    def _search(
        self, boards: Array, masks: Bytes, seeds: Words, actions: Words, costs: Words
    ) -> int:
        return super()._choose(boards, masks, seeds, actions, costs)

    def _spaces(self) -> list[Space]:
        return [self.policy.space]

    def _next_seeds(self, count: int) -> Words:
        return np.full(count, self.seed, np.int64)
