"""Finished games as arrays, one row a game."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plyground.agents.process_agent import Offence
from plyground.envs.arrays import Array, Floats, Words

# The last axis of `Played.costs`.
NANOSECONDS, NODES, MOVES = range(3)


@dataclass
class Played:
    """Consecutive pairs of a schedule: the rows of each follow each other.

    Attributes:
        seeds: (games,), where each game's chance came from.
        actions: Those of each game in turn. A simultaneous step is one action a seat.
        lengths: (games,), how many of the actions are each game's.
        returns: (games, seats).
        costs: (games, seats, 3), in total.
        truncated: (games,), whether a limit of length ended each.
        offences: By row, for the games that were forfeited.
    """

    first_pair: int
    seeds: Words
    actions: Words
    lengths: Words
    returns: Floats
    costs: Words
    truncated: Array
    offences: dict[int, Offence]

    @property
    def size(self) -> int:
        return max(int(self.returns.shape[1]), 2)

    @property
    def pairs(self) -> int:
        return len(self.seeds) // self.size

    @property
    def forfeited(self) -> Array:
        """(games,), whether each was."""
        marks = np.zeros(len(self.seeds), bool)
        marks[list(self.offences)] = True
        return marks

    def head(self, pairs: int) -> Self:
        rows = self.size * pairs
        return replace(
            self,
            seeds=self.seeds[:rows],
            actions=self.actions[: self.lengths[:rows].sum()],
            lengths=self.lengths[:rows],
            returns=self.returns[:rows],
            costs=self.costs[:rows],
            truncated=self.truncated[:rows],
            offences={row: each for row, each in self.offences.items() if row < rows},
        )

    def fingerprints(self, with_seeds: bool) -> Words:
        """A word for each game, equal where games are the same."""
        weights, ends = _random_words(self.lengths.max() + 1), self.lengths.cumsum()
        starts = ends - self.lengths
        places = np.arange(len(self.actions)) - starts.repeat(self.lengths)
        totals = np.append(0, (self.actions + 1) * weights[1:][places]).cumsum()
        words: Words = totals[ends] - totals[starts]
        return words + self.seeds * weights[0] if with_seeds else words

    def half_points(self) -> Words:
        """What the first agent of the pairing earned from each game: 0, 1 or 2.

        A win is a higher return than any other seat's, and a forfeit loses, whatever the returns.
        The two episodes of a game for one both get the result of comparing them.
        """
        standing = self.returns.copy()
        for row, offence in self.offences.items():
            standing[row, offence.seat] = -np.inf
        standing = by_agent(standing)
        first, second = standing[..., 0], standing[..., 1:].max(axis=2)
        points: Words = 1 + (first > second).astype(np.int64) - (first < second)
        return np.broadcast_to(points, (self.pairs, self.size))


def by_agent(by_seat: Array) -> Array:
    """From (games, seats, ...) to (pairs, games of a pair, players, ...).

    The pairing's first agent is the first of the players, and the rest are the second.
    """
    seats, rest = by_seat.shape[1], by_seat.shape[2:]
    if seats == 1:
        return by_seat.reshape(-1, 1, 2, *rest)
    game = np.arange(seats)[:, None]
    return by_seat.reshape(-1, seats, seats, *rest)[:, game, (game + game.T) % seats]


def _random_words(count: int) -> Words:
    """Asking for more gives the same ones first."""
    return np.random.PCG64(0).random_raw(count).view(np.int64) | 1
