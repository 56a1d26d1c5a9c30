"""Master games for `load_moves` and `review`, with the passes that their files leave out."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from plyground.agents.learning.moves import Transcripts
from plyground.agents.othello.archive.movetext import Entry
from plyground.agents.othello.archive.reading import Players, read_entries, read_games
from plyground.agents.othello.archive.screening import Years
from plyground.agents.review.written import WrittenGame, play_out
from plyground.envs.board_rules import PASS
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough
from plyground.support.errors import PlygroundError


def read_transcripts(
    path: Path, *, years: Years | None = None, players: Players = "all", skip_bad: bool = False
) -> Transcripts:
    games = read_games(path, years=years, players=players, skip_bad=skip_bad)
    turns, count = games.turns(), len(games)
    # Where one seat places two discs running, the other has passed between them.
    again = (turns.seats[1:] == turns.seats[:-1]) & (turns.plies[1:] > 0)
    after_pass = np.flatnonzero(again) + 1
    return Transcripts(
        actions=np.insert(turns.moves, after_pass, PASS).astype(np.int64),
        lengths=games.lengths + np.bincount(turns.games[after_pass], minlength=count),
        seeds=np.zeros(count, np.int64),
        returns=np.outer(np.sign(games.scores), (1.0, -1.0)),
        forfeited=np.zeros(count, np.bool_),
    )


def list_written(game: Game, file: Path, content: bytes | None) -> Iterator[WrittenGame]:
    for entry in read_entries(file, content):
        # PGN writes question marks for what is not known.
        facts = entry.black, entry.white, entry.event, entry.date
        black, white, event, date = (each if each.strip("?.") else "" for each in facts)
        event = ", ".join(filter(None, (event.removesuffix(f" - {date}"), date)))
        yield WrittenGame(functools.partial(_replay, game, entry), (black, white), event)


def _replay(game: Game, entry: Entry) -> Playthrough:
    line = entry.replay()
    if line.fault:
        raise PlygroundError(f"{entry.place}, {line.fault}")
    return play_out(game, line.squares, line.start)
