"""A single game of a record: reading one to step through, and saving one."""

import itertools
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plyground.agents.evaluation.played import Offence
from plyground.agents.evaluation.playthrough import Playthrough
from plyground.agents.evaluation.records import about, read_offence, read_record, read_returns
from plyground.agents.outputs import write_output
from plyground.envs.errors import PlygroundError, check_integer, check_text
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.envs.text import printable


@dataclass(frozen=True)
class RecordedGame:
    """`players` and `returns` are by seat. The returns include what a forfeit paid."""

    playthrough: Playthrough
    players: Sequence[str]
    returns: Sequence[float]
    forfeit: Offence | None = None


def load_game(path: str | os.PathLike[str], number: int = 1) -> RecordedGame:
    """A game of a record, counted from 1. Every move is checked."""
    check_integer("the number of a game", number, 1, 2**62)
    lines = read_record(path)
    header, count = next(lines), 0
    for count, line in enumerate(itertools.islice(lines, number), start=1):
        if count == number:
            try:
                return read_game(game_of(header), line)
            except PlygroundError as error:
                raise PlygroundError(f"game {number} of {path}: {error}") from None
    raise PlygroundError(f"{path} has no game {number}: it holds {count}")


def game_of(header: Mapping[str, Any]) -> Game:
    game = make_game(check_text("the header's game", header.get("game")))
    if header.get("game_version") != game.version:
        raise PlygroundError(
            f"it was played under version {header.get('game_version')!r} of {game.name}'s rules, "
            f"not {game.version}"
        )
    return game


def read_game(game: Game, line: Mapping[str, Any]) -> RecordedGame:
    """The game on one of the lines that `read_record` yields."""
    try:
        seed, moves, names = line["seed"], line["actions"], line["players"]
        if not (isinstance(moves, list) and isinstance(names, list) and len(names) == game.players):
            raise ValueError(line)
        returns = read_returns(line["returns"], game.players)
        forfeit = read_offence(line["forfeit"], game.players) if line.get("forfeit") else None
    except (KeyError, TypeError, ValueError, OverflowError):
        raise PlygroundError("its line is damaged") from None
    players = [printable(str(name)) for name in names]
    return RecordedGame(Playthrough(game, seed, moves), players, returns, forfeit)


def format_game(playthrough: Playthrough, players: Sequence[str]) -> str:
    """A record of one game, finished or not."""
    game = playthrough.game
    header = about() | {"game": game.spec, "game_version": game.version}
    line = {
        "players": list(players),
        "seed": playthrough.seed,
        "actions": playthrough.moves,
        "returns": playthrough.returns(),
    }
    return f"{json.dumps(header)}\n{json.dumps(line)}\n"


def save_game(path: Path, playthrough: Playthrough, players: Sequence[str]) -> None:
    """Write `format_game` in place of whatever is at `path`."""
    write_output(path, format_game(playthrough, players).encode())
