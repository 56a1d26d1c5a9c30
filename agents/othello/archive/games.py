"""Recorded games, and the positions in them, as arrays."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plyground.agents.othello.archive.replay import MOST_MOVES, NO_MOVE, fill_turns, outcomes
from plyground.envs.arrays import Array, Words

NO_YEAR = 0
# WTHOR's convention: a program is entered as "Name (author)".
_PROGRAM = re.compile(r".+\(.*\)")


@dataclass(frozen=True)
class Turns:
    """Positions in which a disc was placed.

    Attributes:
        boards: (n, 2) the mover's and the other player's bitboards.
        moves: (n,) the square played.
        games: (n,) the game's row in its `Games`.
        plies: (n,) discs placed before; 60 minus the empty squares.
        seats: (n,) the mover: 0 for black, 1 for white.
    """

    boards: Words
    moves: Array
    games: Array
    plies: Array
    seats: Array

    def __len__(self) -> int:
        return len(self.moves)

    def __getitem__(self, rows: Array | slice) -> "Turns":
        return Turns(*(column[rows] for column in vars(self).values()))

    def for_mover(self, scores: Array) -> Array:
        """Black's score in each game, such as `Games.scores`, as each position's mover sees it."""
        signed: Array = scores[self.games] * (1 - 2 * self.seats)
        return signed


@dataclass(frozen=True)
class Games:
    """Games whose every move is legal. A score is black's discs minus white's, or NaN.

    Attributes:
        moves: (n, 60) squares, without passes, and then `NO_MOVE`.
        years: (n,) `NO_YEAR` where the file gives none.
        scores: (n,) at the end, with the empty squares for the winner. NaN if unfinished.
        theoretical_scores: (n,) with perfect play from `theoretical_empties` on. Only finished
            WTHOR games have one.
        theoretical_empties: (n,)
        names: (n, 2) black's and white's; empty where the file gives none.
        tournaments: (n,)
        skipped: How many bad games the reader left out.
    """

    moves: Array
    years: Array
    scores: Array
    theoretical_scores: Array
    theoretical_empties: Array
    names: Array
    tournaments: Array
    skipped: int = 0

    def __len__(self) -> int:
        return len(self.moves)

    def __getitem__(self, rows: Array | slice) -> "Games":
        return dataclasses.replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    @property
    def lengths(self) -> Words:
        counts: Words = (self.moves != NO_MOVE).sum(axis=1)
        return counts

    @property
    def finished(self) -> Array:
        return ~np.isnan(self.scores)

    @property
    def programs(self) -> Array:
        """Shape (n, 2): whether black, and whether white, is a program."""
        known = {name: bool(_PROGRAM.fullmatch(name)) for name in set(self.names.flat)}
        return np.array([known[name] for name in self.names.flat], bool).reshape(-1, 2)

    def turns(self) -> Turns:
        """Every position with the move played in it, game by game: 23 bytes each."""
        return self._turns(np.zeros(len(self), np.int64), self.lengths)

    def theoretical_turns(self) -> Turns:
        """The positions that `theoretical_scores` are the exact values of."""
        plies = MOST_MOVES - self.theoretical_empties.astype(np.int64)
        known = ~np.isnan(self.theoretical_scores) & (plies < self.lengths)
        return self._turns(plies, np.where(known, plies + 1, 0))

    def _turns(self, first_ply: Words, end_ply: Words) -> Turns:
        every_ply = np.arange(MOST_MOVES, dtype=np.int8)
        taken = (every_ply >= first_ply[:, None]) & (every_ply < end_ply[:, None])
        games = np.repeat(np.arange(len(self), dtype=np.int32), taken.sum(axis=1))
        boards, seats = np.empty((len(games), 2), np.int64), np.empty(len(games), np.int8)
        fill_turns(np.ascontiguousarray(self.moves), first_ply, end_ply, boards, seats)
        plies = np.broadcast_to(every_ply, taken.shape)[taken]
        return Turns(boards, self.moves[taken], games, plies, seats)


_COLUMNS = [field.name for field in dataclasses.fields(Games) if field.name != "skipped"]


def games_from_moves(moves: Array) -> Games:
    """Games of which nothing is known but their rows of legal moves."""
    count, moves = len(moves), np.ascontiguousarray(moves, np.uint8).reshape(-1, MOST_MOVES)
    return Games(
        moves=moves,
        years=np.full(count, NO_YEAR, np.int32),
        scores=outcomes(moves)[1],
        theoretical_scores=np.full(count, np.nan, np.float32),
        theoretical_empties=np.zeros(count, np.int8),
        names=np.full((count, 2), "", object),
        tournaments=np.full(count, "", object),
    )


def join_games(parts: Sequence[Games], skipped: int = 0) -> Games:
    parts = parts or [games_from_moves(np.empty(0))]
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
    return Games(**columns, skipped=skipped)
