"""Recorded games as examples to learn from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from plyground.agents.othello.archive.games import NO_YEAR, Games, Turns
from plyground.agents.othello.imitation.candidates import count_moves
from plyground.agents.othello.imitation.symmetry import position_keys
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.streams import derive_seed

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
