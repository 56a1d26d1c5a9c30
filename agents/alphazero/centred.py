"""The first layer of the centred network, compiled: the board as it lies round the player.

The table has a row for each plane and each offset from the player's cell, then one for each cell
that the player may stand on, and then one for each plane, for when it is the same in every cell.
A board adds up these rows, each times the signed logarithm of its entry. Most entries are 0.
"""

import math

import numpy as np

from plyground.agents.alphazero.matrices import CHUNK
from plyground.envs.arrays import Array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.kernel import kernel


def count_rows(height: int, width: int, planes: int) -> int:
    return planes * (2 * height - 1) * (2 * width - 1) + height * width + planes


@kernel
def list_entries(
    boards: Array, own_plane: int, places: Array, rows: Array, amounts: Array, starts: Array
) -> None:
    """Board `b` has the `rows` and `amounts` from `starts[b]` to `starts[b + 1]`.

    Args:
        boards: Shape (boards, cells, planes).
        places: By cell, its offset from the first, in a grid of all offsets.
    """
    _, cells, planes = boards.shape
    offsets, count = 2 * places[cells - 1] + 1, 0
    for index in range(len(boards)):
        board, own, most, starts[index] = boards[index], 0, -np.inf, count
        for cell in range(cells):
            if board[cell, own_plane] > most:
                own, most = cell, board[cell, own_plane]
        for plane in range(planes):
            first, is_flat = count, True
            for cell in range(cells):
                # Without a branch: an entry of 0 is written over.
                rows[np.uint64(count)] = cell
                count += board[cell, plane] != 0
                is_flat &= board[cell, plane] == board[0, plane]
            count = first + 1 if is_flat else count
            for entry in range(first, count):
                cell = 0 if is_flat else rows[entry]
                amounts[entry] = math.copysign(
                    math.log1p(abs(board[cell, plane])), board[cell, plane]
                )
                rows[entry] = offsets * plane + offsets // 2 + places[cell] - places[own]
            if is_flat:
                rows[first] = offsets * planes + cells + plane
        rows[count], amounts[count], count = offsets * planes + own, 1, count + 1
    starts[len(boards)] = count


@kernel
def sum_entries(table: Array, rows: Array, amounts: Array, starts: Array, sums: Array) -> None:
    width = table.shape[1]
    for board in range(len(sums)):
        for column in range(0, width, CHUNK):
            like = lanes.load(table, 0, CHUNK)
            total = lanes.repeat(np.float32(0), like)
            for entry in range(starts[board], starts[board + 1]):
                row = lanes.load(table, width * rows[entry] + column, CHUNK)
                total += lanes.repeat(amounts[entry], like) * row
            lanes.store(sums, width * board + column, total)


@kernel
def add_gradient(
    gradient: Array, rows: Array, amounts: Array, starts: Array, slopes: Array
) -> None:
    width = gradient.shape[1]
    for board in range(len(slopes)):
        for column in range(0, width, CHUNK):
            slope = lanes.load(slopes, width * board + column, CHUNK)
            for entry in range(starts[board], starts[board + 1]):
                at, term = width * rows[entry] + column, lanes.repeat(amounts[entry], slope) * slope
                lanes.store(gradient, at, lanes.load(gradient, at, CHUNK) + term)
