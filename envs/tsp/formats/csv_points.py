"""A reader for CSV files of points, with or without names and a header."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from plyground.envs.tsp.distances import EXACT
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.instance import MAX_CITIES, MAX_MAGNITUDE, Instance

_DELIMITERS = "\t;,| "
_SAMPLED_LINES = 200
_AXIS = r"(coord(inate)?s?|pos(ition)?)?{0}(coord(inate)?s?|pos(ition)?|k?m)?"
_AXIS_TITLES = (
    re.compile(_AXIS.format("x") + "|lon|lng|long|longitude|easting"),
    re.compile(_AXIS.format("y") + "|lat|latitude|northing"),
    re.compile(_AXIS.format("z")),
)
_DECORATION = re.compile(r"\(.*\)|\[.*\]|[\W_]")
_NAME_TITLES = ("name", "city", "label", "place", "id")
_TOTALS = ("total", "totals", "grand total")
_UNIT = re.compile(r"[(\[]?(-+|°|[kcm]?m|mi|ft|in|px|deg|degrees)[)\]]?", re.I)
_NUMBER = re.compile(r"[+-]?([.,]?[0-9]+([.,][0-9]+)*\.?(e[+-]?[0-9]+)?|nan|inf|infinity)", re.I)
_ZERO = re.compile(r"0([.,]0+)?(e[+-]?0+)?", re.I)
# By mark: a number in which it could set off the thousands.
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?"),
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]+)?"),
}
_SPACED_THOUSANDS = re.compile(r"(?<=[0-9])[\s'\u2019](?=[0-9]{3}(?![0-9]))")


class _Row(NamedTuple):
    """`width` counts the empty cells at the end too, which `cells` lacks."""

    line: int
    cells: list[str]
    width: int

    @property
    def is_comment(self) -> bool:
        return self.cells[0].split()[:1] == ["#"]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def number(self, column: int) -> str:
        """The cell with plain signs and no spaces, if it is a number. Otherwise empty."""
        text = _SPACED_THOUSANDS.sub("", self.cell(column)).replace("\u2212", "-")
        return text if _NUMBER.fullmatch(text) else ""

    def numeric_columns(self) -> tuple[int, ...]:
        return tuple(column for column in range(len(self.cells)) if self.number(column))


class _Layout(NamedTuple):
    """`width` is the most cells that a row may have."""

    first_row: int
    axes: Sequence[int]
    name: int | None
    width: int


def read_points(file: TextFile) -> Instance:
    """Distances are Euclidean, and not rounded."""
    sample = file.lines[:_SAMPLED_LINES]
    delimiter = max(_DELIMITERS, key=lambda each: _fitness(_split(file, sample, each), each))
    rows = _split(file, file.lines, delimiter)
    if not rows:
        raise file.error("the file is empty")
    _check_quotes(file, rows, delimiter)
    layout = _layout_by_header(rows, delimiter) or _layout_by_content(file, rows)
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
    marks = _decimal_marks((row.number(axis) for row in rows for axis in layout.axes), delimiter)
    table = [[_coordinate(file, row, axis, marks) for axis in layout.axes] for row in rows]
    names = None if layout.name is None else [row.cell(layout.name) for row in rows]
    return Instance(np.array(table), EXACT, file.stem, city_names=names)


def _split(file: TextFile, lines: Sequence[str], delimiter: str) -> list[_Row]:
    """The rows that hold anything, without their empty cells at the end."""
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            rows += [_Row(line, cells, len(record))] if cells else []
            line = reader.line_num + 1
    except csv.Error as error:
        raise file.error(f"cannot be read as CSV: {error}", line) from None
    return rows


def _check_quotes(file: TextFile, rows: list[_Row], delimiter: str) -> None:
    """A quote that is left open would take the cities below it into one cell."""
    for row in rows:
        if any("\n" in cell for cell in row.cells):
            lines = (f"{file.lines[index]}\n" for index in range(row.line - 1, len(file.lines)))
            try:
                next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
            except csv.Error:
                raise file.error("a quote that opens here is not closed", row.line) from None


def _fitness(rows: list[_Row], delimiter: str) -> tuple[bool, int, int, bool]:
    """The right delimiter shows a header, gives rows of two numbers, and leaves the least text."""
    counts = [(len(row.numeric_columns()), len(row.cells)) for row in rows]
    points = [(numbers, cells) for numbers, cells in counts if numbers >= 2]
    has_header = _layout_by_header(rows, delimiter) is not None
    text = sum(cells - numbers for numbers, cells in points)
    return has_header and bool(points), len(points), -text, has_header


def _layout_by_header(rows: list[_Row], delimiter: str) -> _Layout | None:
    for index, row in enumerate(rows[:_SAMPLED_LINES]):
        # A first "#" is the title of the rows' numbers, unless it is a cell that they lack.
        is_marked = row.cells[0] == "#" and delimiter.isspace()
        if is_marked:
            below = (each for each in rows[index:][:_SAMPLED_LINES] if not each.is_comment)
            is_marked = all(each.width < len(row.cells) for each in below if each.numeric_columns())
        titles = [_DECORATION.sub("", cell.lower()) for cell in row.cells[is_marked:]]
        x, y, z = (
            [column for column, title in enumerate(titles) if axis.fullmatch(title)][:1]
            for axis in _AXIS_TITLES
        )
        if x and y:
            axes = x + y + z
            named = [titles.index(title) for title in _NAME_TITLES if title in titles]
            last = next((each for each in reversed(rows) if all(map(each.number, axes))), row)
            name = next(iter(named), _first_text_column(last, axes))
            return _Layout(index + 1, axes, name, len(titles))
    return None


def _layout_by_content(file: TextFile, rows: list[_Row]) -> _Layout:
    """Two columns of numbers, perhaps after a third that counts the rows."""
    shapes = Counter(row.numeric_columns() for row in rows[:_SAMPLED_LINES] if not row.is_comment)
    numeric = max(shapes, key=lambda columns: (len(columns) >= 2, shapes[columns]), default=())
    if len(numeric) < 2:
        raise file.error("expected TSPLIB keywords, or rows with an x and a y", rows[0].line)
    axes = numeric[-2:]
    # A row with one of the two is a city with a mistake in it, and no title.
    cities = [row for row in rows if any(map(row.number, axes)) and not row.is_comment]
    if cities[0].cells == [str(len(cities) - 1)]:
        # A first line that only counts the cities.
        del cities[0]
    first = rows.index(cities[0])
    diagonal = (row.number(column) for row, column in zip(cities, numeric, strict=False))
    if len(cities) == len(numeric) > 2 and all(map(_ZERO.fullmatch, diagonal)):
        cause = "this is a matrix, but CSV is for points: save it with numpy.save, or as TSPLIB"
        raise file.error(cause, rows[first].line)
    if len(numeric) > 2:
        ids = [row.cell(numeric[0]) for row in cities]
        is_counting = all(map(str.isdecimal, ids)) and np.ptp(np.array(ids, float)) == len(ids) - 1
        if len(numeric) > 3 or not is_counting or len(set(ids)) < len(ids):
            cause = f"{len(numeric)} columns hold numbers: add a header that names x and y"
            raise file.error(cause, rows[first].line)
    widths = Counter(len(row.cells) for row in cities)
    name = _first_text_column(rows[first], numeric)
    if name is None and len(numeric) > 2:
        name = numeric[0]
    return _Layout(first, axes, name, max(widths.most_common(1)[0][0], axes[-1] + 1))


def _first_text_column(row: _Row, axes: Sequence[int]) -> int | None:
    columns = (column for column, cell in enumerate(row.cells) if cell and not row.number(column))
    return next((column for column in columns if column not in axes), None)


def _is_remark(row: _Row, header: _Row | None, layout: _Layout) -> bool:
    """A comment, a total, the header again, or the units below it."""
    has_number = any(map(row.number, layout.axes))
    if row.is_comment or (row.cells[0].startswith("#") and not has_number):
        return True
    if row.cells[0].lower().rstrip(":") in _TOTALS:
        return True
    if header is None or has_number:
        return False
    is_units = all(_UNIT.fullmatch(row.cell(axis)) for axis in layout.axes)
    return row.cells == header.cells or (is_units and row.line == header.line + 1)


def _decimal_marks(numbers: Iterable[str], delimiter: str) -> set[str]:
    """The marks that some number shows to be decimal. Failing that, what the delimiter implies."""
    used, shown = set(), set()
    for number in numbers:
        for mark, other in (",.", ".,"):
            if mark in number:
                used.add(mark)
                if not _GROUPED[mark].fullmatch(number):
                    shown.add(mark)
                elif number.count(mark) > 1:
                    shown.add(other)
    if shown or len(used) != 1:
        return shown
    return used if used == {"."} or delimiter == ";" else set()


def _coordinate(file: TextFile, row: _Row, column: int, decimal_marks: set[str]) -> float:
    text, quoted = row.number(column), repr(row.cell(column)[:30])
    for mark, grouped in _GROUPED.items():
        if not grouped.fullmatch(text):
            continue
        if len(re.findall("[.,]", text)) > 1 or (decimal_marks and mark not in decimal_marks):
            text = text.replace(mark, "")
            break
        if decimal_marks != {mark}:
            cause = f"the {mark!r} in {quoted} may mark decimals or thousands"
            raise file.error(f"{cause}; write all numbers like 1234.5", row.line)
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        cause = f"{quoted} is not a number" if row.cell(column) else "a coordinate is missing"
        raise file.error(cause, row.line) from None
    if not math.isfinite(number):
        raise file.error(f"{quoted} is not a finite number", row.line)
    if abs(number) > MAX_MAGNITUDE:
        raise file.error(f"a coordinate must be within {MAX_MAGNITUDE:g} of zero", row.line)
    return number
