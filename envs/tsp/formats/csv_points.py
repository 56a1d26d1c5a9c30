"""The cities in a CSV file of points: on a plane, or by latitude and longitude."""

import itertools
import re

import numpy as np

from plyground.envs.arrays import Floats
from plyground.envs.tsp.distances import EXACT
from plyground.envs.tsp.formats import csv_cells
from plyground.envs.tsp.formats.csv_cells import as_angle, as_pair, is_summary, is_value
from plyground.envs.tsp.formats.csv_columns import UNIT, Layout, plain_title
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.instance import MAX_CITIES, MAX_MAGNITUDE, Instance, instance_on_the_globe
from plyground.support.tables import SAMPLED_ROWS, Row

# Longitudes may run from -180 to 180, or from 0 to 360.
_MOST_DEGREES = np.array([360, 90])
_RADIANS = re.compile(r"(?<![a-z])rad", re.I)
# A comment, but not a spreadsheet's error, such as #DIV/0! or ####.
_COMMENT = re.compile(r"#(?![A-Z]+[/!?]|#+$)")
_NAME_TITLES = ("name", "city", "label", "place", "id", ".*name", "town|village|ort|ville")
_NAME = re.compile(r"(?!.*\d{4}).*[^\W\d]")


def read_points(file: TextFile, layout: Layout, separator: str) -> Instance:
    """Distances are not rounded."""
    header, in_degrees = layout.header, "lon" in layout.axes
    rows = [row for row in layout.rows if not _is_remark(row, layout)]
    if not rows:
        raise file.error("there are no cities below the header", header and header.line)
    if len(rows) > MAX_CITIES:
        raise file.error(f"the limit is {MAX_CITIES} cities", rows[MAX_CITIES].line)
    usual = header or sorted(rows, key=lambda row: len(row.cells))[len(rows) // 2]
    width = max(len(usual.cells), max(layout.axes.values()) + 1)
    is_numbered = 2 * sum(row.cells[0].isdecimal() for row in rows) > len(rows)
    for row in rows:
        if is_numbered and re.fullmatch(r"#\s*\d+", row.cells[0]):
            raise file.error("this may be a city or a comment: delete the # or the row", row.line)
        if len(row.cells) > width:
            cause = f"expected {width} cells, not {len(row.cells)}"
            raise file.error(f"{cause}; put quotes round a cell that holds {separator!r}", row.line)
    cells = [_coordinate_cells(file, row, layout) for row in rows]
    marks = csv_cells.decimal_marks((cell for point in cells for cell in point), separator)
    table = np.array(
        [
            [_coordinate(file, row, cell, marks, in_degrees) for cell in point]
            for row, point in zip(rows, cells, strict=True)
        ]
    )
    name = _name_column(layout._replace(rows=rows))
    kept = _without_totals(rows, cells, table, name)
    rows, table = [rows[index] for index in kept], table[kept]
    for index in np.flatnonzero(np.isnan(table).any(axis=1))[:1]:
        raise file.error("a coordinate is missing", rows[index].line)
    names = None if name is None else [row.cell(name) for row in rows]
    if not in_degrees:
        return Instance(table, EXACT, file.stem, city_names=names)
    if header and _RADIANS.search(header.cell(layout.axes["lon"])):
        table = np.degrees(table)
    for index, axis in np.argwhere(np.abs(table) > _MOST_DEGREES)[:1]:
        kind, most = ("longitude", "latitude")[axis], _MOST_DEGREES[axis]
        cause = f"a {kind} must be from -{most} to {most}, not {table[index, axis]:g}"
        raise file.doubt(f"{cause}. If the points lie on a plane", "x,y", rows[index].line)
    return instance_on_the_globe(table, file.stem, names)


def _label(row: Row) -> str:
    return next(filter(None, row.cells))


def _is_remark(row: Row, layout: Layout) -> bool:
    """A row that holds no city: a comment, a bare Total, the header again, or units below it."""
    header, cells = layout.header, [row.cell(column) for column in layout.axes.values()]
    has_value = any(is_value(cell) or as_pair(cell) for cell in cells)
    if _COMMENT.match(row.cells[0]):
        return not has_value or 0 in layout.axes.values()
    if has_value:
        return False
    is_units = header and row.line == header.line + 1 and all(map(UNIT.fullmatch, cells))
    is_bare_total = is_summary(_label(row)) and not re.search(r"\d", "".join(cells))
    is_last = row.line > layout.rows[-1].line - 3
    return bool(is_units or (is_bare_total and is_last) or (header and row.cells == header.cells))


def _coordinate_cells(file: TextFile, row: Row, layout: Layout) -> list[str]:
    """In the order of x, y and z, or of longitude and latitude."""
    columns = list(layout.axes.values())
    cells = [row.cell(column) for column in columns]
    if columns[0] == columns[1]:
        if not (cells := as_pair(cells[0])):
            raise file.error(
                f"expected two coordinates, not {row.cell(columns[0])[:40]!r}", row.line
            )
    elif "lon" in layout.axes:
        # Older tables keep E or W, and N or S, in a column after each angle.
        marks = [row.cell(column + 1) for column in columns]
        if sorted(marks) in (["E", "N"], ["E", "S"], ["N", "W"], ["S", "W"]):
            cells = list(map(str.__add__, cells, marks))
    by_role = dict(zip(layout.axes, cells, strict=False))
    if (angle := as_angle(by_role.get("lon", ""))) and angle.compass in ("N", "S"):
        raise file.error(f"{by_role['lon']!r} is no longitude: the two are swapped", row.line)
    return [by_role[role] for role in ("lon", "lat", "x", "y", "z") if role in by_role]


def _coordinate(file: TextFile, row: Row, cell: str, marks: set[str], in_degrees: bool) -> float:
    """NaN where a cell is empty, or holds the label of a total."""
    if not cell or (cell == _label(row) and is_summary(cell)):
        return np.nan
    if in_degrees and (angle := as_angle(cell)):
        return angle.degrees
    if in_degrees and len(re.findall("[.,]", cell)) < 2:
        # No angle has thousands.
        marks = {","} if "," in cell else {"."}
    number = csv_cells.read_number(file, row.line, cell, marks)
    if abs(number) > MAX_MAGNITUDE:
        raise file.error(f"a coordinate must be within {MAX_MAGNITUDE:g} of zero", row.line)
    return number


def _without_totals(
    rows: list[Row], cells: list[list[str]], table: Floats, name: int | None
) -> list[int]:
    """The rows of cities. A total must add up: of all cities, or of those since the last total."""
    labels = [_label(row) + " " + row.cell(name or 0) for row in rows]
    if name is not None and [row for row in rows if not row.cell(name)] == rows[-1:]:
        labels[-1] += " total"
    suspects = [index for index, label in enumerate(labels) if is_summary(label)][:SAMPLED_ROWS]
    is_city, start = np.ones(len(rows), bool), 0
    plain = np.delete(table, suspects, axis=0)
    for index in suspects:
        given = np.flatnonzero(~np.isnan(table[index]))
        for group in (table[:index][is_city[:index]], table[start:index], plain):
            sums = (
                csv_cells.adds_up(labels[index], cells[index][axis], table[index, axis], column)
                for axis, column in zip(given, group.T[given], strict=True)
            )
            if len(group) > 1 and len(given) and all(sums):
                is_city[index], start = False, index + 1
    return np.flatnonzero(is_city).tolist()


def _name_column(layout: Layout) -> int | None:
    """A column titled so, or the one with the most different words, or the rows' numbers."""
    titles = list(map(plain_title, layout.header.cells if layout.header else []))
    for pattern, (column, title) in itertools.product(_NAME_TITLES, enumerate(titles)):
        if re.fullmatch(pattern, title) and column not in layout.axes.values():
            return column
    rows = layout.rows[:SAMPLED_ROWS]
    others = [each for each in range(len(rows[0].cells)) if each not in layout.axes.values()]
    words = {each: set(filter(_NAME.match, (row.cell(each) for row in rows))) for each in others}
    best = max(others, key=lambda column: len(words[column]), default=None)
    return best if best is not None and (words[best] or not titles) else None
