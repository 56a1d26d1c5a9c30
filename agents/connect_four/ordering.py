"""Which move the solver tries first. The weights minimise the nodes on random positions."""

import numpy as np

from plyground.agents.connect_four.threats import EVEN_ROWS, LANES, ODD_ROWS, find_fours
from plyground.envs.compiled import lanes
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.lanes import Lanes, count_each, repeat
from plyground.envs.connect_four.rules import BOARD, STRIDE

_THREAT, _WELL_PLACED_THREAT, _BLOCKABLE_THREAT = 56, 8, -16
_REPLY, _RIVAL_FOUR = -6, -2
_OWN_LINE, _BLOCKED_LINE = 5, 3
_CENTRALITY = np.array([0, 2, 4, 6, 4, 2, 0, 0])


@kernel(inline=True)
def _weigh(weight: int, counts: Lanes) -> Lanes:
    return repeat(weight, counts) * counts


@kernel(inline=True)
def rank_threats(
    threats: Lanes, landing: Lanes, replies: Lanes, rival_fours: Lanes, danger: int, is_first: bool
) -> Lanes:
    """A threat right above one of the other player's, in `danger`, is never reached."""
    useful = threats & repeat(~(danger << 1), threats)
    well_placed = useful & ~landing & repeat(ODD_ROWS if is_first else EVEN_ROWS, threats)
    return (
        _weigh(_THREAT, count_each(useful))
        + _weigh(_WELL_PLACED_THREAT, count_each(well_placed))
        + _weigh(_BLOCKABLE_THREAT, count_each(threats & landing))
        + _weigh(_REPLY, count_each(replies))
        + _weigh(_RIVAL_FOUR, count_each(rival_fours))
    )


@kernel(inline=True)
def _lines_in_direction(cell: Lanes, free: Lanes, step: int) -> Lanes:
    starts = cell | cell >> repeat(step, cell)
    return count_each(find_fours(free, step) & (starts | starts >> repeat(2 * step, cell)))


@kernel(inline=True)
def _lines_through(cell: Lanes, obstacles: int) -> Lanes:
    """How many rows and diagonals of four pass through the cell and miss the obstacles."""
    free = repeat(BOARD & ~obstacles, cell)
    diagonals = _lines_in_direction(cell, free, STRIDE - 1)
    diagonals += _lines_in_direction(cell, free, STRIDE + 1)
    return diagonals + _lines_in_direction(cell, free, STRIDE)


@kernel(inline=True)
def rank_cells(cell: Lanes, own: int, other: int) -> Lanes:
    built, blocked = _lines_through(cell, other), _lines_through(cell, own)
    lines = _weigh(_OWN_LINE, built) + _weigh(_BLOCKED_LINE, blocked)
    return lines + lanes.load(_CENTRALITY, 0, LANES)
