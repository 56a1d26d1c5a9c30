"""The games that `othello_imitation` learns from, watches and is tested on."""

import sys
import zlib
from typing import NamedTuple

import numpy as np

from plyground.agents.othello.archive import Games, Turns
from plyground.agents.othello.archive.options import split_by_years
from plyground.agents.othello.imitation.engine_games import OPENING_PLIES, play_engine_games
from plyground.support.errors import PlygroundError
from plyground.train.othello_imitation_parts.options import ImitationOptions

_ONE_GAME_IN = 32


class Splits(NamedTuple):
    """Moves before `first_ply` were random, and are neither learnt nor measured."""

    training: Games
    validation: Games
    test: Games
    first_ply: int

    def turns(self, games: Games) -> Turns:
        turns = games.turns()
        return turns[turns.plies >= self.first_ply]

    def fingerprint(self) -> list[int]:
        return [zlib.crc32(games.moves.tobytes()) for games in self[:3]]


def make_splits(options: ImitationOptions, stored: Games | None = None) -> Splits:
    if options.games is None:
        print(
            f"No --games: this run imitates our own engine ({options.engine}), not masters. "
            "`plyground download wthor` fetches master games.",
            file=sys.stderr,
        )
        games = stored or play_engine_games(options.engine, options.engine_games, options.seed)
        test = None
    else:
        games, test = options.read_archive()
    validation = None
    if options.validation_years is not None:
        games, validation = split_by_years(games, "--validation-years", options.validation_years)
    if not test:
        games, test = _set_aside(games)
    if not validation:
        games, validation = _set_aside(games)
    return Splits(games, validation, test, OPENING_PLIES if options.games is None else 0)


def _set_aside(games: Games) -> tuple[Games, Games]:
    """By a hash of the moves, so that every seed has the same split and copies stay together."""
    hashes = np.array([zlib.crc32(moves.tobytes()) for moves in games.moves])
    distinct = np.unique(hashes)
    if len(distinct) < 2:
        raise PlygroundError("training, validation and test need at least 3 different games")
    chosen = hashes <= distinct[len(distinct) // _ONE_GAME_IN]
    return games[~chosen], games[chosen]
