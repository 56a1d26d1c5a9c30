"""The games of a run: those to learn from, to watch the learning on, and to be measured on."""

import sys
import zlib
from typing import NamedTuple

import numpy as np

from plyground.agents.othello.archive import Games, Turns
from plyground.agents.othello.archive.games import games_from_moves
from plyground.agents.othello.archive.options import split_by_years
from plyground.agents.othello.archive.replay import MOST_MOVES, outcomes
from plyground.agents.othello.imitation.engine_games import OPENING_PLIES, play_engine_games
from plyground.support.errors import PlygroundError
from plyground.support.tensor_files import TensorFormat
from plyground.train.imitation.options import Options
from plyground.train.run import CHECKPOINT_FILE

CHECKPOINT = TensorFormat("othello_imitation checkpoint", 1)
ENGINE_MOVES = "engine_moves"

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


def make_splits(options: Options) -> Splits:
    if options.games is None:
        print(
            f"No --games: this run imitates our own engine ({options.engine}), not masters. "
            "`plyground download wthor` fetches master games.",
            file=sys.stderr,
        )
        games = _stored_games(options) or play_engine_games(
            options.engine, options.engine_games, options.seed
        )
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


def _stored_games(options: Options) -> Games | None:
    """An engine on a clock, or with newer weights, would not play a run's games again."""
    if not (options.resume and options.run_dir and (options.run_dir / CHECKPOINT_FILE).exists()):
        return None
    path = options.run_dir / CHECKPOINT_FILE
    tensors, _ = CHECKPOINT.load(path)
    if ENGINE_MOVES not in tensors:
        return None
    moves = CHECKPOINT.check_tensor(path, tensors, ENGINE_MOVES, np.uint8, (-1, MOST_MOVES))
    games = games_from_moves(moves)
    if (outcomes(moves)[0] != games.lengths).any():
        raise PlygroundError(f"{path} is damaged: one of its games has an illegal move")
    return games


def _set_aside(games: Games) -> tuple[Games, Games]:
    """By a hash of the moves, so that every seed has the same split and copies stay together."""
    hashes = np.array([zlib.crc32(moves.tobytes()) for moves in games.moves])
    distinct = np.unique(hashes)
    if len(distinct) < 2:
        raise PlygroundError("training, validation and test need at least 3 different games")
    chosen = hashes <= distinct[len(distinct) // _ONE_GAME_IN]
    return games[~chosen], games[chosen]
