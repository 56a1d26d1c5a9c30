"""`plyground review GAME MOVES`."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, cast

from tyro.conf import Positional, arg

from plyground.agents.evaluation.records import game_of, is_record, read_record
from plyground.agents.review.review import find_games, review
from plyground.agents.review.written import WrittenGame
from plyground.envs.game import Game
from plyground.envs.identity import GameId
from plyground.envs.registry import is_known, make_game
from plyground.support.command import parse_options
from plyground.support.console import printable
from plyground.support.errors import PlygroundError
from plyground.support.files import decode_text, user_path


@dataclass(frozen=True)
class Options:
    """Show what each move of a game lost, the best move, and each player's worst moves."""

    words: Annotated[Positional[tuple[str, ...]], arg(metavar="GAME MOVES")]
    """A game such as othello, and then a transcript, a file, or - for standard input. A record
    needs no game before it, unless the game is your own."""
    game: Annotated[int | None, arg(metavar="N")] = None
    """Which of a file's games, counted from 1; the first unless given."""
    list: bool = False
    """List the file's games, and review none."""
    start: Annotated[str, arg(metavar="POSITION")] = ""
    """The position that the moves are played from. Write it as --start=POSITION."""
    seed: int | None = None
    """For a transcript of a game of chance, the seed in its record."""
    effort: float = 1
    """How many times the usual work to do. More makes more losses exact."""
    masters: Path | None = None
    """Count the moves of these master games: a file, a zip file or a folder."""
    years: str | None = None
    """Count only these years, such as 1990-2018 or 2001,2005-."""
    players: Literal["humans", "programs"] | None = None
    """Count only the games between humans, or only those in which a program plays."""
    skip_bad: bool = False
    """Leave out master games that are cut off or illegal."""
    json: bool = False
    """Print JSON."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground review")
    game, moves = _read_words(options.words)
    if options.list:
        games = find_games(game, moves, options.start, options.seed)
        for number, written in enumerate(games, start=1):
            facts = {"number": number, "players": written.players, "event": written.event}
            print(json.dumps(facts) if options.json else f"{number}. {_title(game, written)}")
        return
    filters = {name: getattr(options, name) for name in ("years", "players", "skip_bad")}
    looked = review(
        game,
        moves,
        number=options.game,
        start=options.start,
        seed=options.seed,
        effort=options.effort,
        masters=options.masters,
        progress=True,
        **{name: value for name, value in filters.items() if value},
    )
    print(json.dumps(looked.to_dict()) if options.json else looked)


def _title(game: Game, written: WrittenGame) -> str:
    """A game without names is known by its moves."""
    names = " against ".join(filter(None, written.players))
    try:
        title = ", ".join(filter(None, (names, written.event)))
        return printable(title or game.format_moves(cast(list[int], written.replay().moves)))
    except PlygroundError as error:
        return printable(str(error))


def _read_words(words: Sequence[str]) -> tuple[Game, str]:
    if len(words) > 1:
        moves = " ".join(words[1:])
        return make_game(words[0]), decode_text(sys.stdin.buffer.read()) if moves == "-" else moves
    if words and os.path.isfile(path := user_path(words[0])) and is_record(path):  # noqa: PTH113
        header = next(read_record(path))
        if is_known(GameId.from_header(header).name):
            return game_of(header), words[0]
    raise PlygroundError(
        "give a game and its moves or file, as in: plyground review othello f5d6c3"
    )
