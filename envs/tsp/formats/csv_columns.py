"""Which columns of a CSV file hold the coordinates, and which the names."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plyground.envs.tsp.formats.csv_cells import SAMPLED_ROWS, Row, as_angle, as_number, as_pair
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.support.errors import PlygroundError

UNIT = re.compile(r"[(\[]?(-+|°|[kcm]?m|mi|ft|in|px|deg|degrees)[)\]]?", re.I)

_AXIS = r"(coord(inate)?s?|pos(ition)?)?{0}(coord(inate)?s?|pos(ition)?|k?m)?"
_PLANE_TITLES = (
    re.compile(_AXIS.format("x") + "|easting"),
    re.compile(_AXIS.format("y") + "|northing"),
    re.compile(_AXIS.format("z")),
)
_GLOBE_TITLES = (re.compile("x?(lon|lng|long|longitude)[xe]?"), re.compile("y?lat(itude)?[yn]?"))
# Two titles are a pair if they differ by one of these, as stop_lon and stop_lat do.
_GLOBE_WORDS = (
    "long/lat lon/lat lng/lat länge/breite laenge/breite lengte/breedte lengde/bredde "
    "długość/szerokość долгота/широта 経度/緯度 经度/纬度 經度/緯度 경도/위도"
)
_PLANE_WORDS = "x/y east/north est/nord ost/nord este/norte rechts/hoch col/row column/row"
_PAIR_TITLE = re.compile("coord|koord|pos|loc|gps|geo|point|wkt|xy|lat.*(lon|lng)|(lon|lng).*lat")
# Few other measures are written to three decimals, in brackets or in degrees.
_LIKE_COORDINATES = re.compile(r"\.\d{3}|,\d{4}|[(\[°º]|\d ?[NSEW]\b")
# A unit in brackets says nothing, but the brackets of "X (longitude)" do.
_DECORATION = re.compile(r"^[xy] ?[(\[](?=(lat|long?|lng)(itude)?\b)|\(.*\)|\[.*\]|[\W_]")
_NAME_TITLES = ("name", "city", "label", "place", "id")
_NAME_LIKE = re.compile(".*name|city|label|place|town|village|stop|station|site|customer|ort|ville")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(rf"(?=.*\d)({_MONTH}|[ap]m|[-/.:,+\s\d]|(?<=\d)(t|z|st|nd|rd|th))+", re.I)
_HOW_TO_NAME = "title them x and y, or lat and lon"


class Layout(NamedTuple):
    """
    Attributes:
        axes: The columns of x, y and perhaps z, or the one column that holds both x and y.
        width: The most cells that a row may have.
        in_degrees: x is a longitude and y a latitude.
        doubt: What the user should be told, because it is a guess.
    """

    first_row: int
    axes: Sequence[int]
    name: int | None
    width: int
    in_degrees: bool = False
    doubt: str = ""


def layout_by_header(rows: list[Row], delimiter: str) -> Layout | None:
    """The usual titles, such as x and y or lat and lon, wherever they stand."""
    for index, row in enumerate(rows[:SAMPLED_ROWS]):
        # A first "#" is the title of the rows' numbers, unless it is a cell that they lack.
        is_marked = row.cells[0] == "#" and delimiter.isspace()
        if is_marked:
            below = (each for each in rows[index:][:SAMPLED_ROWS] if not each.is_comment)
            is_marked = all(each.width < len(row.cells) for each in below if each.numeric_columns())
        titles = _titles(row.cells[is_marked:])
        x, y, z, longitude, latitude = (
            [column for column, title in enumerate(titles) if axis.fullmatch(title)][:1]
            for axis in (*_PLANE_TITLES, *_GLOBE_TITLES)
        )
        if not (x or longitude) or not (y or latitude):
            continue
        cities, plane, globe = rows[index + 1 :], x + y, longitude + latitude
        has_both = len(plane) == len(globe) == 2
        in_degrees = len(globe) == 2 and (not has_both or globe < plane or _alike(cities, x, globe))
        axes = globe if in_degrees else (x or longitude) + (y or latitude) + z
        named = [titles.index(title) for title in _NAME_TITLES if title in titles]
        name = named[0] if named else _name_column(cities, axes, titles)
        repeated = [row.cells[is_marked + axis] for axis in axes if titles.count(titles[axis]) > 1]
        doubt = f"only the first column like {repeated[0]!r} is read" if repeated else ""
        return Layout(index + 1, axes, name, len(titles), in_degrees, doubt)
    return None


def find_layout(file: TextFile, rows: list[Row]) -> Layout:
    """For a file without the usual titles. Columns with other meanings are refused."""
    sample = rows[:SAMPLED_ROWS]
    first = next((index for index, row in enumerate(sample) if holds_point(row)), len(sample))
    above = [index for index in range(first) if not rows[index].numeric_columns()]
    for index in reversed(above if first < len(sample) else []):
        if layout := _layout_by_paired_titles(file, rows, index):
            return layout
    return _layout_by_one_cell(file, rows) or _layout_by_numbers(file, rows)


def holds_point(row: Row) -> bool:
    values = sum(bool(as_number(cell) or as_angle(cell)) for cell in row.cells)
    return not row.is_comment and (values >= 2 or any(map(as_pair, row.cells)))


def _titles(cells: Sequence[str]) -> list[str]:
    return [_DECORATION.sub("", cell.lower()) for cell in cells]


def _alike(cities: list[Row], x: list[int], globe: list[int]) -> bool:
    """Whether x only repeats the longitude or the latitude, as in the exports of GIS programs."""
    row = next(filter(holds_point, cities), None)
    return row is not None and row.cell(x[0])[:4] in [row.cell(axis)[:4] for axis in globe]


def _layout_by_paired_titles(file: TextFile, rows: list[Row], index: int) -> Layout | None:
    titles, cities = _titles(rows[index].cells), rows[index + 1 :]
    first = next(filter(holds_point, cities))
    for words in (_GLOBE_WORDS, _PLANE_WORDS):
        pairs = {
            (column, titles.index(title.replace(one, other)))
            for one, other in (pair.split("/") for pair in words.split())
            for column, title in enumerate(titles)
            if one in title and title.replace(one, other) in titles
        }
        if len(pairs) > 1:
            raise _unnamed(file, rows[index], "there are several pairs of coordinates")
        if not pairs or len(first.cells) > len(titles):
            continue
        in_degrees, axes = words is _GLOBE_WORDS, list(pairs.pop())
        if not in_degrees:
            height = titles[axes[0]].replace("x", "z")
            has_height = height in titles and titles.index(height) != axes[0]
            axes = sorted(axes) + ([titles.index(height)] if has_height else [])
        name = _name_column(cities, axes, titles)
        if name is None and 0 not in axes and _counts_rows(cities[:SAMPLED_ROWS], 0):
            name = 0
        return Layout(index + 1, axes, name, len(titles), in_degrees)
    return None


def _layout_by_one_cell(file: TextFile, rows: list[Row]) -> Layout | None:
    """A column with both coordinates in each cell. Its title or its values must show that."""
    sample, found = [row for row in rows[:SAMPLED_ROWS] if not row.is_comment], []
    for column in range(max((len(row.cells) for row in sample), default=0)):
        cities = [row for row in sample if as_pair(row.cell(column))]
        if not cities:
            continue
        # The header is the nearest row without a digit. A city below it may lack its coordinates.
        above = (row for row in reversed(sample[: sample.index(cities[0])]) if row.cell(column))
        header = next((row for row in above if not re.search(r"\d\W+\d", row.cell(column))), None)
        title = header.cell(column).lower() if header else ""
        is_telling = any(_LIKE_COORDINATES.search(row.cell(column)) for row in cities)
        if _PAIR_TITLE.search(title) or (is_telling and 2 * len(cities) >= len(sample)):
            found.append((column, header, cities[0]))
    if not found:
        return None
    column, header, city = found[0]
    if len(found) > 1:
        raise _unnamed(file, header or city, "there are several pairs of coordinates")
    first = rows.index(header) + 1 if header else rows.index(city)
    name = _name_column(rows[first:], [column], _titles(header.cells if header else []))
    return Layout(first, [column], name, max((header or city).width, city.width))


def _layout_by_numbers(file: TextFile, rows: list[Row]) -> Layout:
    """Two columns of numbers, perhaps after a third that counts the rows."""
    sample = [row for row in rows[:SAMPLED_ROWS] if not row.is_comment]
    shapes = Counter(row.numeric_columns() for row in sample)
    numeric = max(shapes, key=lambda columns: (len(columns) >= 2, shapes[columns]), default=())
    if len(numeric) < 2:
        header = max(sample, key=lambda row: len(row.cells), default=None)
        if (
            header
            and len(header.cells) > 1
            and not header.numeric_columns()
            and header in sample[:-1]
        ):
            raise _unnamed(file, header, "no two columns hold coordinates")
        raise file.error("expected TSPLIB keywords, or rows with an x and a y", rows[0].line)
    axes = numeric[-2:]
    # A row with one of the two is a city with a mistake in it, and no title.
    cities = [row for row in rows if any(map(row.number, axes)) and not row.is_comment]
    if len(cities) > 1 and cities[0].cells in ([str(len(cities) - 1)], ["", "0", "1"]):
        # A first line that only counts the cities, or pandas' numbers for the columns.
        del cities[0]
    first = rows.index(cities[0])
    header = _header_of(rows[:first], axes)
    has_too_many = len(numeric) > 3 or (len(numeric) == 3 and not _counts_rows(cities, numeric[0]))
    if header and (has_too_many or not _may_be_axes(file, header, cities, axes)):
        raise _unnamed(file, header, "cannot tell which columns are the coordinates")
    if has_too_many:
        cause = f"{len(numeric)} columns hold numbers: add a header that names x and y"
        raise file.error(cause, cities[0].line)
    _check_not_another_table(file, cities[:SAMPLED_ROWS], axes)
    name = _name_column(cities, numeric, _titles(header.cells if header else []))
    doubt = _doubt(header, cities[:SAMPLED_ROWS], axes, has_names=name is not None)
    if name is None and len(numeric) > 2:
        name = numeric[0]
    width = Counter(len(row.cells) for row in cities).most_common(1)[0][0]
    return Layout(first, axes, name, max(width, axes[-1] + 1), doubt=doubt)


def _header_of(above: list[Row], axes: Sequence[int]) -> Row | None:
    """The last row above the cities that has a title over each axis, and not just a unit."""
    for row in reversed(above):
        titles = [row.cell(axis) for axis in axes]
        is_remark = row.is_comment and row.cells[0] != "#"
        if all(titles) and not is_remark and not all(map(UNIT.fullmatch, titles)):
            return None if all(map(as_number, titles)) else row
    return None


def _may_be_axes(file: TextFile, header: Row, cities: list[Row], axes: Sequence[int]) -> bool:
    """Whether unknown titles, such as `a` and `b` or `V1` and `V2`, may stand over coordinates."""
    one, other = (title.rstrip("0123456789") for title in _titles([*map(header.cell, axes)]))
    sample = cities[:SAMPLED_ROWS]
    precise = sum(all(_LIKE_COORDINATES.search(row.cell(each)) for each in axes) for row in sample)
    # Without any delimiter but spaces, a sentence above the data looks like a header.
    is_prose = " ".join(header.cells) == " ".join(file.lines[header.line - 1].split())
    is_prose &= "\t" not in file.lines[header.line - 1] and len(header.cells) != len(
        sample[0].cells
    )
    are_symbols = one == other or len(one) == len(other) == 1
    return are_symbols or is_prose or len(sample[0].cells) == 2 or 2 * precise > len(sample)


def _check_not_another_table(file: TextFile, rows: list[Row], axes: Sequence[int]) -> None:
    """Two shapes that have two columns of numbers, and no points."""
    if axes[0] >= 2 and not any(row.number(0) or row.number(1) for row in rows):
        origins, targets = ({row.cell(column) for row in rows} for column in (0, 1))
        if origins & targets - {""} and all(row.cell(0) != row.cell(1) for row in rows):
            cause = "this is a table of legs, from one place to another"
            raise file.error(
                f"{cause}: give a matrix, or a row with x and y for each", rows[0].line
            )
    if axes[1] - axes[0] > 1 and len(rows) > 2 and _counts_rows(rows, axes[0]):
        cause = "one of the two columns of numbers only counts the rows"
        raise file.error(f"{cause}: add a header that names x and y", rows[0].line)


def _doubt(header: Row | None, cities: list[Row], axes: Sequence[int], has_names: bool) -> str:
    if header and not header.is_comment:
        x, y = (repr(header.cell(axis)[:30]) for axis in axes)
        return f"the columns {x} and {y} are read as x and y on a plane; to be sure, {_HOW_TO_NAME}"
    others = [row.cell(axis) for row in cities[1:] for axis in axes]
    if cities[0].cells == ["0", "1"] and others and all("." in cell for cell in others):
        return "the first row, 0 and 1, is read as a city; if it is a header, change it to x and y"
    like_degrees = re.compile(r"-?(1[0-7]\d|\d?\d)[.,]\d\d+")
    if not all(map(like_degrees.fullmatch, others)) or all(cell[0] == "0" for cell in others):
        return ""
    # Unlike made-up points, the towns of a region are nearer to each other than to zero.
    sizes = np.array([abs(float(cell.replace(",", "."))) for cell in others]).reshape(-1, 2)
    if has_names or (np.ptp(sizes, axis=0) < sizes.min(axis=0)).any():
        return "the numbers are read as x and y on a plane; if degrees, title them lat and lon"
    return ""


def _counts_rows(rows: list[Row], column: int) -> bool:
    ids = [row.cell(column) for row in rows]
    is_whole = all(map(str.isdecimal, ids)) and len(set(ids)) == len(ids)
    return is_whole and bool(np.ptp(np.array(ids, float)) == len(ids) - 1)


def _name_column(rows: list[Row], taken: Sequence[int], titles: list[str]) -> int | None:
    """The column of text that is most like names: with letters, not dates, and seldom repeated."""
    cities = [row for row in rows[:SAMPLED_ROWS] if holds_point(row)]
    ranks = []
    for column in range(max((len(row.cells) for row in cities), default=0)):
        texts = [row.cell(column) for row in cities if row.cell(column) and not row.number(column)]
        texts = [text for text in texts if not _DATE.fullmatch(text) and not as_pair(text)]
        if column not in taken and 2 * len(texts) >= len(cities):
            is_titled = column < len(titles) and bool(_NAME_LIKE.fullmatch(titles[column]))
            has_letters = any(map(str.isalpha, texts[0]))
            ranks.append((has_letters, len(set(texts)) > 0.7 * len(texts), is_titled, -column))
    return -max(ranks)[-1] if ranks else None


def _unnamed(file: TextFile, header: Row, cause: str) -> PlygroundError:
    listed = ", ".join(repr(cell[:30]) for cell in header.cells[:20] if cell)
    advice = f"{_HOW_TO_NAME}, or give a square matrix of distances"
    return file.error(f"{cause}; the columns are {listed}: {advice}", header.line)
