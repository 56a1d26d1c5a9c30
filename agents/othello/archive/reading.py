"""`read_games`: every kind of file, and the filters."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, get_args

from plyground.agents.othello.archive.games import Games, join_games
from plyground.agents.othello.archive.ggf import ggf_entries
from plyground.agents.othello.archive.movetext import Entry, Line, gather
from plyground.agents.othello.archive.pgn import is_pgn, pgn_entries
from plyground.agents.othello.archive.screening import Screen, Years, parse_years
from plyground.agents.othello.archive.sources import (
    WHAT_IS_READ,
    Source,
    find_sources,
    open_sources,
)
from plyground.agents.othello.archive.tables import find_table, has_opening, table_entries
from plyground.agents.othello.archive.transcripts import transcript_entries
from plyground.agents.othello.archive.wthor import NAME_SIZES, read_names, read_wtb
from plyground.envs.othello.ggf import is_ggf
from plyground.support.errors import PlygroundError, check_choice, warn
from plyground.support.files import user_path

Players = Literal["all", "humans", "programs"]

_OTHER_FORMATS = {"JSON": r'[\s\[]*\{\s*"', "XML or HTML": r"\s*<[?!]?\w+[^>]*>[^<]*<"}
_FORMATS = "WTHOR, PGN, GGF, SGF, CSV with a column of moves, and transcripts such as f5d6c3"


def read_games(
    path: str | Path,
    *,
    years: Years | None = None,
    players: Players = "all",
    skip_bad: bool = False,
) -> Games:
    """Read and replay WTHOR, PGN, GGF, SGF, CSV or transcripts: a file, a zip file or a folder.

    A warning names the files that are passed over.

    Args:
        years: Keep only these, such as `"1990-2018"` or `range(1990, 2019)`.
        players: `humans` keeps the games between two people, and `programs` the others.
        skip_bad: Count bad games in `skipped`, where the first would raise `PlygroundError`.
    """
    check_choice("players", players, get_args(Players))
    screen = Screen(None if years is None else parse_years("years", years), skip_bad)
    location = user_path(path)
    sources = _without_copies(find_sources(location, screen), screen)
    lists = [_names(sources, suffix) for suffix in NAME_SIZES]
    parts = [_read(each, lists, screen) for each in sources if each.suffix not in NAME_SIZES]
    games = join_games(parts, screen.skipped)
    if players != "all" and len(games):
        games = _played_by(games, players, location)
    if len(games):
        screen.name_passed_over()
        return games
    if screen.first_fault:
        raise PlygroundError(f"{location} holds only bad games; the first: {screen.first_fault}")
    if parts and (years is not None or players != "all"):
        asked = [f" of {players}"] * (players != "all") + [" in those years"] * (years is not None)
        raise PlygroundError(f"{location} holds no games{''.join(asked)}")
    hint = f"; the formats are {_FORMATS}" if parts else f"; {WHAT_IS_READ}"
    raise PlygroundError(f"{location} holds no games{hint}")


def read_entries(file: Path, content: bytes | None) -> Iterator[Entry]:
    """The games one by one. A bad game in a text keeps its place, and fails once it is replayed."""
    screen, is_empty = Screen(None, skip_bad=True), True
    found = (
        find_sources(file, screen) if content is None else open_sources(str(file), content, screen)
    )
    sources = _without_copies(found, screen)
    lists = [_names(sources, suffix) for suffix in NAME_SIZES]
    for source in sources:
        if source.suffix in NAME_SIZES:
            continue
        is_wthor = source.suffix == ".wtb"
        entries = _rows(_read(source, lists, screen)) if is_wthor else _text_entries(source, screen)
        for entry in entries:
            _admit_fault(screen)
            is_empty = False
            yield entry._replace(place=f"{source.label}, {entry.place}")
    if is_empty:
        empty = f"{file} holds no games; the formats are {_FORMATS}"
        raise PlygroundError(screen.first_fault or empty)
    _admit_fault(screen)
    screen.name_passed_over()


def _admit_fault(screen: Screen) -> None:
    if screen.first_fault:
        warn(f"{screen.first_fault}; that is left out")
        screen.first_fault = ""


def _rows(games: Games) -> Iterator[Entry]:
    for row, length in enumerate(games.lengths):
        replay = functools.partial(Line, games.moves[row, :length].tobytes())
        facts = str(games.years[row]), *games.names[row], games.tournaments[row]
        yield Entry(f"game {row + 1}", replay, *facts)


def _without_copies(sources: Iterable[Source], screen: Screen) -> list[Source]:
    """A folder often holds both a zip file and what was unpacked from it."""
    distinct: dict[bytes, Source] = {}
    for source in sources:
        if source.content in distinct and source.suffix not in NAME_SIZES:
            screen.pass_over(source.label, "files with the same content count once")
        distinct.setdefault(source.content, source)
    return list(distinct.values())


def _names(sources: Iterable[Source], suffix: str) -> list[str]:
    """WTHOR only ever adds names at the end, so the longest list serves every year."""
    lists = (read_names(*source) for source in sources if source.suffix == suffix)
    return max(lists, key=len, default=[])


def _read(source: Source, lists: Sequence[list[str]], screen: Screen) -> Games:
    if source.suffix == ".wtb":
        players, tournaments = lists
        return read_wtb(source.label, source.content, players, tournaments, screen)
    return gather(source.label, _text_entries(source, screen), screen)


def _text_entries(source: Source, screen: Screen) -> Iterator[Entry]:
    text = source.text()
    other = next((name for name, start in _OTHER_FORMATS.items() if re.match(start, text)), None)
    if "\0" in text:
        screen.reject(f"{source.label} is not text, and is not named .wtb as a WTHOR file is")
    elif other and not is_ggf(text):
        screen.reject(f"{source.label} is {other}, which is not read; the formats are {_FORMATS}")
    elif first := next(entries := _entries(source, text, screen), None):
        yield from itertools.chain([first], entries)
    else:
        screen.pass_over(source.label, "no moves such as f5d6c3 were found")


def _entries(source: Source, text: str, screen: Screen) -> Iterator[Entry]:
    if is_ggf(text):
        return ggf_entries(text)
    if is_pgn(text):
        return pgn_entries(text)
    if table := find_table(text):
        return table_entries(source.label, table, screen)
    # A table of something else, such as ratings, often lies among the games.
    is_other_table = source.suffix in (".csv", ".tsv") and not has_opening(text)
    return transcript_entries("" if is_other_table else text)


def _played_by(games: Games, players: Players, location: Path) -> Games:
    nameless = (games.names == "").any(axis=1).sum()
    if nameless:
        raise PlygroundError(
            f"cannot tell humans from programs: {nameless:,} games in {location} lack a player's "
            "name (WTHOR files need an up-to-date WTHOR.JOU beside them)"
        )
    return games[games.programs.any(axis=1) == (players == "programs")]
