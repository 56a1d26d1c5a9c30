"""Which columns of a CSV file hold the coordinates. Titles say so, or the user does."""

import re
from collections import Counter

import numpy as np

from plyground.envs.tsp.formats.csv_cells import as_degrees, as_pair, is_value, value_columns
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
_WHOLE = re.compile(r"[0-9]+([.,]0+|[.,][0-9]+e\+0[0-9])?")
_ORDERS = "x,y or lat,lon or lon,lat"
_BY_COLUMN = "x=COLUMN,y=COLUMN or lat=COLUMN,lon=COLUMN"


def find_columns(
    file: TextFile, rows: list[Row], separator: str
) -> tuple[Row | None, list[Row], Axes]:
    """The header if there is one, the rows below it, and their coordinates."""
    roles, sample = _read_roles(file), rows[:SAMPLED_ROWS]
    header = find_header(sample, separator)
    if any(roles.values()):
        axes = {role: _column_named(file, name, sample) for role, name in roles.items()}
    elif header:
        choices = _titled_axes(header.cells)
        axes, *others = [each for each in choices if roles.keys() <= each.keys()] or choices
        if others:
            cause = f"there are several pairs of coordinates; {_listed(header)}"
            raise file.doubt(cause, _BY_COLUMN, header.line)
        if not roles.keys() <= axes.keys():
            axes = _in_order(file, [*roles], sorted(axes.values()), header)
        axes = {role: axes[role] for role in axes if role in roles or not roles}
    else:
        columns = _number_columns(file, rows, max(len(roles), 2))
        header, rows = _part_titles(rows, columns[-2:], separator)
        order = [*roles] or _by_compass(rows[0].cell(columns[0]))
        axes = _in_order(file, order or ["x", "y"], columns, header or rows[0])
        if not order and (cause := _doubt(header, rows[:SAMPLED_ROWS], *columns)):
            raise file.doubt(cause, _ORDERS, (header or rows[0]).line)
        return header, rows, axes
    if header is None:
        return *_part_titles(rows, list(axes.values()), separator), axes
    return header, [row for row in rows if row.line > header.line], axes


def find_header(rows: list[Row], separator: str) -> Row | None:
    """The first row whose titles name coordinates."""
    widths = {len(row.cells) for row in rows if separator == " " and holds_point(row)}
    for row in rows:
        # Between spaces, a sentence is no header unless it has a word for each column.
        words = row.cells[0].split() if len(row.cells) == 1 else row.cells
        forms = [each for each in (words, words[words[0] == "#" :]) if len(each) in widths]
        for cells in forms if widths else [row.cells]:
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
    columns, found = {title: column for column, title in enumerate(titles)}, []
    for roles, words in _PAIRED_WORDS.items():
        for one, other in (pair.split("/") for pair in words.split()):
            for column, title in enumerate(titles):
                if one in title and (partner := title.replace(one, other)) in columns:
                    found.append(dict(zip(roles, (column, columns[partner]), strict=True)))
                    if one == "x" and title.replace("x", "z") in columns:
                        found[-1]["z"] = columns[title.replace("x", "z")]
    for column, title in enumerate(titles):
        if both := re.fullmatch(r"\w*?(lat|lon)(?:and)?(?!\1)(lat|lon)|(x)(y)", title):
            found.append(dict.fromkeys(filter(None, both.groups()), column))
    return [axes for axes in found if all(titles[axes[role]] == role for role in axes)] or found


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


def _column_named(file: TextFile, name: str, sample: list[Row]) -> int:
    """By its number from 1, or by its title in the widest row that has it."""
    if re.fullmatch("[1-9][0-9]{0,3}", name):
        return int(name) - 1
    for row in sorted(sample, key=lambda row: -len(row.cells)):
        if name in (titles := [cell.lower() for cell in row.cells]):
            return titles.index(name)
    raise file.error(f"no column has the title {name!r}")


def _number_columns(file: TextFile, rows: list[Row], wanted: int) -> list[int]:
    """Without one that counts the rows. A column of pairs stands twice."""
    cities = [row for row in rows[:SAMPLED_ROWS] if holds_point(row)]
    if not cities:
        widest = max(rows[:SAMPLED_ROWS], key=lambda row: len(row.cells))
        cause = "expected TSPLIB keywords, a matrix, or rows with an x and a y"
        raise file.error(f"{cause}; {_listed(widest)}", widest.line)
    cities = [row for row in cities if not row.cells[0].startswith("#")] or cities
    columns = list(Counter(map(value_columns, cities)).most_common(1)[0][0])
    pairs = [column for column, cell in enumerate(cities[-1].cells) if as_pair(cell)]
    if pairs and (len(columns) < 2 or re.search(r"[.(\[°]", cities[-1].cell(pairs[0]))):
        return pairs * 2
    if len(columns) != wanted + 1:
        return columns
    cells = filter(is_value, (row.cell(columns[0]) for row in rows if row.cells[1:]))
    ids = np.sort(
        [float(cell.replace(",", ".")) if _WHOLE.fullmatch(cell) else np.nan for cell in cells]
    )
    return columns[1:] if (np.diff(ids) == 1).all() else columns


def _by_compass(cell: str) -> list[str]:
    """The N, S, E or W of the first angle says which that is."""
    letter = re.search("[NSEW]", cell) if as_degrees((as_pair(cell) or [cell])[0]) else None
    return [] if letter is None else ["lat", "lon"] if letter[0] in "NS" else ["lon", "lat"]


def _in_order(file: TextFile, roles: list[str], columns: list[int], top: Row) -> Axes:
    if len(roles) != len(columns):
        cause = f"cannot tell which columns are the coordinates; {_listed(top)}"
        raise file.doubt(cause, f"{_BY_COLUMN} or matrix or set", top.line)
    return dict(zip(roles, columns, strict=True))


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
        return f"column {x + 1} holds two numbers, and no title names them"
    if header:
        return f"its titles name no coordinates; {_listed(header)}. If it holds points"
    places = [{row.cell(column) for row in rows} - {""} for column in (0, 1)]
    is_legs = x >= 2 and places[0] & places[1] and all(row.cell(0) != row.cell(1) for row in rows)
    if is_legs or y - x > 1:
        return f"columns {x + 1} and {y + 1} hold the only numbers, and may be no coordinates"
    cells = [row.cell(axis) for row in rows if holds_point(row) for axis in (x, y)]
    if rows[0].cells == ["0", "1"] and cells[2:] and all("." in cell for cell in cells[2:]):
        return "the first row, 0 and 1, may be a header, to be changed to x and y. If it is a city"
    if not all(re.fullmatch(r"[-+]?(1[0-7]\d|\d?\d)([.,]\d+)?", cell) for cell in cells):
        return "its angles have no titles" if any(map(as_degrees, cells)) else ""
    sizes = np.array([abs(float(cell.replace(",", "."))) for cell in cells]).reshape(-1, 2)
    is_fine = 2 * sum(bool(re.search(r"[.,]\d\d", cell)) for cell in cells) > len(cells)
    # Unlike made-up points, the towns of a region have names, or lie close and far from zero.
    has_names = any(cell and not is_value(cell) for cell in rows[0].cells)
    is_region = has_names or (np.ptp(sizes, axis=0) < sizes.min(axis=0)).any()
    is_degrees = is_fine and is_region and sizes.max() > 1 and len(sizes) > 1
    return "the numbers may be degrees, or lie on a plane" if is_degrees else ""


def _listed(row: Row) -> str:
    return "the columns are " + ", ".join(repr(cell[:30]) for cell in row.cells[:12] if cell)
