"""Which columns of a CSV file hold the coordinates. Titles say so, or the user does."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from plyground.envs.tsp.formats.csv_cells import as_angle, as_pair, is_value, value_columns
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.support.errors import PlygroundError
from plyground.support.tables import SAMPLED_ROWS, Row

# The column of x, y and perhaps z, or of lon and lat. Two that share a column are in its order.
Axes = dict[str, int]

UNIT = re.compile(r"[(\[]?(-+|°|[kcm]?m|mi|ft|in|px|deg|degrees)[)\]]?", re.I)

# Two titles are a pair if they differ by one of these, as stop_lon and stop_lat do.
_PAIRED_WORDS = {
    ("lon", "lat"): "lon/lat länge/breite laenge/breite lengte/breedte lengde/bredde "
    "długość/szerokość долгота/широта 経度/緯度 经度/纬度 經度/緯度 경도/위도",
    ("x", "y"): "x/y east/north est/nord ost/nord este/norte rechts/hoch col/row column/row",
}
# In this order, these leave the bare word of a title such as "X (longitude)" or "y_coord (km)".
_SPELLINGS = (
    (r"^[xy] ?[(\[](?=(lat|long?|lng)(itude)?\b)|\(.*\)|\[.*\]|[\W_]", ""),
    (r"longitude|long|lng", "lon"),
    (r"latitude", "lat"),
    (r"^(?:coord(?:inate)?s?|pos(?:ition)?)?([xyz])(coord(inate)?s?|pos(ition)?|k?m)?$", r"\1"),
    (r"^[xy]?(lon|lat)[xyen]?$", r"\1"),
)
_ROLE = r"(x|y|z|lat|lon)"
_ORDERS = "x,y or lat,lon or lon,lat"
_BY_COLUMN = "x=COLUMN,y=COLUMN or lat=COLUMN,lon=COLUMN"


class Layout(NamedTuple):
    """`rows` are those below the titles: cities, and perhaps remarks among them."""

    header: Row | None
    rows: list[Row]
    axes: Axes


def find_layout(file: TextFile, rows: list[Row], separator: str) -> Layout:
    wanted, sample = _read_roles(file), rows[:SAMPLED_ROWS]
    header = find_header(sample, separator)
    if any(wanted.values()):
        header, axes = _named_axes(file, sample, header, wanted)
    elif header:
        axes = _choose(file, header, sample, list(wanted))
    else:
        return _untitled_layout(file, rows, separator, list(wanted))
    if header is None:
        return Layout(*_part_titles(rows, list(axes.values()), separator), axes)
    return Layout(header, [row for row in rows if row.line > header.line], axes)


def find_header(rows: list[Row], separator: str) -> Row | None:
    """The first row whose titles name coordinates."""
    widths = {len(row.cells) for row in rows if separator == " " and holds_point(row)}
    for row in rows:
        forms = [row.cells]
        if widths:
            # Between spaces, a sentence is no header unless it has a word for each column.
            words = row.cells[0].split() if len(row.cells) == 1 else row.cells
            forms = [each for each in (words, words[words[0] == "#" :]) if len(each) in widths]
        for cells in forms:
            if len(value_columns(row)) < 2 and _titled_axes(cells):
                return Row(row.line, cells)
    return None


def holds_point(row: Row) -> bool:
    return len(value_columns(row)) >= 2 or any(map(as_pair, row.cells))


def plain_title(cell: str) -> str:
    title = cell.lower()
    for pattern, replacement in _SPELLINGS:
        title = re.sub(pattern, replacement, title)
    return title


def _titled_axes(cells: list[str]) -> list[Axes]:
    """Every way in which these titles name coordinates. Bare words count before longer titles."""
    titles = list(map(plain_title, cells))
    found: dict[bool, list[Axes]] = {True: [], False: []}
    for (roles, words), (column, title) in itertools.product(
        _PAIRED_WORDS.items(), enumerate(titles)
    ):
        for one, other in (pair.split("/") for pair in words.split()):
            if one in title and (partner := title.replace(one, other)) in titles:
                axes = dict(zip(roles, (column, titles.index(partner)), strict=True))
                if one == "x" and title.replace("x", "z") in titles:
                    axes["z"] = titles.index(title.replace("x", "z"))
                found[title in roles] += [axes] * (axes not in found[title in roles])
    for column, title in enumerate(titles):
        if both := re.fullmatch(r"\w*?(lat|lon)(?:and)?(?!\1)(lat|lon)|(x)(y)", title):
            found[False].append(dict.fromkeys(filter(None, both.groups()), column))
    return found[True] or found[False]


def _read_roles(file: TextFile) -> dict[str, str]:
    """From `lat,lon` or `x=East,y=3`: each coordinate, with its column if that is given."""
    parts = re.split(rf"[,/\s]+(?={_ROLE}\s*(?:[=,/\s]|$))", file.read_as.strip().lower())[::2]
    pairs = [[word.strip() for word in part.partition("=")[::2]] for part in parts if part]
    roles = {pair[0]: pair[1] for pair in pairs}
    is_whole = sorted(role for role, _ in pairs) in (["x", "y"], ["x", "y", "z"], ["lat", "lon"])
    if pairs and not (is_whole and len(set(map(bool, roles.values()))) == 1):
        choices = f"matrix, set, {_ORDERS}, or {_BY_COLUMN}"
        raise PlygroundError(f"--read-as must be {choices}, not {file.read_as!r}")
    return roles


def _named_axes(
    file: TextFile, sample: list[Row], header: Row | None, wanted: dict[str, str]
) -> tuple[Row | None, Axes]:
    """Columns go by their titles, or by their numbers from 1."""
    if all(re.fullmatch("[1-9][0-9]{0,3}", column) for column in wanted.values()):
        return header, {role: int(column) - 1 for role, column in wanted.items()}
    for row in [header, *sample] if header else sample:
        titles = [cell.lower() for cell in row.cells]
        if all(title in titles for title in wanted.values()):
            return row, {role: titles.index(title) for role, title in wanted.items()}
    raise file.error(f"no row has the titles {' and '.join(map(repr, wanted.values()))}")


def _choose(file: TextFile, header: Row, sample: list[Row], roles: list[str]) -> Axes:
    choices = _titled_axes(header.cells)
    choices = [axes for axes in choices if roles and roles[0] in axes] or choices
    if [len(axes) for axes in choices] == [2, 2] and "lon" in choices[0] and "x" in choices[1]:
        # GIS programs export the degrees twice, once as x and y.
        city = next((row for row in sample if row.line > header.line and holds_point(row)), header)
        globe, plane = ({city.cell(each)[:4] for each in axes.values()} for axes in choices)
        choices = choices[:1] if globe == plane else choices
    if len(choices) > 1:
        cause = f"there are several pairs of coordinates; {_listed(header)}"
        raise file.doubt(cause, _BY_COLUMN, header.line)
    if roles and not choices[0].keys() >= set(roles):
        return _in_order(file, roles, sorted(choices[0].values()))
    return {role: column for role, column in choices[0].items() if role in roles or not roles}


def _untitled_layout(file: TextFile, rows: list[Row], separator: str, roles: list[str]) -> Layout:
    """Two bare columns of numbers are x and y. Anything more doubtful needs `roles`."""
    cities = [row for row in rows[:SAMPLED_ROWS] if holds_point(row)]
    if not cities:
        widest = max(rows[:SAMPLED_ROWS], key=lambda row: len(row.cells))
        cause = "expected TSPLIB keywords, a matrix, or rows with an x and a y"
        is_table = len(widest.cells) > 1 and separator != " "
        raise file.error(f"{cause}; {_listed(widest)}" if is_table else cause, widest.line)
    cities = [row for row in cities if not row.cells[0].startswith("#")] or cities
    columns = list(Counter(map(value_columns, cities)).most_common(1)[0][0])
    pairs = [column for column, cell in enumerate(cities[-1].cells) if as_pair(cell)]
    if pairs and (len(columns) < 2 or re.search(r"[.(\[°]", cities[-1].cell(pairs[0]))):
        columns = pairs * 2
    elif len(columns) == max(len(roles), 2) + 1 and _counts_rows(rows, columns[0]):
        del columns[0]
    header, rows = _part_titles(rows, columns[-2:], separator)
    line = (header or cities[0]).line
    if len(columns) != max(len(roles), 2):
        cause = f"cannot tell which columns are the coordinates; {_listed(header or cities[0])}"
        others = "" if header else " or matrix or set"
        raise file.doubt(cause, _BY_COLUMN + others, line)
    first = as_angle((as_pair(rows[0].cell(columns[0])) or [rows[0].cell(columns[0])])[0])
    if not roles and first and first.compass:
        roles = ["lat", "lon"] if first.compass in "NS" else ["lon", "lat"]
    if not roles and (cause := _doubt(header, rows[:SAMPLED_ROWS], *columns)):
        raise file.doubt(cause, _ORDERS, line)
    return Layout(header, rows, _in_order(file, roles or ["x", "y"], columns))


def _in_order(file: TextFile, roles: list[str], columns: list[int]) -> Axes:
    if len(roles) > len(columns):
        raise file.error(f"it has {len(columns)} coordinates, not {len(roles)}")
    return dict(zip(roles, columns, strict=False))


def _part_titles(rows: list[Row], axes: list[int], separator: str) -> tuple[Row | None, list[Row]]:
    """The row of unknown titles, if there is one, and the rows of cities."""

    def is_city(row: Row) -> bool:
        """A row with just one coordinate is a city with a mistake in it."""
        found = [is_value(cell) or bool(as_pair(cell)) for cell in map(row.cell, axes)]
        return all(found) and len(row.cells) <= width if row.cells[0][:1] == "#" else any(found)

    width = len(rows[len(rows) // 2].cells)
    first = next((index for index, row in enumerate(rows) if is_city(row)), 0)
    # A line that only counts the cities, or pandas' numbers for the columns.
    if rows[first + 1 :] and rows[first].cells in ([str(len(rows) - first - 1)], ["", "0", "1"]):
        first += 1
    for index, row in enumerate(rows[:first]):
        titles = [row.cell(axis) for axis in axes]
        is_prose = re.match("#.", row.cells[0]) or (separator == " " and len(row.cells) != width)
        is_silent = all(UNIT.fullmatch(title) or is_value(title) for title in titles)
        if all(titles) and not is_prose and not is_silent:
            return row, rows[index + 1 :]
    return None, rows[first:]


def _doubt(header: Row | None, rows: list[Row], x: int, y: int) -> str:
    """Why two columns without known titles may be something else than x and y."""
    if x == y:
        return (
            f"column {x + 1} holds two numbers, such as {rows[0].cell(x)[:40]!r}, in no set order"
        )
    if header:
        titles = f"{header.cell(x)[:30]!r} and {header.cell(y)[:30]!r}"
        return f"the titles {titles} name no coordinates; {_listed(header)}. If they are points"
    if y - x > 1:
        return f"columns {x + 1} and {y + 1} hold the only numbers, and may be no coordinates"
    places = [{row.cell(column) for row in rows} - {""} for column in (0, 1)]
    if x >= 2 and places[0] & places[1] and all(row.cell(0) != row.cell(1) for row in rows):
        return "this looks like a table of legs, where a matrix is needed. If it holds points"
    cells = [row.cell(axis) for row in rows if holds_point(row) for axis in (x, y)]
    if rows[0].cells == ["0", "1"] and cells[2:] and all("." in cell for cell in cells[2:]):
        return "the first row, 0 and 1, may be a header, to be changed to x and y. If it is a city"
    if not all(re.fullmatch(r"[-+]?(1[0-7]\d|\d?\d)([.,]\d+)?", cell) for cell in cells):
        return ""
    sizes = np.array([abs(float(cell.replace(",", "."))) for cell in cells]).reshape(-1, 2)
    is_fine = 2 * sum(bool(re.search(r"[.,]\d\d", cell)) for cell in cells) > len(cells)
    # Unlike made-up points, the towns of a region have names, or lie close and far from zero.
    has_names = any(cell and not is_value(cell) for cell in rows[0].cells)
    is_region = has_names or (np.ptp(sizes, axis=0) < sizes.min(axis=0)).any()
    is_degrees = is_fine and is_region and sizes.max() > 1 and len(sizes) > 1
    return "the numbers may be degrees, or lie on a plane" if is_degrees else ""


def _counts_rows(rows: list[Row], column: int) -> bool:
    """Whether a column's numbers are whole, with no gap or repeat."""
    cells = (row.cell(column) for row in rows if row.cells[1:] and is_value(row.cell(column)))
    ids = [re.fullmatch(r"([0-9]{1,9})([.,]0+(e\+00)?)?", cell) for cell in cells]
    numbers = sorted(int(each[1]) for each in ids if each)
    return all(ids) and numbers == list(range(numbers[0], numbers[0] + len(ids)))


def _listed(row: Row) -> str:
    return "the columns are " + ", ".join(repr(cell[:30]) for cell in row.cells[:12] if cell)
