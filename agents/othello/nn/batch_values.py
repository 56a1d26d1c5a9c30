"""What the pattern network makes of many positions, alone or with a search."""

import copy

import numpy as np

from plyground.agents.othello.nn.network import PatternNetwork
from plyground.agents.search.alphabeta import AlphaBeta, make_search
from plyground.agents.search.budget import make_budget
from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.game import Othello
from plyground.envs.othello.rules import Discs


def batch_values(network: PatternNetwork, boards: Words, depth: int) -> Floats:
    """Each unfinished (own, other) board's value by full-width search; at depth 0, by no search."""
    budget = make_budget(max(depth, 1), None, None)
    search = make_search(Othello(), budget, copy.deepcopy(network))
    values = np.empty(len(boards))
    _fill_values(search, depth > 0, np.ascontiguousarray(boards), values)
    return values


@kernel
def _fill_values(search: AlphaBeta, searches: bool, boards: Words, values: Floats) -> None:
    for row in range(len(boards)):
        position = Discs(boards[row, 0], boards[row, 1])
        if searches:
            search.think(position, search.space.legal(position), 0)
            values[row] = search.result.value
        else:
            values[row] = search.evaluator.leaf_value(search.space, position, 0)
