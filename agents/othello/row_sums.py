"""The two passes of a sum of table rows, for training on the CPU."""

from plyground.agents.othello.weights import BLOCK
from plyground.envs.arrays import Array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.kernel import kernel


@kernel
def sum_rows(table: Array, rows: Array, totals: Array) -> None:
    """`totals[i] = table[rows[i]].sum(axis=0)`."""
    width = table.shape[1]
    for position in range(len(rows)):
        for column in range(0, width, BLOCK):
            total = lanes.load(table, width * rows[position, 0] + column, BLOCK)
            for row in rows[position, 1:]:
                total += lanes.load(table, width * row + column, BLOCK)
            lanes.store(totals, width * position + column, total)


@kernel
def add_gradients(of_totals: Array, rows: Array, of_table: Array) -> None:
    """Add each position's gradient to that of every row that it summed."""
    width = of_table.shape[1]
    for position in range(len(rows)):
        for column in range(0, width, BLOCK):
            gradient = lanes.load(of_totals, width * position + column, BLOCK)
            for row in rows[position]:
                start = width * row + column
                lanes.store(of_table, start, lanes.load(of_table, start, BLOCK) + gradient)
