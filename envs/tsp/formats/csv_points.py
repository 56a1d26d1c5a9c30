"""The cities in a CSV file of points: on a plane, or by latitude and longitude."""

import re

import numpy as np

from plyground.envs.arrays import Floats
from plyground.envs.tsp.distances import EXACT
from plyground.envs.tsp.formats.csv_cells import (
    TOTALS,
    Row,
    as_angle,
    as_pair,
    decimal_marks,
    read_number,
)
from plyground.envs.tsp.formats.csv_columns import UNIT, Layout
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.instance import MAX_CITIES, MAX_MAGNITUDE, Instance, instance_on_the_globe

# Longitudes may run from -180 to 180, or from 0 to 360.
_MOST_DEGREES = np.array([360, 90])
_RADIANS = re.compile(r"(?<![a-z])rad", re.I)


def read_points(file: TextFile, rows: list[Row], layout: Layout, delimiter: str) -> Instance:
    """Distances are not rounded."""
    header = rows[layout.first_row - 1] if layout.first_row else None
    rows = [row for row in rows[layout.first_row :] if not _is_remark(row, header, layout)]
    if not rows:
        raise file.error("there are no cities below the header", header and header.line)
    if len(rows) > MAX_CITIES:
        raise file.error(f"the limit is {MAX_CITIES} cities", rows[MAX_CITIES].line)
    for row in rows:
        if len(row.cells) > layout.width:
            cause = f"expected {layout.width} cells, not {len(row.cells)}"
            raise file.error(f"{cause}; put quotes round a cell that holds {delimiter!r}", row.line)
    if len(layout.axes) == 1:
        cells, layout = _split_pairs(file, rows, header, layout)
    else:
        cells = [[row.cell(axis) for axis in layout.axes] for row in rows]
        if layout.in_degrees:
            _add_hemispheres(cells, rows, layout)
    marks = decimal_marks((cell for point in cells for cell in point), delimiter)
    lines = [row.line for row in rows]
    table = np.array(
        [
            [_coordinate(file, line, cell, marks, layout.in_degrees) for cell in point]
            for line, point in zip(lines, cells, strict=True)
        ]
    )
    names = None if layout.name is None else [row.cell(layout.name) for row in rows]
    if layout.in_degrees and header and _RADIANS.search(header.cell(layout.axes[0])):
        table = np.degrees(table)
    in_degrees = layout.in_degrees and _are_degrees(file, lines, table)
    if layout.doubt:
        file.warn(layout.doubt)
    if in_degrees:
        return instance_on_the_globe(table, file.stem, names)
    return Instance(table, EXACT, file.stem, city_names=names)


def _is_remark(row: Row, header: Row | None, layout: Layout) -> bool:
    """A comment, a total, the header again, or the units below it."""
    has_number = any(re.search(r"\d", row.cell(axis)) or row.number(axis) for axis in layout.axes)
    if row.is_comment or (row.cells[0].startswith("#") and not has_number):
        return True
    if row.cells[0].lower().rstrip(":") in TOTALS:
        return True
    if header is None or row.cells == header.cells:
        return header is not None
    is_units = all(UNIT.fullmatch(row.cell(axis)) for axis in layout.axes)
    return is_units and row.line == header.line + 1


def _add_hemispheres(cells: list[list[str]], rows: list[Row], layout: Layout) -> None:
    """Older tables keep E or W, and N or S, in a column after each angle."""
    marks = [[row.cell(axis + 1) for axis in layout.axes] for row in rows]
    if all(east in ("E", "W") and north in ("N", "S") for east, north in marks):
        for point, own in zip(cells, marks, strict=True):
            point[:] = map(str.__add__, point, own)


def _split_pairs(
    file: TextFile, rows: list[Row], header: Row | None, layout: Layout
) -> tuple[list[list[str]], Layout]:
    """Each city's x and y from its one cell, whose title or form may say what they are."""
    [column] = layout.axes
    cells = [as_pair(row.cell(column)) for row in rows]
    for row, pair in zip(rows, cells, strict=True):
        if not pair:
            raise file.error(f"expected two coordinates, not {row.cell(column)[:40]!r}", row.line)
    title, first = header.cell(column).lower() if header else "", rows[0].cell(column)
    order = re.findall("lat|lon|lng", title)
    angle = as_angle(cells[0][0])
    if angle and angle.compass:
        starts_with_latitude, doubt = angle.compass in "NS", ""
    elif len(order) == 2:
        starts_with_latitude, doubt = order[0] == "lat", ""
    elif re.search(r"x\W*y", title):
        return cells, layout
    else:
        sizes = np.abs([[_roughly(cell) for cell in pair] for pair in cells]).max(axis=0)
        could_be_degrees = 1 < sizes.max() <= 180 and sizes.min() <= 90
        advice = "if that is wrong, title the column 'lat, lon', 'lon, lat' or 'x, y'"
        where = repr(header.cell(column)[:30]) if header else f"column {column + 1}"
        if not angle and not (could_be_degrees and re.search(r"\d[.,]\d", "".join(cells[0]))):
            return cells, layout._replace(doubt=f"{where} is read as x and y on a plane; {advice}")
        # Maps put the latitude first, but WKT and GeoJSON the longitude.
        starts_with_latitude = sizes[1] > 90 or (sizes[0] <= 90 and first[0] not in "PpS[")
        read_as = "latitude and longitude" if starts_with_latitude else "longitude and latitude"
        doubt = f"{where} is read as {read_as}, in that order; {advice}"
    ordered = [pair[::-1] for pair in cells] if starts_with_latitude else cells
    return ordered, layout._replace(in_degrees=True, doubt=doubt)


def _roughly(cell: str) -> float:
    whole = re.search(r"\d+([.,]\d+)?", cell)
    return float(whole[0].replace(",", ".")) if whole else 0.0


def _coordinate(file: TextFile, line: int, cell: str, marks: set[str], in_degrees: bool) -> float:
    if not cell:
        raise file.error("a coordinate is missing", line)
    if in_degrees:
        if angle := as_angle(cell):
            return angle.degrees
        # No angle has thousands.
        marks = {","} if "," in cell else {"."}
    number = read_number(file, line, cell, marks)
    if abs(number) > MAX_MAGNITUDE:
        raise file.error(f"a coordinate must be within {MAX_MAGNITUDE:g} of zero", line)
    return number


def _are_degrees(file: TextFile, lines: list[int], table: Floats) -> bool:
    """Projected coordinates often keep the titles lat and lon. A few such numbers are mistakes."""
    if 3 * (np.abs(table) > _MOST_DEGREES.max()).any(axis=1).sum() >= len(table):
        file.warn("the numbers are too large for degrees, and are read as x and y on a plane")
        return False
    for row, axis in np.argwhere(np.abs(table) > _MOST_DEGREES)[:1]:
        kind, most = ("longitude", "latitude")[axis], _MOST_DEGREES[axis]
        cause = f"a {kind} must be from -{most} to {most}, not {table[row, axis]:g}"
        advice = "if the titles are swapped, mend them; for points on a plane, use x and y"
        raise file.error(f"{cause}; {advice}", lines[row])
    return True
