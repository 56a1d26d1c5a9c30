"""What a search concludes about a position."""

from dataclasses import dataclass

import numpy as np

from plyground.agents.search.budget import MAX_DEPTH
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled


@dataclass(frozen=True)
class Analysis:
    """The result of `analyse`.

    Attributes:
        action: The move that `act` would play.
        value: What the player to move is still to be paid. On a grid, it is in the evaluator's
            unit, or the game's score where it is solved.
        depth: The plies searched in full; for `prefer` and `mcts`, the length of `line`.
        nodes: The positions visited.
        line: The expected play, starting with `action`.
        proven: Whether `value` is sure, and not an estimate.
    """

    action: int
    value: float
    depth: int
    nodes: int
    line: tuple[int, ...]
    proven: bool = False


class SearchResult(Compiled):
    """Where a compiled search writes its result. `line[0]` is the action."""

    line: Words
    length: int = 0
    value: float = 0.0
    depth: int = 0
    proven: bool = False

    @kernel(inline=True)
    def choose(self, action: int, value: float) -> None:
        self.line[0] = action
        self.length = 1
        self.value = value

    @kernel(inline=True)
    def extend(self, action: int) -> None:
        if self.length < len(self.line):
            self.line[self.length] = action
            self.length += 1

    def analysis(self, nodes: int) -> Analysis:
        line = tuple(self.line[: self.length].tolist())
        return Analysis(line[0], self.value + 0.0, self.depth, nodes, line, self.proven)


def make_result() -> SearchResult:
    return SearchResult(line=np.zeros(MAX_DEPTH + 1, np.int64))
