"""Games in a table, such as a CSV file: one a row, with its moves in a column."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from plyground.agents.othello.archive.movetext import ACTIONS, Entry, Line
from plyground.agents.othello.archive.screening import Screen
from plyground.envs.othello.notation import split_moves

_SEPARATORS = ",;\t|"
_ROWS_LOOKED_AT, _CHARACTERS_LOOKED_AT = 100, 100_000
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

    text: str
    separator: str
    titles: list[str]
    columns: list[int]
    first_line: int


def has_opening(text: str) -> bool:
    return _OPENING.search("".join(_SQUARE.findall(text.lower()))) is not None


def find_table(text: str) -> Table | None:
    """None for text that is better read as transcripts, which may hold commas too."""
    tables = (table for each in _SEPARATORS if (table := _as_table(text, each)))
    return max(tables, key=lambda table: len(table.titles), default=None)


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
    for line, row in _rows(table.text, table.separator):
        if not row:
            screen.reject(f"{label}, line {line}: a quote is never closed")
        if not row or line < table.first_line or row == table.titles or row[0].startswith("# "):
            continue
        cells: dict[int | None, str] = dict(enumerate(row))
        if _SQUARE.search((moves := cells.get(moves_column, "")).lower()):
            replay = functools.partial(Line().extended, split_moves(moves))
            yield Entry(f"line {line}", replay, *(cells.get(column, "") for column in facts))
        else:
            screen.pass_over(f"line {line}", f"no moves in column {moves_column + 1} of {label}")


def _as_table(text: str, separator: str) -> Table | None:
    rows = list(itertools.islice(_rows(text[:_CHARACTERS_LOOKED_AT], separator), _ROWS_LOOKED_AT))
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
        first_line = header_line + 1 if titles else (above or games)[0][0]
        return Table(text, separator, titles, columns, first_line)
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


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, and an empty one at a cell that has no end."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(row := _join_single_moves(cells)):
                yield reader.line_num, row
    except csv.Error:
        yield reader.line_num, []


def _join_single_moves(cells: list[str]) -> list[str]:
    """Moves that fill a cell each are joined in the first."""
    row: list[str] = []
    stripped = (" ".join(cell.split()) for cell in cells)
    for are_moves, group in itertools.groupby(stripped, lambda cell: cell.lower() in ACTIONS):
        run = list(group)
        row += [" ".join(run), *[""] * (len(run) - 1)] if are_moves else run
    return row
