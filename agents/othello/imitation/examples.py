"""Recorded games as examples to learn from: each legal move's inputs, in any symmetry."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from plyground.agents.othello.archive.games import NO_YEAR, Games, Turns
from plyground.agents.othello.imitation.lookahead import after_move
from plyground.agents.othello.imitation.move_inputs import MOVE_INPUTS, MoveReader
from plyground.agents.othello.nn.patterns import table_rows
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.bits import (
    count_bits,
    lowest_index,
    without_lowest,
)
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.othello.bitboards import moves, position_keys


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


# Play differs between humans and programs, and changes over the years. The model is told each
# example's style, so it can learn from all of them and still play in the latest.
_ERAS, _YEARS_PER_ERA = 5, 8
STYLES = 2 * _ERAS


class Batch(NamedTuple):
    """`results` are the movers' final differences in discs, or NaN."""

    boards: Words
    moves: Array
    styles: Array
    results: Array

    def take(self, rows: Array | slice) -> "Batch":
        return Batch(*(column[rows] for column in self))


class Examples:
    """The positions that offer a choice.

    Attributes:
        seen: The sorted keys of all the games' positions.
        style: The commonest in the latest year.
        epoch_size: In an epoch, a position that occurs n times is shown about √n times.
    """

    def __init__(self, games: Games, first_ply: int = 0) -> None:
        turns = games.turns()
        self.seen, index, repeats = np.unique(
            position_keys(turns.boards), return_inverse=True, return_counts=True
        )
        useful = (count_moves(turns.boards) > 1) & (turns.plies >= first_ply)
        self._shares = np.cumsum(repeats[index[useful]] ** -0.5)
        self.epoch_size = int(self._shares[-1]) if useful.any() else 0
        turns = turns[useful]
        age = np.where(games.years == NO_YEAR, 0, games.years.max() - games.years)
        eras = np.minimum(age // _YEARS_PER_ERA, _ERAS - 1)
        styles = (eras[:, None] + _ERAS * games.programs).astype(np.int8)
        self.style = int(np.bincount(styles[age == 0].ravel()).argmax())
        results = _results(games, turns)
        self._all = Batch(turns.boards, turns.moves, styles[turns.games, turns.seats], results)

    def batches(self, size: int, seed: int, first: int) -> Iterator[Batch]:
        """An endless series that depends on the seed alone, from its batch number `first` on."""
        epoch, skipped = divmod(first * size, self.epoch_size)
        waiting = self._order(seed, epoch)[skipped:]
        while True:
            while len(waiting) < size:
                epoch += 1
                waiting = np.concatenate([waiting, self._order(seed, epoch)])
            yield self._all.take(waiting[:size])
            waiting = waiting[size:]

    def _order(self, seed: int, epoch: int) -> Words:
        """Evenly spaced marks along the running total of shares hit each with its own chance."""
        rng = np.random.default_rng(derive_seed(seed, epoch))
        marks = np.arange(self.epoch_size) + rng.random()
        return rng.permutation(np.searchsorted(self._shares, marks))


def _results(games: Games, turns: Turns) -> Array:
    """A theoretical score is free of the mistakes made after it, so it serves where it can."""
    theoretical = turns.for_mover(games.theoretical_scores)
    applies = (turns.plies < 60 - games.theoretical_empties[turns.games]) & ~np.isnan(theoretical)
    return np.where(applies, theoretical, turns.for_mover(games.scores))
