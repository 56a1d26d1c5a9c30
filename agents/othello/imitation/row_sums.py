"""Sums of a table's rows, and their gradient.

A table is too large for the cache, so the rows of the next sum are fetched during this one. Its
width is a multiple of `BLOCK`, which is one cache line of floats.
"""

from plyground.agents.othello.nn.weights import BLOCK
from plyground.envs.arrays import Array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import prefetch
from plyground.envs.compiled.kernel import kernel


@kernel
def gather(table: Array, rows: Array, sums: Array) -> None:
    """`sums[i] = table[rows[i]].sum(axis=0)`."""
    width = table.shape[1]
    for item in range(len(rows)):
        following = min(item + 1, len(rows) - 1)
        for column in range(0, width, BLOCK):
            total = lanes.load(table, width * rows[item, 0] + column, BLOCK)
            for index in range(1, rows.shape[1]):
                prefetch(table, width * rows[following, index] + column)
                total += lanes.load(table, width * rows[item, index] + column, BLOCK)
            lanes.store(sums, width * item + column, total)


@kernel
def scatter(table: Array, rows: Array, terms: Array) -> None:
    """`table[rows[i]] += terms[i]`, which is the gradient of `gather`."""
    width = table.shape[1]
    for item in range(len(rows)):
        following = min(item + 1, len(rows) - 1)
        for column in range(0, width, BLOCK):
            term = lanes.load(terms, width * item + column, BLOCK)
            for index in range(rows.shape[1]):
                prefetch(table, width * rows[following, index] + column)
                start = width * rows[item, index] + column
                lanes.store(table, start, lanes.load(table, start, BLOCK) + term)
