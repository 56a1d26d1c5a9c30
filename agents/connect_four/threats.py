"""Threats on a Connect Four bitboard, and the order of moves that follows from them.

A threat is an empty cell that would complete a four. Rows count from 1 at the bottom.
"""

import numpy as np

from plyground.envs.compiled import lanes
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.lanes import Lanes, count_each, repeat, where_nonzero, where_zero
from plyground.envs.connect_four.rules import BOARD, BOTTOM_ROW, COLUMNS, FIRST_COLUMN, ROWS, STRIDE

LANES = 8
ODD_ROWS = BOTTOM_ROW * 0b010101
EVEN_ROWS = BOTTOM_ROW * 0b101010
_ABOVE_BOARD = BOTTOM_ROW << ROWS
_COLUMN_CELLS = np.array([FIRST_COLUMN << STRIDE * column for column in range(COLUMNS)] + [0])


@kernel(inline=True)
def by_column(cells: int) -> Lanes:
    columns = lanes.load(_COLUMN_CELLS, 0, LANES)
    return columns & repeat(cells, columns)


@kernel(inline=True)
def _completing(stones: Lanes, step: int) -> Lanes:
    one, two, three = repeat(step, stones), repeat(2 * step, stones), repeat(3 * step, stones)
    behind, ahead = stones << one, stones >> one
    return (behind & stones << two & (stones << three | ahead)) | (
        ahead & stones >> two & (stones >> three | behind)
    )


@kernel(inline=True)
def find_threats(stones: Lanes, filled: Lanes) -> Lanes:
    one = repeat(1, stones)
    cells = (stones & (stones & stones << one) << one) << one
    cells |= _completing(stones, STRIDE)
    cells |= _completing(stones, STRIDE - 1) | _completing(stones, STRIDE + 1)
    return cells & ~filled & repeat(BOARD, stones)


@kernel(inline=True)
def find_landing(filled: Lanes) -> Lanes:
    return (filled + repeat(BOTTOM_ROW, filled)) & repeat(BOARD, filled)


@kernel(inline=True)
def safe_replies(threats: Lanes, landing: Lanes) -> Lanes:
    """The cells that the other player can take without losing at once to these threats."""
    one = repeat(1, threats)
    urgent = threats & landing
    replies = urgent | where_zero(urgent, landing)
    return where_zero(urgent & (urgent - one), replies & ~(threats >> one))


@kernel(inline=True)
def find_fours(stones: Lanes, step: int) -> Lanes:
    """The first cell of each four in one direction."""
    pairs = stones & stones >> repeat(step, stones)
    return pairs & pairs >> repeat(2 * step, stones)


@kernel(inline=True)
def _up_to_lowest(cells: Lanes) -> Lanes:
    """Each column up to its lowest given cell, or all seven bits: subtracting borrows that far."""
    stops = cells | repeat(_ABOVE_BOARD, cells)
    return stops ^ (stops - repeat(BOTTOM_ROW, cells))


@kernel(inline=True)
def follow_up(
    stones: Lanes, filled: Lanes, threats: Lanes, landing: Lanes, is_first: bool
) -> tuple[Lanes, Lanes]:
    """What the player who just moved gets by always answering on top of the other's stone.

    That claims the even rows (Allis' claimeven), and no column is played past a claimed threat.
    Cells that are playable now pair off with each other, and are counted as the other's. The
    pairs come out only for the second player, or for a first player with an odd threat, who
    claims the odd rows of that column.

    Returns:
        The fours that the other player could still make; and the score that is certain in each
        lane where there are none.
    """
    zero, one = repeat(0, stones), repeat(1, stones)
    board = repeat(BOARD, stones)
    distant = board & ~(filled | landing)
    odd_threats = threats & distant & repeat(ODD_ROWS * is_first, stones)
    above_odd = repeat(_ABOVE_BOARD, stones) & ~_up_to_lowest(odd_threats & (zero - odd_threats))
    odd_column = above_odd - (above_odd >> repeat(ROWS, stones))
    claimed = (repeat(EVEN_ROWS, stones) ^ odd_column) & distant
    reached = _up_to_lowest(threats & claimed) & board
    ours = stones | claimed
    theirs = (reached | filled) & ~ours

    # A four of theirs comes too late if one of ours lies right under it.
    level = find_fours(ours, STRIDE)
    rising, falling = find_fours(ours, STRIDE + 1), find_fours(ours, STRIDE - 1)
    fours = find_fours(theirs, 1) | (find_fours(theirs, STRIDE) & ~(level << one))
    fours |= find_fours(theirs, STRIDE + 1) & ~(rising << one)
    fours |= find_fours(theirs, STRIDE - 1) & ~(falling << one)
    # A first player without an odd threat runs out of answers, which counts as one more four.
    fours |= where_zero(odd_threats, repeat(is_first << ROWS, stones))

    # A win scores 1, and 1 more for each pair of cells that is never played.
    ends = threats & claimed & reached
    spared = (count_each(board & ~reached) >> one) + count_each(ends)
    return fours, spared + where_zero(ends, where_nonzero(level | rising | falling, one))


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
