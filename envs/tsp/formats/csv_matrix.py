"""A matrix of distances as spreadsheets save it: with labels or without, whole or as a triangle."""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from plyground.envs.arrays import Floats
from plyground.envs.tsp.distances import MATRIX
from plyground.envs.tsp.formats.csv_cells import (
    BLANK,
    SUMMARY,
    adds_up,
    as_number,
    read_numbers,
    value_columns,
)
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.instance import MAX_MAGNITUDE, Instance
from plyground.support.tables import Row

# A row of distances for each city, as they were written, and the cities' names if it has them.
Grid = tuple[list[Row], list[str] | None]

# Each cell is a string for a while, and this many cities take 600 MB.
_MOST_CITIES = 3000
_MOST_TITLE_ROWS, _MOST_LABEL_COLUMNS, _SAMPLED_CITIES = 20, 3, 30
MOST_COLUMNS = _MOST_CITIES + _MOST_LABEL_COLUMNS
TOO_WIDE = f"a matrix in CSV holds at most {_MOST_CITIES} cities: save it with numpy.save"
_NO_WAY = "where there is no way, write a large number"
_NOT_POSITIVE = re.compile(r"-.*|\+?0*([.,]0*)?(e[+-]?\d+)?|\+?(nan|inf.*)", re.I)


def find_matrix(file: TextFile, rows: list[Row], header: Row | None) -> Grid | None:
    """A square or a triangle of numbers. A `header` has titles that name coordinates."""
    rows = [row for row in rows if not row.cells[0].startswith("# ") or _has_number(row)]
    if 1 < len(rows) <= max(len(row.cells) for row in rows) + _MOST_TITLE_ROWS:
        for top, side in itertools.product(range(_MOST_TITLE_ROWS), range(_MOST_LABEL_COLUMNS)):
            if rows[top + 2 :] and (grid := _by_labels(rows[top], rows[top + 1 :], side)):
                return grid
        # Towns may be called X and Y, but points can have zeros all down the diagonal.
        grid = next(_by_position(rows), None)
        if grid and (header is None or (header.cells[3:] and grid[1] == header.cells)):
            return grid
    numeric = list(filter(_has_number, rows)) if file.read_as else []
    return (numeric, None) if numeric else None


def read_matrix(file: TextFile, grid: Grid, separator: str) -> Instance:
    """The diagonal is ignored. A triangle stands for both directions."""
    (rows, labels), cities = grid, len(grid[0])
    if cities > _MOST_CITIES:
        raise file.error(TOO_WIDE)
    has_blank_corner = not labels and not rows[0].cell(0)
    for origin, row in enumerate(rows):
        if len(row.cells) > cities:
            raise file.error(f"expected {cities} distances, not {len(row.cells)}", row.line)
        row.cells.extend([""] * (cities - len(row.cells)))
        row.cells[origin] = ""
    matrix, names = read_numbers(file, rows, separator), labels or [*map(str, range(1, cities + 1))]
    kept = _without_totals(rows, names, matrix)
    matrix, names = matrix[np.ix_(kept, kept)], [names[city] for city in kept]
    np.fill_diagonal(matrix, 0)
    lower = np.tri(len(kept), k=-1, dtype=bool)
    # The half that is not given may be blank, or filled with zeros as `numpy.triu` leaves it.
    for half in (lower, lower.T):
        if not (matrix[half] > 0).any() and (matrix.T[half] > 0).any():
            matrix = np.where(half, matrix.T, matrix)
    for origin, target in np.argwhere(~((matrix >= 0) & (matrix <= MAX_MAGNITUDE)))[:1]:
        value, leg = matrix[origin, target], f"from {names[origin]} to {names[target]}"
        fault = "is missing" if np.isnan(value) else f"must be from 0 to 1e15, not {value:g}"
        raise file.error(f"the distance {leg} {fault}; {_NO_WAY}", rows[kept[origin]].line)
    if not file.read_as and (cause := _doubt(matrix, has_blank_corner)):
        raise file.doubt(f"{cause}. To read it as it stands", "matrix")
    return Instance(matrix, MATRIX, file.stem, city_names=labels and names)


def _without_totals(rows: list[Row], names: list[str], matrix: Floats) -> list[int]:
    """The cities, but for those whose row and column hold only the others' sums or means."""
    plain = [city for city, name in enumerate(names) if not SUMMARY.search(name)]
    kept = list(plain)
    for city in sorted(set(range(len(names))) - set(plain)):
        cells = [rows[city].cells[i] for i in kept] + [rows[i].cells[city] for i in kept]
        numbers, inner = np.r_[matrix[city, kept], matrix[kept, city]], matrix[np.ix_(kept, kept)]
        # A mean may count the diagonal's 0, or not.
        forms = (np.c_[each, each.T] for each in (inner, np.nan_to_num(inner)))
        kept += [] if any(adds_up(names[city], cells, numbers, each) for each in forms) else [city]
    return sorted(kept)


def _doubt(matrix: Floats, has_blank_corner: bool) -> str:
    lower = np.tri(len(matrix), k=-1, dtype=bool)
    if len(matrix) > 3 and abs(np.sign(matrix[lower] - matrix.T[lower]).sum()) == lower.sum():
        return "every distance is longer one way, as if the triangles were in km and miles"
    # Two cities on one spot are equally far from every other.
    free = np.argwhere((matrix == 0) & (matrix.T == 0) & lower)[:_SAMPLED_CITIES]
    if (matrix[free[:, 0]] != matrix[free[:, 1]]).any():
        return f"a 0 would be a leg of no length; {_NO_WAY}"
    top, rest = matrix[0, 1:], matrix[1:, 1:]
    if has_blank_corner and (top == matrix[1:, 0].round()).all() and len(set(top)) == len(top):
        # Ids rise, or break the triangle inequality, or are whole where distances are not.
        is_odd = (abs(top[:, None] - top) > rest) | (rest % 1 > 0)
        if (np.diff(top) > 0).all() or 4 * is_odd.sum() > rest.size:
            return "the first row may hold distances or ids; if it holds ids, fill its empty corner"
    return ""


def _by_labels(header: Row, body: list[Row], side: int) -> Grid | None:
    """The same labels across the top and down column `side`, in any order."""
    keys = [_key(row.cell(side)) for row in body]
    # R, and any table that is set out with spaces, leaves the corner out.
    labels = header.cells[0 if side == 0 and _key(header.cells[0]) in keys else side + 1 :]
    across = {_key(label): column for column, label in enumerate(labels)}
    if "" in across or len(across) < len(labels) or len(across.keys() & keys) < 2:
        return None
    body = [row for row in body if _key(row.cell(side)) in across or _has_number(row)]
    values = _distances(body, side + 1, len(labels))
    down = {_key(row.cell(side)): each for row, each in zip(body, values, strict=True)}
    # Apart from totals, only a triangle without its diagonal lacks a row and a column.
    unmatched = (across.keys() - down, down.keys() - across)
    lacking = [sum(not SUMMARY.search(key) for key in keys) for keys in unmatched]
    is_misspelt = all(lacking) and any(map(str.__eq__, across, down))
    if "" in down or len(down) < len(body) or max(lacking) > 1 or is_misspelt:
        return None
    order = list({**down, **across} if next(iter(across)) in down else {**across, **down})
    square = [
        Row(row.line, [row.cell(across[key]) if key in across else "" for key in order])
        for row in (down.get(key, Row(header.line, [])) for key in order)
    ]
    for key, row in zip(order, square, strict=True):
        row.cells.extend(down[key].cells[len(labels) :] if key in down else [])
    if all(map(as_number, across)):
        # A symmetric matrix has the same numbers across its top and down its side, too.
        corner = header.cell(side) if len(body[0].cells) <= len(header.cells) else "left out"
        diagonal = [row.cell(city) for city, row in enumerate(square)]
        is_bare = corner == diagonal[0] and _is_symmetric(values) and not unmatched[1]
        are_labels = _is_count(order) or not (any(lacking) or is_bare)
        are_labels &= all(map(str.isdecimal, across)) and not as_number(corner)
        if all(map(_is_word, diagonal)) or not (are_labels and _has_diagonal(square)):
            return None
    spelling = {_key(each): each for each in [*labels, *(row.cell(side) for row in body)]}
    return (square, [spelling[key] for key in order]) if any(map(_has_number, square)) else None


def _by_position(rows: list[Row]) -> Iterator[Grid]:
    """Columns in the order of the rows, with labels along one edge, on the diagonal or nowhere."""
    for block, side in itertools.product(_blocks(rows), range(_MOST_LABEL_COLUMNS + 1)):
        columns = [[row.cell(column) for row in block] for column in range(side)]
        if any(any(map(as_number, cells)) and not _is_count(cells) for cells in columns):
            continue
        square = _distances(block, side, len(block))
        # Three cities with ids from 0 look like a matrix whose first column happens to be 0, 1, 2.
        is_numbered = len(square) == 3 and _is_count([row.cell(0) for row in square])
        may_be_points = sum(bool(row.cells) for row in block) < 3 or (
            is_numbered and not _is_symmetric(square)
        )
        # Points have their numbers in the same few columns of every row.
        shapes = {value_columns(row) for row in square[:_SAMPLED_CITIES]}
        cities = sum(not SUMMARY.search(row.cells[0]) for row in block if row.cells)
        may_be_points |= len(shapes) == 1 and len(min(shapes)) < max(cities, 3)
        if _has_diagonal(square) and not may_be_points:
            diagonal = [row.cell(city) for city, row in enumerate(square)]
            above = [[*filter(None, row.cells)] for row in rows if row.line < block[0].line]
            edges = [[] if any(map(as_number, diagonal)) else diagonal, *above[-1:]]
            named = [cells for cells in edges if len({*cells} - {""}) == len(cells) == len(square)]
            yield square, next(filter(all, columns[::-1] + named), None)


def _blocks(rows: list[Row]) -> Iterator[list[Row]]:
    """The rows that may be a matrix's: those with numbers, after any titles that hold one."""
    numeric = [index for index, row in enumerate(rows) if _has_number(row)]
    for top in numeric[:_MOST_TITLE_ROWS]:
        block = rows[top : numeric[-1] + 1]
        # pandas numbers the columns in a row of their own.
        is_header = _is_count([*filter(None, block[0].cells)])
        if is_header and len(block) - 1 == len(block[0].cells) > 2:
            continue
        yield block
        # In a triangle without its diagonal, the first city or the last has at most its name.
        counts = [sum(map(bool, map(as_number, row.cells))) for row in block[:_SAMPLED_CITIES]]
        steps = list(range(1, len(block) + 1))
        if counts == steps[:_SAMPLED_CITIES]:
            yield [_neighbour(block[0], rows[:top][-1:]), *block]
        if counts == steps[::-1][:_SAMPLED_CITIES]:
            yield [*block, _neighbour(block[-1], rows[numeric[-1] + 1 :])]
        if counts[0] > 1 and not is_header:
            return


def _neighbour(tip: Row, beyond: list[Row]) -> Row:
    """The row past a triangle's tip, if the rows have labels. Otherwise that is a title or note."""
    return beyond[0] if beyond and sum(map(bool, tip.cells)) > 1 else Row(tip.line, [])


def _distances(rows: list[Row], labels: int, width: int) -> list[Row]:
    """Without the columns of labels. An upper triangle that starts at the left is moved right."""
    lengths = [len(row.cells[labels:]) for row in rows]
    is_upper = len(rows) > 2 and (np.diff(lengths) == -1).all()
    gaps = [[""] * (width - length if is_upper else 0) for length in lengths]
    return [Row(row.line, gap + row.cells[labels:]) for row, gap in zip(rows, gaps, strict=True)]


def _has_diagonal(rows: list[Row]) -> bool:
    """Whether numbers stand for most pairs of cities, round cells that cannot be distances."""
    if len(rows) < 2 or max(len(row.cells) for row in rows) > len(rows):
        return False
    cities = range(min(len(rows), _SAMPLED_CITIES))
    pairs = [(rows[a].cell(b), rows[b].cell(a)) for a, b in itertools.combinations(cities, 2)]
    numbers = sum(any(map(as_number, pair)) for pair in pairs)
    texts = sum(_is_word(cell) for pair in pairs for cell in pair)
    diagonal = [mark for city, row in enumerate(rows) if (mark := row.cell(city))]
    is_constant = len(set(diagonal)) == 1 and len(diagonal) > (2 if diagonal[0][2:] else 3)
    is_marked = is_constant or all(_NOT_POSITIVE.fullmatch(as_number(mark)) for mark in diagonal)
    return is_marked and numbers > 0.8 * len(pairs) and texts < 0.4 * len(pairs)


def _has_number(row: Row) -> bool:
    return any(map(as_number, row.cells))


def _is_word(cell: str) -> bool:
    return not (as_number(cell) or BLANK.fullmatch(cell))


def _key(label: str) -> str:
    """Labels are alike whatever their case and spacing, and so are 1 and 1.0."""
    try:
        return f"{float(label.replace(',', '.')):.15g}"
    except ValueError:
        return " ".join(label.casefold().split())


def _is_count(cells: list[str]) -> bool:
    keys = [_key(cell) for cell in cells if not SUMMARY.search(cell)]
    return any(keys == [str(first + each) for each in range(len(keys))] for first in (0, 1))


def _is_symmetric(rows: list[Row]) -> bool:
    pairs = itertools.combinations(range(len(rows)), 2)
    return all(rows[one].cell(other) == rows[other].cell(one) for one, other in pairs)
