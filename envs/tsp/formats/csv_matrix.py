"""A matrix of distances as spreadsheets save it: with labels or without, whole or as a triangle."""

import contextlib
import functools
import itertools
import re
from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Array, Floats
from plyground.envs.tsp.distances import MATRIX
from plyground.envs.tsp.formats import csv_cells
from plyground.envs.tsp.formats.csv_cells import as_number, is_summary, value_columns
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.instance import MAX_MAGNITUDE, Instance
from plyground.support.tables import Row

# Each cell is a string for a while, and this many cities take 600 MB.
_MOST_CITIES = 3000
_MOST_TITLE_ROWS, _MOST_LABEL_COLUMNS, _SAMPLED_CITIES = 20, 3, 30
MOST_COLUMNS = _MOST_CITIES + _MOST_LABEL_COLUMNS
TOO_WIDE = f"a matrix in CSV holds at most {_MOST_CITIES} cities: save it with numpy.save"
_NO_WAY = "where there is no way, write a large number"
_BLANK = re.compile(r"[-\u2013\u2014.*x]*|n/?a|#n/a|nan|null|none", re.I)
_NOT_POSITIVE = re.compile(r"-.*|\+?0*([.,]0*)?(e[+-]?\d+)?|\+?(nan|inf.*)", re.I)


class Grid(NamedTuple):
    """`rows[origin].cell(target)` is a distance as it was written, or blank."""

    rows: list[Row]
    names: list[str] | None


def find_matrix(file: TextFile, rows: list[Row], has_axes: bool) -> Grid | None:
    """A square or a triangle of numbers. `has_axes` says that titles name coordinates."""
    rows = [row for row in rows if not row.cells[0].startswith("# ") or value_columns(row)]
    if 1 < len(rows) <= max(len(row.cells) for row in rows) + _MOST_TITLE_ROWS:
        for top, side in itertools.product(range(_MOST_TITLE_ROWS), range(_MOST_LABEL_COLUMNS)):
            if rows[top + 2 :] and (grid := _by_labels(rows[top], rows[top + 1 :], side)):
                return grid
        # Towns may be called X and Y, but three points can have zeros all down the diagonal.
        if (grid := _by_position(rows)) and (len(grid.names or ()) > 3 or not has_axes):
            return grid
    numeric = list(filter(value_columns, rows)) if file.read_as else []
    return Grid(numeric, None) if numeric else None


def read_matrix(file: TextFile, grid: Grid, separator: str) -> Instance:
    """The diagonal is ignored. A triangle stands for both directions."""
    rows, cities = grid.rows, len(grid.rows)
    if cities > _MOST_CITIES:
        raise file.error(TOO_WIDE)
    for row in rows:
        if len(row.cells) > cities:
            raise file.error(f"expected {cities} distances, not {len(row.cells)}", row.line)
    written = [
        ["" if target == origin else row.cell(target) for target in range(cities)]
        for origin, row in enumerate(rows)
    ]
    marks = csv_cells.decimal_marks((cell for cells in written for cell in cells), separator)
    matrix = np.array([_numbers(file, rows[i].line, written[i], marks) for i in range(cities)])
    names = grid.names or [str(city + 1) for city in range(cities)]
    kept = [city for city in range(cities) if not is_summary(names[city])]
    for city in sorted(set(range(cities)) - set(kept)):
        kept += [] if _is_total(names[city], city, kept, written, matrix) else [city]
    kept.sort()
    matrix, names = matrix[np.ix_(kept, kept)], [names[city] for city in kept]
    np.fill_diagonal(matrix, 0)
    lower = np.tri(len(kept), k=-1, dtype=bool)
    # The half that is not given may be blank, or filled with zeros as `numpy.triu` leaves it.
    for half in (lower, lower.T):
        if not (matrix[half] > 0).any() and (matrix.T[half] > 0).any():
            matrix = np.where(half, matrix.T, matrix)
            break
    for origin, target in np.argwhere(~((matrix >= 0) & (matrix <= MAX_MAGNITUDE)))[:1]:
        value, leg = matrix[origin, target], f"from {names[origin]} to {names[target]}"
        fault = "is missing" if np.isnan(value) else f"must be from 0 to 1e15, not {value:g}"
        raise file.error(f"the distance {leg} {fault}; {_NO_WAY}", rows[kept[origin]].line)
    has_blank_corner = not grid.names and not rows[0].cell(0)
    if not file.read_as and (cause := _doubt(matrix, lower, has_blank_corner)):
        raise file.doubt(f"{cause}. To read it as it stands", "matrix")
    return Instance(matrix, MATRIX, file.stem, city_names=grid.names and names)


def _is_total(
    label: str, city: int, others: list[int], written: list[list[str]], matrix: Floats
) -> bool:
    """Whether its row and its column hold only the sums or means of the other cities."""
    lines = [(written[city][each], matrix[city, each], matrix[others, each]) for each in others]
    lines += [(written[each][city], matrix[each, city], matrix[each, others]) for each in others]
    # A mean may count the diagonal's 0, or not.
    return len(others) > 1 and all(
        any(csv_cells.adds_up(label, cell, number, each) for each in (line, np.r_[line, 0]))
        for cell, number, line in lines
        if not np.isnan(number)
    )


def _doubt(matrix: Floats, lower: Array, has_blank_corner: bool) -> str:
    if len(matrix) > 3 and abs(np.sign(matrix[lower] - matrix.T[lower]).sum()) == lower.sum():
        return "every distance is longer one way, as if the triangles were in km and miles"
    # Two cities on one spot are equally far from every other.
    free = np.argwhere((matrix == 0) & (matrix.T == 0) & lower)[:_SAMPLED_CITIES]
    if (matrix[free[:, 0]] != matrix[free[:, 1]]).any():
        return f"a 0 would be a leg of no length; {_NO_WAY}"
    if has_blank_corner and _may_be_ids(matrix):
        return "the first row may hold distances or ids; if it holds ids, fill its empty corner"
    return ""


def _may_be_ids(matrix: Floats) -> bool:
    """Whether the first row and column are whole numbers that rise, or could not be distances."""
    top, rest = matrix[0, 1:], matrix[1:, 1:]
    if (top != matrix[1:, 0]).any() or (top % 1).any() or len(set(top)) < len(top):
        return False
    breaks_triangles = 2 * (abs(top[:, None] - top) > rest).sum() > rest.size - len(rest)
    return bool(breaks_triangles or (np.diff(top) > 0).all())


def _numbers(file: TextFile, line: int, cells: list[str], marks: set[str]) -> Floats:
    """NaN where a cell is blank."""
    if marks == {"."} or not (marks or "." in "".join(cells)):
        with contextlib.suppress(ValueError):
            return np.array([float(cell or "nan") for cell in cells])
    read = functools.partial(csv_cells.read_number, file, line, marks=marks)
    return np.array([np.nan if _BLANK.fullmatch(cell) else read(cell) for cell in cells])


def _key(label: str) -> str:
    """Labels are alike whatever their case and spacing, and so are 1 and 1.0."""
    number = as_number(label).replace(",", ".")
    with contextlib.suppress(ValueError):
        return f"{float(number):.15g}"
    return " ".join(label.casefold().split())


def _is_count(cells: list[str]) -> bool:
    keys = list(map(_key, cells))
    return any(keys == [str(first + each) for each in range(len(keys))] for first in (0, 1))


def _without_columns(rows: list[Row], count: int) -> list[Row]:
    return [Row(row.line, row.cells[count:]) for row in rows]


def _by_labels(header: Row, body: list[Row], side: int) -> Grid | None:
    """The same labels across the top and down column `side`, in any order."""
    down = [_key(row.cell(side)) for row in body]
    # R, and any table that is set out with spaces, leaves the corner out.
    labels = header.cells[0 if side == 0 and _key(header.cells[0]) in down else side + 1 :]
    across = {_key(label): column for column, label in enumerate(labels)}
    if "" in across or len(across) < len(labels) or len(across.keys() & down) < 2:
        return None
    body = [row for row in body if _key(row.cell(side)) in across or value_columns(row)]
    down, values = [_key(row.cell(side)) for row in body], _without_columns(body, side + 1)
    # Apart from totals, only a triangle without its diagonal lacks a row and a column.
    only_across, only_down = [each for each in across if each not in down], set(down) - {*across}
    lacking = (sum(not is_summary(key) for key in keys) for keys in (only_across, only_down))
    if "" in down or len(set(down)) < len(down) or max(lacking) > 1:
        return None
    order = [*down, *only_across] if next(iter(across)) in down else [*only_across, *down]
    rows = dict(zip(down, _aligned(values, len(labels)), strict=True))
    square = [
        Row(row.line, [row.cell(across[key]) if key in across else "" for key in order])
        for row in (rows.get(key, Row(header.line, [])) for key in order)
    ]
    for key, row in zip(order, square, strict=True):
        row.cells.extend(rows[key].cells[len(labels) :] if key in rows else [])
    if all(map(as_number, across)):
        # A symmetric matrix without labels has the same numbers across its top and down its side.
        corner, is_whole = header.cell(side), all(key.isdecimal() for key in order)
        is_bare = corner == values[0].cell(0) and (down != [*across] or _is_symmetric(values))
        are_labels = _is_count(order) or (set(down) == {*across} and not is_bare)
        if as_number(corner) or not (is_whole and are_labels and _looks_like_distances(square)):
            return None
    spelling = {_key(each): each for each in [*labels, *(row.cell(side) for row in body)]}
    return (
        Grid(square, [spelling[key] for key in order]) if any(map(value_columns, square)) else None
    )


def _by_position(rows: list[Row]) -> Grid | None:
    """Columns in the order of the rows, with labels along one edge, on the diagonal or nowhere."""
    # A last row without numbers is a note, unless it ends an upper triangle.
    while rows[1:] and not value_columns(rows[-1]):
        if len(value_columns(rows[-2])) <= 2 and rows[-1].line == rows[-2].line + 1:
            break
        rows = rows[:-1]
    for top, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        # pandas numbers the columns in a row of their own.
        if len(rows) - top - 1 == len(row.cells) > 2 and _is_count(row.cells):
            continue
        down = None
        for side in range(_MOST_LABEL_COLUMNS + 1):
            if square := _as_square(_without_columns(rows[top:], side), down is not None):
                diagonal = [each.cell(city) for city, each in enumerate(square)]
                across = [cell for cell in rows[top - 1].cells if cell] if top else []
                edges = ([] if any(map(as_number, diagonal)) else diagonal, across)
                named = (edge for edge in edges if len(set(edge)) == len(edge) == len(square))
                return Grid(square, down or next(named, None))
            labels = [each.cell(side) for each in rows[top:]]
            if any(map(as_number, labels)) and not _is_count(labels):
                break
            down = labels if all(labels) else down
        if len(value_columns(row)) > 1 and not _is_count([cell for cell in row.cells if cell]):
            break
    return None


def _aligned(rows: list[Row], width: int) -> list[Row]:
    """An upper triangle that is written from the left edge, moved to the right one."""
    lengths = [len(row.cells) for row in rows]
    if len(rows) < 3 or lengths != list(range(lengths[0], lengths[0] - len(rows), -1)):
        return rows
    return [row._replace(cells=[""] * (width - len(row.cells)) + row.cells) for row in rows]


def _as_square(rows: list[Row], has_labels: bool) -> list[Row] | None:
    count, widest = len(rows), max(len(row.cells) for row in rows)
    if count < 3 or not count - 1 <= widest <= count + 1:
        return None
    # Points have their numbers in the same few columns of every row.
    numeric = value_columns(rows[0])
    if len(numeric) < count and all(value_columns(row) == numeric for row in rows):
        return None
    nothing = [Row(rows[0].line, [])]
    squares = [_aligned(rows, count)] if widest <= count else []
    if not has_labels:
        # Without its diagonal, a triangle has no first row or no last one.
        is_numbered = count > 3 and _is_count([row.cell(0) for row in rows])
        if [len(row.cells) for row in rows] == list(range(1, count + 1)) and not is_numbered:
            squares.append(nothing + rows)
        upper = _aligned(rows, count + 1)
        if all(not any(row.cells[: index + 1]) for index, row in enumerate(upper)):
            squares.append(upper + nothing)
    # Three cities with ids from 0 look like a matrix whose first column happens to be 0, 1, 2.
    may_be_points = count == widest == 3 and _is_count([row.cell(0) for row in rows])
    if may_be_points and not _is_symmetric(rows):
        return None
    return next(filter(_looks_like_distances, squares), None)


def _looks_like_distances(rows: list[Row]) -> bool:
    """Numbers for most pairs of cities, round a diagonal that cannot be distances."""
    cities = range(min(len(rows), _SAMPLED_CITIES))
    pairs = [(rows[a].cell(b), rows[b].cell(a)) for a, b in itertools.combinations(cities, 2)]
    numbers = sum(any(map(as_number, pair)) for pair in pairs)
    texts = sum(not (as_number(cell) or _BLANK.fullmatch(cell)) for pair in pairs for cell in pair)
    # A first row of words is a title, unless names run on down the diagonal.
    has_words = not value_columns(rows[0]) and not all(map(_BLANK.fullmatch, rows[0].cells))
    second = rows[1].cell(1)
    is_named = not rows[0].cell(1) and not (as_number(second) or _BLANK.fullmatch(second))
    # So is a lone label, if the real diagonal runs below it.
    below = (as_number(row.cell(city)) for city, row in enumerate(rows[1:]))
    if not any(rows[0].cells) and all(map(_NOT_POSITIVE.fullmatch, below)):
        return False
    is_filled = numbers > 0.8 * len(pairs) and texts < 0.4 * len(pairs)
    diagonal = {as_number(row.cell(city)) for city, row in enumerate(rows)}
    is_constant = len(diagonal) == 1 and (len(rows) > 3 or len(min(diagonal)) > 2)
    is_marked = is_constant or all(map(_NOT_POSITIVE.fullmatch, diagonal))
    return is_marked and is_filled and (is_named or not has_words)


def _is_symmetric(rows: list[Row]) -> bool:
    pairs = ((one, other) for one in range(len(rows)) for other in range(one))
    return all(rows[one].cell(other) == rows[other].cell(one) for one, other in pairs)
