"""Master games for `load_moves`, with the passes that their files leave out."""

from pathlib import Path

import numpy as np

from plyground.agents.learning.moves import Transcripts
from plyground.agents.othello.archive.reading import Players, read_games
from plyground.agents.othello.archive.screening import Years
from plyground.envs.board_rules import PASS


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
