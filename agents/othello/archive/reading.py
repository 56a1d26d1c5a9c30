"""`read_games`: every kind of file, and the filters."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, get_args

from plyground.agents.othello.archive.games import Games, join_games
from plyground.agents.othello.archive.pgn import is_pgn, read_pgn
from plyground.agents.othello.archive.screening import Screen, Years, parse_years
from plyground.agents.othello.archive.sources import GAME_SUFFIXES, Source, find_sources
from plyground.agents.othello.archive.transcripts import read_transcripts
from plyground.agents.othello.archive.wthor import NAME_SIZES, read_names, read_wtb
from plyground.support.errors import PlygroundError, check_choice
from plyground.support.files import user_path

Players = Literal["all", "humans", "programs"]


def read_games(
    path: str | Path,
    *,
    years: Years | None = None,
    players: Players = "all",
    skip_bad: bool = False,
) -> Games:
    """Read and replay WTHOR files, PGN or transcripts: a file, a zip file or a folder.

    Args:
        years: Keep only these, such as `"1990-2018"` or `range(1990, 2019)`.
        players: `humans` keeps the games between two people, and `programs` the others.
        skip_bad: Count bad games in `skipped`, where the first would raise `PlygroundError`.
    """
    check_choice("players", players, get_args(Players))
    screen = Screen(None if years is None else parse_years("years", years), skip_bad)
    location = user_path(path)
    # A folder often holds both a zip file and what was unpacked from it.
    sources = {source.content: source for source in find_sources(location, screen)}.values()
    lists = [_names(sources, suffix) for suffix in NAME_SIZES]
    parts = [_read(each, lists, screen) for each in sources if each.suffix not in NAME_SIZES]
    games = join_games(parts, screen.skipped)
    if players != "all" and len(games):
        games = _played_by(games, players, location)
    if len(games):
        return games
    if screen.first_fault:
        raise PlygroundError(f"{location} holds only bad games; the first: {screen.first_fault}")
    if parts and (years is not None or players != "all"):
        asked = [f" of {players}"] * (players != "all") + [" in those years"] * (years is not None)
        raise PlygroundError(f"{location} holds no games{''.join(asked)}")
    hint = "" if parts else f"; they are read from {', '.join(GAME_SUFFIXES)} files"
    raise PlygroundError(f"{location} holds no games{hint}")


def _names(sources: Iterable[Source], suffix: str) -> list[str]:
    """WTHOR only ever adds names at the end, so the longest list serves every year."""
    lists = (read_names(*source) for source in sources if source.suffix == suffix)
    return max(lists, key=len, default=[])


def _read(source: Source, lists: Sequence[list[str]], screen: Screen) -> Games:
    if source.suffix == ".wtb":
        players, tournaments = lists
        return read_wtb(source.label, source.content, players, tournaments, screen)
    text = source.text()
    if "\0" in text:
        screen.reject(f"{source.label} is not text, and is not named .wtb as a WTHOR file is")
        return join_games([])
    return (read_pgn if is_pgn(text) else read_transcripts)(source.label, text, screen)


def _played_by(games: Games, players: Players, location: Path) -> Games:
    nameless = (games.names == "").any(axis=1).sum()
    if nameless:
        raise PlygroundError(
            f"cannot tell humans from programs: {nameless:,} games in {location} lack a player's "
            "name (WTHOR files need an up-to-date WTHOR.JOU beside them)"
        )
    return games[games.programs.any(axis=1) == (players == "programs")]
