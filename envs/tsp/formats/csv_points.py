"""The cities in a CSV file of points: on a plane, or by latitude and longitude."""

import itertools
import re

import numpy as np

from plyground.envs.arrays import Array, Floats
from plyground.envs.tsp.distances import EXACT
from plyground.envs.tsp.formats import csv_cells
from plyground.envs.tsp.formats.csv_cells import SUMMARY, as_degrees, as_pair, is_value
from plyground.envs.tsp.formats.csv_columns import UNIT, Axes, find_columns, plain_title
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.instance import MAX_CITIES, MAX_MAGNITUDE, Instance, instance_on_the_globe
from plyground.support.tables import SAMPLED_ROWS, Row

# Longitudes may run from -180 to 180, or from 0 to 360.
_MOST_DEGREES = np.array([360, 90])
# A comment, but not a spreadsheet's error, such as #DIV/0! or ####.
_COMMENT = re.compile(r"#(?![A-Z]+[/!?]|N/A$|#+$)")
_NAME_TITLES = ("name", "city", "label", "place", "id", ".*name", "town|village|ort|ville")
_NAME = re.compile(r"(?!.*\d{4}).*[^\W\d]")


def read_points(file: TextFile, rows: list[Row], separator: str) -> Instance:
    """Distances are not rounded."""
    header, rows, axes = find_columns(file, rows, separator)
    rows = [row for row in rows if not _is_remark(row, header, axes)]
    if not rows:
        raise file.error("there are no cities below the header", header and header.line)
    if len(rows) > MAX_CITIES:
        raise file.error(f"the limit is {MAX_CITIES} cities", rows[MAX_CITIES].line)
    usual = header or sorted(rows, key=lambda row: len(row.cells))[len(rows) // 2]
    width = max(len(usual.cells), max(axes.values()) + 1)
    is_numbered = 2 * sum(row.cells[0].isdecimal() for row in rows) > len(rows)
    for row in rows:
        if is_numbered and row.cells[0][:1] == "#" and row.cells[0].strip("# ").isdecimal():
            raise file.error("this may be a city or a comment: delete the # or the row", row.line)
        if len(row.cells) > width:
            cause = f"expected {width} cells, not {len(row.cells)}"
            raise file.error(f"{cause}; put quotes round a cell that holds {separator!r}", row.line)
    name = _name_column(header, rows[:SAMPLED_ROWS], axes)
    written = [_coordinates(file, row, axes) for row in rows]
    # No angle has thousands, so a lone point in it is decimal, as it is between commas.
    table = csv_cells.read_numbers(file, written, "," if "lon" in axes else separator)
    is_city = _find_cities(rows, written, table, name)
    rows, table = list(itertools.compress(rows, is_city)), table[is_city]
    for index, axis in np.argwhere(~(abs(table) <= MAX_MAGNITUDE))[:1]:
        fault = "is missing" if np.isnan(table[index, axis]) else "must be within 1e15 of zero"
        raise file.error(f"a coordinate {fault}", rows[index].line)
    names = None if name is None else [row.cell(name) for row in rows]
    if "lon" not in axes:
        return Instance(table, EXACT, file.stem, city_names=names)
    if header and re.search(r"(?<![a-z])rad", header.cell(axes["lon"]), re.I):
        table = np.degrees(table)
    for index, axis in np.argwhere(abs(table) > _MOST_DEGREES)[:1]:
        kind, most = ("longitude", "latitude")[axis], _MOST_DEGREES[axis]
        cause = f"a {kind} must be from -{most} to {most}, not {table[index, axis]:g}"
        raise file.doubt(f"{cause}. If the points lie on a plane", "x,y", rows[index].line)
    return instance_on_the_globe(table, file.stem, names)


def _is_remark(row: Row, header: Row | None, axes: Axes) -> bool:
    """A row that holds no city: a comment, the header again, or units below it."""
    cells = map(row.cell, axes.values())
    if _COMMENT.match(row.cells[0]):
        return 0 in axes.values() or not any(is_value(cell) or as_pair(cell) for cell in cells)
    if header is None:
        return False
    is_units = row.line == header.line + 1 and all(map(UNIT.fullmatch, cells))
    return is_units or row.cells == header.cells


def _coordinates(file: TextFile, row: Row, axes: Axes) -> Row:
    """Just x, y and perhaps z, or the longitude and the latitude as plain numbers."""
    columns = list(axes.values())
    # The label of a total may stand in the first coordinate's place.
    cells = [row.cell(each) if each or not SUMMARY.search(row.cells[0]) else "" for each in columns]
    if columns[0] == columns[1] and cells[0]:
        if not (cells := as_pair(cells[0])):
            raise file.error(f"{row.cell(columns[0])[:40]!r} is no pair of numbers", row.line)
    elif "lon" in axes:
        # Older tables keep E or W, and N or S, in a column after each angle.
        letters = [row.cell(column + 1) for column in columns]
        if sorted(letters) in (["E", "N"], ["E", "S"], ["N", "W"], ["S", "W"]):
            cells = list(map(str.__add__, cells, letters))
    found = dict(zip(axes, cells, strict=False))
    if "lon" not in axes:
        return Row(row.line, [found[role] for role in "xyz" if role in found])
    if as_degrees(found["lon"]) and re.search("[NS]", found["lon"]):
        raise file.error(f"{found['lon']!r} is no longitude: the two are swapped", row.line)
    angles = (found["lon"], found["lat"])
    return Row(row.line, [as_degrees(cell) or cell.replace(",", ".") for cell in angles])


def _find_cities(rows: list[Row], written: list[Row], table: Floats, name: int | None) -> Array:
    """True but for a total that adds up: of all cities, or of those since the last total."""
    labels = [f"{next(filter(None, row.cells))} {row.cell(name or 0)}" for row in rows]
    if name is not None and [row for row in rows if not row.cell(name)] == rows[-1:]:
        labels[-1] += " total" * (not np.isnan(table[-1]).all())
    suspects = [index for index, label in enumerate(labels) if SUMMARY.search(label)]
    is_city, start = np.ones(len(rows), bool), 0
    plain = np.delete(table, suspects, axis=0)
    for index in suspects[:SAMPLED_ROWS]:
        # A Total without any numbers only counts at the end.
        if index >= len(rows) - 3 or not np.isnan(table[index]).all():
            for group in (table[:index][is_city[:index]], table[start:index], plain):
                if csv_cells.adds_up(labels[index], written[index].cells, table[index], group):
                    is_city[index], start = False, index + 1
    return is_city


def _name_column(header: Row | None, rows: list[Row], axes: Axes) -> int | None:
    """A column titled so, or the one with the most different words, or the rows' numbers."""
    titles = list(map(plain_title, header.cells if header else []))
    for pattern, (column, title) in itertools.product(_NAME_TITLES, enumerate(titles)):
        if re.fullmatch(pattern, title) and column not in axes.values():
            return column
    others = [each for each in range(len(rows[0].cells)) if each not in axes.values()]
    words = {each: set(filter(_NAME.match, (row.cell(each) for row in rows))) for each in others}
    best = max(others, key=lambda column: len(words[column]), default=None)
    return best if best is not None and (words[best] or not titles) else None
