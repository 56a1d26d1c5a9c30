"""Finished games as arrays, one row a game."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from plyground.agents.process_agent import Offence
from plyground.envs.arrays import Array, Floats, Words

NO_ACTION = -1
# The last axis of `Played.costs`.
NANOSECONDS, NODES, MOVES = range(3)


@dataclass
class Played:
    """Consecutive pairs of a schedule: rows 0 and 1 are one pair, 2 and 3 the next.

    Attributes:
        seeds: (games,), where each game's chance came from.
        actions: (games, any), padded with `NO_ACTION`. A simultaneous step is one action a seat.
        returns: (games, seats).
        costs: (games, seats, 3), in total.
        offences: By row, for the games that were forfeited.
    """

    first_pair: int
    seeds: Words
    actions: Array
    returns: Floats
    costs: Words
    offences: dict[int, Offence]

    @property
    def pairs(self) -> int:
        return len(self.seeds) // 2

    def head(self, pairs: int) -> Self:
        rows = 2 * pairs
        return replace(
            self,
            seeds=self.seeds[:rows],
            actions=self.actions[:rows],
            returns=self.returns[:rows],
            costs=self.costs[:rows],
            offences={row: each for row, each in self.offences.items() if row < rows},
        )

    def fingerprints(self, with_seeds: bool) -> Words:
        """A word for each game, equal where games are the same."""
        weights = _random_words(self.actions.shape[1] + 1)
        words: Words = (self.actions.astype(np.int64) - NO_ACTION) @ weights[1:]
        return words + self.seeds * weights[0] if with_seeds else words

    def half_points(self) -> Words:
        """What the first agent of the pairing earned from each game: 0, 1 or 2.

        A forfeit loses, whatever the returns. The two episodes of a game for one both get the
        result of comparing them.
        """
        standing = self.returns.copy()
        for row, offence in self.offences.items():
            standing[row, offence.seat] = -np.inf
        first, second = by_agent(standing).transpose(2, 0, 1)
        points: Words = 1 + (first > second).astype(np.int64) - (first < second)
        return np.broadcast_to(points, (self.pairs, 2))


def by_agent(by_seat: Array) -> Array:
    """From (games, seats, ...) to (pairs, games of a pair, the pairing's two agents, ...)."""
    if by_seat.shape[1] == 1:
        return by_seat.reshape(-1, 1, 2, *by_seat.shape[2:])
    return np.stack([by_seat[0::2], by_seat[1::2, ::-1]], axis=1)


@cache
def _random_words(count: int) -> Words:
    return np.random.PCG64(0).random_raw(count).view(np.int64) | 1
