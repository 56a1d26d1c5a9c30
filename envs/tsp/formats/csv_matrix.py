"""A matrix of distances as spreadsheets save it: with labels or without, whole or as a triangle."""

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Floats
from plyground.envs.tsp.distances import MATRIX
from plyground.envs.tsp.formats.csv_cells import TOTALS, Row, as_number, decimal_marks, read_number
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.instance import MAX_MAGNITUDE, Instance

# Each cell is a string for a while, and this many take 600 MB.
MAX_CSV_MATRIX_CITIES = 3000
_MOST_TITLE_ROWS, _MOST_LABEL_COLUMNS, _SAMPLED_CITIES = 20, 3, 30
_BLANK = re.compile(r"[-\u2013\u2014.*x]*|n/?a|#n/a|nan|null|none", re.I)
_NOT_POSITIVE = re.compile(r"-.*|\+?0*([.,]0*)?(e[+-]?\d+)?|\+?(nan|inf.*)", re.I)


class Grid(NamedTuple):
    """`rows[origin].cell(target)` is a distance as it was written, or blank."""

    rows: list[Row]
    names: list[str] | None


def find_labelled(rows: list[Row]) -> Grid | None:
    """A table with the same labels across its top and down its side, in any order."""
    rows = _without_remarks(rows)
    for index, header in enumerate(rows[:_MOST_TITLE_ROWS]):
        body = rows[index + 1 :]
        if not 2 <= len(body) <= len(header.cells) + _MOST_TITLE_ROWS:
            continue
        for side in range(_MOST_LABEL_COLUMNS):
            if grid := _match_labels(header, body, side):
                return grid
    return None


def find_unlabelled(rows: list[Row]) -> Grid | None:
    """A square or a triangle of numbers, perhaps with labels along one edge."""
    rows = _without_remarks(rows)
    if not rows or len(rows) > max(len(row.cells) for row in rows) + _MOST_TITLE_ROWS:
        return None
    while len(rows) > 1 and not rows[-1].numeric_columns() and _is_note(rows[-1], rows[-2]):
        rows.pop()
    for start, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        # pandas numbers the columns in a row of their own.
        if len(rows) - start - 1 == len(row.cells) > 2 and _is_count(row.cells):
            continue
        for body, names in _without_labels(rows[start:]):
            if square := _as_square(body, has_labels=names is not None):
                return Grid(square, names or _names_at_the_edge(rows[:start], square))
        if len(row.numeric_columns()) > 1 and not _is_count([cell for cell in row.cells if cell]):
            return None
    return None


def read_matrix(file: TextFile, grid: Grid, delimiter: str) -> Instance:
    """The diagonal is ignored. A triangle stands for both directions."""
    cities = len(grid.rows)
    check_size(file, cities)
    for row in grid.rows:
        if len(row.cells) > cities:
            raise file.error(f"expected {cities} distances, not {len(row.cells)}", row.line)
    written = [
        ["" if target == origin else row.cell(target) for target in range(cities)]
        for origin, row in enumerate(grid.rows)
    ]
    marks = decimal_marks((cell for cells in written for cell in cells), delimiter)
    lines = [row.line for row in grid.rows]
    matrix = np.array([_numbers(file, *each, marks) for each in zip(lines, written, strict=True)])
    np.fill_diagonal(matrix, 0)
    lower = np.tri(cities, k=-1, dtype=bool)
    # The half that is not given may be blank, or filled with zeros as `numpy.triu` leaves it.
    for half in (lower, lower.T):
        if not (matrix[half] > 0).any() and (matrix.T[half] > 0).any():
            matrix = np.where(half, matrix.T, matrix)
            break
    is_good = (matrix >= 0) & (matrix <= MAX_MAGNITUDE)
    for origin, target in np.argwhere(~is_good)[:1].tolist():
        one, other = (grid.names[each] if grid.names else each + 1 for each in (origin, target))
        value = matrix[origin, target]
        fault = f"must be from 0 to {MAX_MAGNITUDE:g}, not {value:g}"
        cause = f"the distance from {one} to {other} {'is missing' if np.isnan(value) else fault}"
        raise file.error(f"{cause}; where there is no way, write a large number", lines[origin])
    if cities > 3 and abs(np.sign(matrix[lower] - matrix.T[lower]).sum()) == lower.sum():
        file.warn(
            "every distance is longer one way than the other, and is read so; "
            "if the two triangles hold different measures, such as km and miles, clear one"
        )
    # Two cities on one spot are equally far from every other.
    free = np.argwhere((matrix == 0) & (matrix.T == 0) & lower)[:_SAMPLED_CITIES]
    if (matrix[free[:, 0]] != matrix[free[:, 1]]).any():
        file.warn("a 0 is read as a leg of no length; where there is no way, write a large number")
    if not grid.names and not grid.rows[0].cell(0) and _may_be_ids(matrix):
        file.warn("the first row is read as distances; if it holds ids, fill its empty corner")
    return Instance(matrix, MATRIX, file.stem, city_names=grid.names)


def check_size(file: TextFile, cities: int) -> None:
    if cities > MAX_CSV_MATRIX_CITIES:
        cause = f"a matrix in CSV holds at most {MAX_CSV_MATRIX_CITIES} cities, not {cities}"
        raise file.error(f"{cause}: save it with numpy.save")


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
    return np.array(
        [
            np.nan if _BLANK.fullmatch(cell) else read_number(file, line, cell, marks)
            for cell in cells
        ]
    )


def _without_remarks(rows: list[Row]) -> list[Row]:
    kept = (row for row in rows if not row.is_comment or row.cells[0] == "#")
    return [row for row in kept if not _is_total(row.cells[0])]


def _is_total(label: str) -> bool:
    return label.lower().rstrip(":") in (*TOTALS, "sum")


def _is_note(row: Row, before: Row) -> bool:
    """Whether a last row without numbers is a note, and not the end of an upper triangle."""
    return len(before.numeric_columns()) > 2 or row.line > before.line + 1


def _is_count(cells: list[str]) -> bool:
    numbers = list(map(_whole_number, cells))
    return any(numbers == list(range(first, first + len(cells))) for first in (0, 1))


def _whole_number(cell: str) -> int | None:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return None
    return int(number) if number.is_integer() else None


def _match_labels(header: Row, body: list[Row], side: int) -> Grid | None:
    """`side` is the column of the rows' labels."""

    def key(label: str) -> str:
        number = _whole_number(label)
        return " ".join(label.casefold().split()) if number is None else str(number)

    down = {key(row.cell(side)) for row in body}
    # R, and any table that is set out with spaces, leaves the corner out.
    lacks_corner = side == 0 and key(header.cells[0]) in down
    labels = header.cells[0 if lacks_corner else side + 1 :]
    columns = {key(each): index for index, each in enumerate(labels) if not _is_total(each)}
    body = [row for row in body if key(row.cell(side)) in columns or row.numeric_columns()]
    by_key = {key(row.cell(side)): row for row in body}
    is_unique = len(by_key) == len(body) and len(columns) >= len(labels) - 1
    if not is_unique or "" in by_key or "" in columns or len(columns.keys() & by_key) < 2:
        return None
    # A triangle without its diagonal may lack one row and one column.
    only_across, only_down = columns.keys() - by_key, by_key.keys() - columns
    is_numbered = all(map(as_number, columns))
    if is_numbered and not _are_numbered_labels(header, body, side, labels):
        return None
    if max(len(only_across), len(only_down)) > 1:
        return None
    spelling = {key(each): each for each in [*labels, *(row.cell(side) for row in body)]}
    order = [*by_key, *only_across] if next(iter(columns)) in by_key else [*only_across, *by_key]
    values = _aligned([row._replace(cells=row.cells[side + 1 :]) for row in body], len(labels))
    rows = dict.fromkeys(order, Row(header.line, [], 0)) | dict(zip(by_key, values, strict=True))
    square = [
        row._replace(
            cells=[row.cell(columns[each]) if each in columns else "" for each in order]
            + row.cells[len(labels) :]
        )
        for row in rows.values()
    ]
    has_numbers = any(row.numeric_columns() for row in square)
    if not has_numbers or (is_numbered and not _looks_like_distances(square)):
        return None
    return Grid(square, [spelling[each] for each in order])


def _are_numbered_labels(header: Row, body: list[Row], side: int, labels: list[str]) -> bool:
    """A symmetric matrix without labels has the same numbers across its top and down its side."""
    corner, down = header.cell(side), [row.cell(side) for row in body]
    if as_number(corner) or None in map(_whole_number, down):
        return False
    if _is_count(list({_whole_number(each): each for each in labels + down}.values())):
        return True
    rest = [row._replace(cells=row.cells[side + 1 :]) for row in body]
    is_one_square = corner == rest[0].cell(0) and (labels != down or _is_symmetric(rest))
    return set(labels) == set(down) and not is_one_square


def _without_labels(rows: list[Row]) -> Iterator[tuple[list[Row], list[str] | None]]:
    """The rows as they are, and without each leading column that is empty, text or a count."""
    names = None
    for side in range(_MOST_LABEL_COLUMNS + 1):
        yield [row._replace(cells=row.cells[side:]) for row in rows], names
        labels = [row.cell(side) for row in rows]
        if any(map(as_number, labels)) and not _is_count(labels):
            return
        names = labels if all(labels) else names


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
    numeric = rows[0].numeric_columns()
    if len(numeric) < count and all(row.numeric_columns() == numeric for row in rows):
        return None
    nothing = [Row(rows[0].line, [], 0)]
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
    count = len(rows)
    beside = [(rows[city].cell(city - 1), rows[city - 1].cell(city)) for city in range(1, count)]
    corner = rows[-1].cell(0), rows[0].cell(count - 1)
    if sum(not any(map(as_number, pair)) for pair in [*beside, corner]) > count // 4:
        return False
    cells = [
        cell
        for origin, row in enumerate(rows[:_SAMPLED_CITIES])
        for target, cell in enumerate(row.cells[:_SAMPLED_CITIES])
        if origin != target and not _BLANK.fullmatch(cell)
    ]
    is_titles = not rows[0].numeric_columns() and not _BLANK.fullmatch(rows[0].cell(1))
    if is_titles or 5 * sum(not as_number(cell) for cell in cells) > len(cells):
        return False
    diagonal = {row.number(city) for city, row in enumerate(rows)}
    is_constant = len(diagonal) == 1 and (count > 3 or len(min(diagonal)) > 2)
    is_marked = is_constant or all(map(_NOT_POSITIVE.fullmatch, diagonal))
    return is_marked or (count > 3 and _is_symmetric(rows))


def _is_symmetric(rows: list[Row]) -> bool:
    pairs = ((one, other) for one in range(len(rows)) for other in range(one))
    return all(rows[one].cell(other) == rows[other].cell(one) for one, other in pairs)


def _names_at_the_edge(above: list[Row], square: list[Row]) -> list[str] | None:
    """Those in the row above, or on the diagonal as a road atlas has them."""
    diagonal = [row.cell(city) for city, row in enumerate(square)]
    if len(set(diagonal)) == len(square) and not any(map(as_number, diagonal)):
        return diagonal
    across = [cell for cell in above[-1].cells if cell] if above else []
    return across if len(across) == len(square) else None
