"""What minimax, alpha-beta and MTD(f) share: leaves, and the best line at each ply."""

from typing import Any

import numpy as np

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.agents.search.budget import MAX_DEPTH, Budget, make_budget
from plyground.agents.search.searcher import Search
from plyground.agents.spaces.space import Space
from plyground.envs.arrays import Words
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel

_DEFAULT_DEPTH = 4


class DepthFirstSearch(Search):
    """
    Attributes:
        moves: (ply, slot) the moves being tried.
        lines: (ply, ply) each ply's best line, which ends before `line_ends[ply]`.
        guessed: Whether the evaluator was consulted in this iteration.
    """

    evaluator: Evaluator
    moves: Words
    lines: Words
    line_ends: Words
    guessed: bool = False

    @kernel(inline=True)
    def finish_iteration(self, depth: int, value: float) -> bool:
        """Returns whether no deeper iteration could change the value."""
        space = self.space
        is_decided = not self.guessed or (space.is_zero_sum and abs(value) >= space.decisive())
        self.result.depth, self.result.proven = depth, is_decided
        return is_decided

    @kernel(inline=True)
    def leaf(self, position: Position, ply: int) -> float:
        """The value for the mover, where the search goes no deeper."""
        if self.space.is_over(position):
            return self.space.final_value(position)
        self.guessed = True
        return self.evaluator.leaf_value(self.space, position, ply)

    @kernel(inline=True)
    def extend_line(self, ply: int, action: int) -> None:
        """Make an action, and the line just found below it, the best line of its ply."""
        self.lines[ply, ply] = action
        self.line_ends[ply] = self.line_ends[ply + 1]
        for later in range(ply + 1, self.line_ends[ply]):
            self.lines[ply, later] = self.lines[ply + 1, later]

    @kernel
    def report(self, value: float) -> None:
        """Make the root's best line the result so far."""
        self.result.choose(self.lines[0, 0], value)
        for ply in range(1, self.line_ends[0]):
            self.result.extend(self.lines[0, ply])


def depth_first_budget(depth: int | None, nodes: int | None, time: float | None) -> Budget:
    is_unlimited = depth is None and nodes is None and time is None
    return make_budget(_DEFAULT_DEPTH if is_unlimited else depth, nodes, time)


def depth_first_fields(space: Space, evaluator: Evaluator) -> dict[str, Any]:
    """The fields that `DepthFirstSearch` adds to `Search`."""
    return {
        "evaluator": evaluator,
        "moves": np.zeros((MAX_DEPTH + 1, space.width), np.int64),
        "lines": np.zeros((MAX_DEPTH + 2, MAX_DEPTH + 2), np.int64),
        "line_ends": np.zeros(MAX_DEPTH + 2, np.int64),
    }
