"""Games in a table, such as a CSV file: one a row, with its moves in a column."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from plyground.agents.othello.archive.movetext import ACTIONS, Entry, Line, without_name
from plyground.agents.othello.archive.screening import Screen
from plyground.envs.othello.notation import split_moves
from plyground.support.tables import OPEN_QUOTE, Row, find_separator, read_rows

_SQUARE = re.compile(r"[a-h][1-8]")
_OPENING = re.compile(r"f5(d6|f6|f4)|e6(f4|f6|d6)|d3(c5|c3|e3)|c4(e3|c3|c5)")
_MOVES_TITLE = re.compile(r"(game)?(moves?(list|string|sequence)?|transcript|record|kifu)")
_FACT_TITLES = (
    re.compile(r"(game)?(year|date|datetime|timestamp)|played(on|at)?"),
    re.compile(r"(player)?black(player)?(name)?|pb"),
    re.compile(r"(player)?white(player)?(name)?|pw"),
    re.compile(r"(tournament|event)(name)?"),
)


class Table(NamedTuple):
    """`columns` are those that hold moves. `titles` is empty if there is no header."""

    lines: list[str]
    separator: str
    titles: list[str]
    columns: list[int]
    first_line: int


def has_opening(text: str) -> bool:
    return _OPENING.search("".join(_SQUARE.findall(text.lower()))) is not None


def find_table(text: str) -> Table | None:
    """None for text that is better read as transcripts, which may hold commas too."""
    lines = re.split(r"\r*\n|\r", text)

    def width(rows: list[Row], separator: str) -> int:
        table = _as_table(lines, separator, rows)
        return len(table.titles) if table else -1

    return _as_table(lines, *find_separator(lines, width, spaces=False))


def table_entries(label: str, table: Table, screen: Screen) -> Iterator[Entry]:
    titles = list(map(_letters, table.titles))
    moves_column, *others = table.columns
    if others:
        numbers = " and ".join(str(each + 1) for each in (moves_column, *others))
        screen.reject(f"{label} has moves in columns {numbers}: title the right one 'moves'")
        return
    facts = [
        next((column for column, title in enumerate(titles) if fact.fullmatch(title)), None)
        for fact in _FACT_TITLES
    ]
    for line, written in read_rows(table.lines, table.separator):
        row = _join_single_moves(written)
        cells: dict[int | None, str] = dict(enumerate(row))
        moves = cells.get(moves_column, "")
        is_game = _SQUARE.search(moves.lower()) and not moves.startswith("#")
        if not row:
            screen.reject(f"{label}, line {line}: {OPEN_QUOTE}")
        elif line < table.first_line or row == table.titles:
            continue
        elif is_game:
            replay = functools.partial(Line().extended, split_moves(without_name(moves)))
            yield Entry(f"line {line}", replay, *(cells.get(column, "") for column in facts))
        elif row[0].startswith("#"):
            continue
        elif any(map(_is_moves, row[moves_column:])):
            cause = f"the moves are not in column {moves_column + 1}"
            screen.reject(f"{label}, line {line}: {cause}; quote a cell with {table.separator!r}")
        else:
            screen.pass_over(f"line {line}", f"no moves in column {moves_column + 1} of {label}")


def _as_table(lines: list[str], separator: str, sample: list[Row]) -> Table | None:
    rows = [(line, _join_single_moves(cells)) for line, cells in sample]
    games = [(line, row) for line, row in rows if any(map(_is_moves, row))]
    if 2 * sum(len(row) > 1 for _, row in games) <= len(games):
        return None
    columns = [
        column
        for column in range(max(len(row) for _, row in games))
        if 2 * sum(any(map(_is_moves, row[column : column + 1])) for _, row in games) > len(games)
    ]
    if not columns:
        return None
    above = [(line, row) for line, row in rows if line < games[0][0] and row[max(columns) :]]
    headers = [(line, row) for line, row in above if _is_header(row, columns)]
    header_line, titles = max(headers, key=lambda each: sum(map(bool, each[1])), default=(0, []))
    titled = [each for each in columns if titles and _MOVES_TITLE.fullmatch(_letters(titles[each]))]
    columns = titled or columns
    has_words = any(
        word not in ACTIONS for _, row in games for cell in row for word in split_moves(cell)
    )
    openings = sum(
        any(_OPENING.match("".join(split_moves(cell))) for cell in row) for _, row in games
    )
    # Moves among bare numbers may be one game, with a numbered line for each few moves.
    if has_words or (titles and len(columns) == 1 and 2 * openings > len(games)):
        first_game = next(line for line, row in rows if _SQUARE.search("".join(row).lower()))
        first_line = header_line + 1 if titles else first_game
        return Table(lines, separator, titles, columns, first_line)
    return None


def _letters(title: str) -> str:
    return re.sub("[^a-z]", "", title.lower())


def _is_header(row: list[str], columns: list[int]) -> bool:
    titles = [row[column].lower() for column in columns]
    has_words = all(re.search(r"[^\W\d_]", title) and not _SQUARE.match(title) for title in titles)
    return has_words and sum(map(bool, row)) > 1


def _is_moves(cell: str) -> bool:
    words = split_moves(cell)
    return len(words) > 1 and all(word in ACTIONS for word in words)


def _join_single_moves(cells: list[str]) -> list[str]:
    """Moves that fill a cell each are joined in the first."""
    row: list[str] = []
    stripped = (" ".join(cell.split()) for cell in cells)
    for are_moves, group in itertools.groupby(stripped, lambda cell: cell.lower() in ACTIONS):
        run = list(group)
        row += [" ".join(run), *[""] * (len(run) - 1)] if are_moves else run
    return row
