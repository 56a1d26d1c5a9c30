"""Sums of table rows and their gradients, for rows too wide and many to stay in the cache."""

from plyground.envs.arrays import Array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import prefetch
from plyground.envs.compiled.kernel import kernel

# A table's width is a multiple of this: two cache lines of floats.
SPAN = 32


@kernel(inline=True)
def _fetch(table: Array, start: int) -> None:
    prefetch(table, start)
    prefetch(table, start + SPAN // 2)


@kernel
def gather(table: Array, rows: Array, sums: Array) -> None:
    """`sums[i] = table[rows[i]].sum(axis=0)`, while the rows for the next sum are fetched."""
    width = table.shape[1]
    for item in range(len(rows)):
        following = min(item + 1, len(rows) - 1)
        for column in range(0, width, SPAN):
            total = lanes.load(table, width * rows[item, 0] + column, SPAN)
            for index in range(1, rows.shape[1]):
                _fetch(table, width * rows[following, index] + column)
                total += lanes.load(table, width * rows[item, index] + column, SPAN)
            lanes.store(sums, width * item + column, total)


@kernel
def scatter(table: Array, rows: Array, terms: Array) -> None:
    """`table[rows[i]] += terms[i]`, which is the gradient of `gather`."""
    width = table.shape[1]
    for item in range(len(rows)):
        following = min(item + 1, len(rows) - 1)
        for column in range(0, width, SPAN):
            term = lanes.load(terms, width * item + column, SPAN)
            for index in range(rows.shape[1]):
                _fetch(table, width * rows[following, index] + column)
                start = width * rows[item, index] + column
                lanes.store(table, start, lanes.load(table, start, SPAN) + term)
