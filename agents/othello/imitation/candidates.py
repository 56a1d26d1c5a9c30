"""A batch of positions, spread out into the inputs of all their legal moves."""

from typing import NamedTuple

import numpy as np

from plyground.agents.othello.imitation.lookahead import after_move
from plyground.agents.othello.imitation.move_inputs import MOVE_INPUTS, MoveReader
from plyground.agents.othello.nn.patterns import table_rows
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.bitboards import moves


class Candidates(NamedTuple):
    """Patterns are read from the side of the player who waits, both before and after a move.

    Attributes:
        before: (positions, INPUTS) rows of the pattern table.
        after: (moves, INPUTS)
        move_rows: (moves, MOVE_INPUTS)
        lookahead_values: (moves,) see `Lookahead`.
        parents: (moves,) each move's position.
        squares: (moves,)
    """

    before: Array
    after: Array
    move_rows: Array
    lookahead_values: Array
    parents: Words
    squares: Words


def count_moves(boards: Words) -> Words:
    counts = np.empty(len(boards), np.int64)
    _fill_counts(np.ascontiguousarray(boards), counts)
    return counts


def list_candidates(reader: MoveReader, boards: Words) -> Candidates:
    parents = np.repeat(np.arange(len(boards)), count_moves(boards))
    children, squares = np.empty((len(parents), 2), np.int64), np.empty(len(parents), np.int64)
    move_rows = np.empty((len(parents), MOVE_INPUTS), np.int32)
    lookahead_values = np.empty(len(parents), np.float32)
    _expand(reader, np.ascontiguousarray(boards), children, squares, move_rows, lookahead_values)
    before, after = table_rows(boards[:, ::-1]), table_rows(children)
    return Candidates(before, after, move_rows, lookahead_values, parents, squares)


@kernel
def _fill_counts(boards: Words, counts: Words) -> None:
    for row in range(len(boards)):
        counts[row] = count_bits(moves(boards[row, 0], boards[row, 1]))


@kernel
def _expand(
    reader: MoveReader,
    boards: Words,
    children: Words,
    squares: Words,
    move_rows: Array,
    lookahead_values: Array,
) -> None:
    child = 0
    for row in range(len(boards)):
        own, other = boards[row, 0], boards[row, 1]
        waiting = moves(own, other)
        reader.lookahead.evaluate_moves(own, other)
        while waiting:
            square = squares[child] = lowest_index(waiting)
            children[child, 0], children[child, 1] = after_move(own, other, square)
            reader.read(own, other, square)
            for index in range(MOVE_INPUTS):
                move_rows[child, index] = reader.rows[index]
            lookahead_values[child] = reader.lookahead.values[square]
            child += 1
            waiting = without_lowest(waiting)
