"""Files that hold a set of instances: text with one on each line, and `.npz`."""

import itertools
import re
import zipfile
import zlib
from pathlib import Path

import numpy as np

from plyground.envs.arrays import Floats, Words
from plyground.envs.tsp.formats.csv_cells import as_number
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.instance_set import MAX_BYTES, InstanceSet
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path

_TOUR_MARK = "output"
# With fewer numbers, a line is more likely one city's coordinates and other columns.
_FEWEST_NUMBERS = 8
# An empty row or a comment, but not a spreadsheet's error, such as #DIV/0! or #N/A.
_REMARK = re.compile(r"[\s,;]*$|\s*#(?![A-Z]+[/!?]|#+[\s,;]+[\d.])")
_SEPARATORS = str.maketrans(',;|"', "    ")
_DECIMAL_COMMAS = re.compile(r'\d,\d+([;|\s]+|"[,;\s]+")-?\d+,\d')
_SET_TITLES = re.compile(r"\W*x_?([01])\W+y_?\1\W+x_?\d\W+y_?\d\W+x_?\d", re.I)
_MOST_TITLES, _SAMPLED_LINES = 20, 5


def read_archive(location: Path) -> InstanceSet:
    """An `.npz` file: its array `locs`, as RL4CO names it, or else its only array."""
    path = user_path(location)
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if "locs.npy" not in names and len(names) != 1:
                raise PlygroundError(f"it must hold one array, or one named locs, not {names}")
            member = archive.getinfo("locs.npy" if "locs.npy" in names else names[0])
            if member.file_size > MAX_BYTES:
                raise PlygroundError(f"the limit is {MAX_BYTES >> 20} MB")
            with archive.open(member) as file:
                return InstanceSet(np.lib.format.read_array(file, allow_pickle=False))
    except PlygroundError as error:
        raise PlygroundError(f"{path}: {error}") from None
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", "") or "it is not a whole .npz file of numbers"
        raise PlygroundError(f"{path}: cannot be read: {cause}") from None


def read_lines(file: TextFile) -> InstanceSet | None:
    """Lines of `x1 y1 x2 y2 ...`, perhaps with `output` and a tour. None for other text."""
    numbered = enumerate(file.lines, start=1)
    lines = [(number, text) for number, text in numbered if not _REMARK.match(text)]
    titles = list(itertools.takewhile(lambda line: _is_title(line[1]), lines[:_MOST_TITLES]))
    lines = lines[len(titles) :]
    is_declared = file.read_as == "set" or any(_SET_TITLES.match(text) for _, text in titles)
    header = titles[-1][1] if titles else ""
    if not is_declared and (file.read_as or not lines or not _is_a_set(file, header, lines)):
        return None
    if not lines:
        raise file.error("expected an instance on each line: x1 y1 x2 y2 ...")
    has_tours = _TOUR_MARK in lines[0][1].lower()
    points: list[Floats] = []
    tours = []
    for number, text in lines:
        coordinates, mark, stops = text.lower().partition(_TOUR_MARK)
        numbers = _numbers(coordinates)
        if numbers is None or not np.isfinite(numbers).all():
            raise file.error("every coordinate must be a finite number", number)
        if len(numbers) % 2 or (points and len(numbers) != len(points[0])):
            wanted = f"{len(points[0])}, as on the first line" if points else "an x and a y a city"
            raise file.error(f"it has {len(numbers)} coordinates, and needs {wanted}", number)
        if bool(mark) != has_tours:
            raise file.error(f"either every line or none has '{_TOUR_MARK}' and a tour", number)
        points.append(numbers)
        if has_tours:
            tours.append(_read_tour(file, number, stops, len(numbers) // 2))
    try:
        return InstanceSet(
            np.reshape(points, (len(lines), -1, 2)), np.array(tours) if tours else None
        )
    except PlygroundError as error:
        raise file.error(str(error)) from None


def _is_title(text: str) -> bool:
    """Mostly words, or pandas' numbers for the columns."""
    words = text.translate(_SEPARATORS).split(maxsplit=_MOST_TITLES)[:_MOST_TITLES]
    is_count = words == [str(column) for column in range(max(len(words), _FEWEST_NUMBERS))]
    is_words = len(words) < 2 or 2 * sum(bool(as_number(word)) for word in words) <= len(words)
    return (is_count or is_words) and not re.search(rf"{_TOUR_MARK}\W+\d+\W+\d", text.lower())


def _is_a_set(file: TextFile, header: str, lines: list[tuple[int, str]]) -> bool:
    """Without tours, only lines of points in the unit square that cannot be a matrix are a set."""
    if _TOUR_MARK in lines[0][1].lower():
        return True
    first, *others = (_numbers(text) for _, text in lines[:_SAMPLED_LINES])
    if first is None or len(first) < _FEWEST_NUMBERS or len(first) % 2:
        return False
    if len(header.translate(_SEPARATORS).split()) >= len(first):
        # The columns have titles of their own.
        return False
    rows = [first, *(each for each in others if each is not None)]
    is_triangle = len(rows) > 1 and len(rows[1]) == len(first) - 1
    has_blanks = len(lines) == len(first) + 1 and re.match(r'\t|[ "]*[,;]', lines[0][1])
    diagonal = {row[city] for city, row in enumerate(rows) if city < len(row)}
    is_matrix = is_triangle or has_blanks or (len(rows) > 1 and len(diagonal) == 1)
    if is_matrix or any(((row < 0) | (row > 1)).any() for row in rows):
        return False
    if len(lines) == len(first):
        raise file.doubt("it has as many lines as numbers on a line", "matrix or set")
    if len(lines) == 2 and np.isfinite(rows[-1]).sum() == len(first):
        cause = "if these two lines hold every x and then every y, transpose them"
        raise file.doubt(f"{cause}. If they are two instances", "set")
    return True


def _numbers(text: str) -> Floats | None:
    if "." not in text and _DECIMAL_COMMAS.search(text):
        # Something else parts the numbers, so commas mark their decimals.
        text = text.replace(",", ".")
    try:
        return np.array(text.translate(_SEPARATORS).split(), np.float64)
    except ValueError:
        return None


def _read_tour(file: TextFile, number: int, text: str, cities: int) -> Words:
    stops = _numbers(text)
    if stops is not None and len(stops) == cities + 1 and stops[0] == stops[-1]:
        stops = stops[:-1]
    if stops is None or not np.array_equal(np.sort(stops), np.arange(1, cities + 1)):
        raise file.error(f"the tour must hold each city from 1 to {cities} once", number)
    return stops.astype(np.int64) - 1


def format_lines(instances: InstanceSet, tours: Words) -> str:
    """What `read_lines` reads: the first instances of the set, each with its tour."""
    return "".join(
        f"{' '.join(map(repr, points.ravel().tolist()))} {_TOUR_MARK} "
        f"{' '.join(map(str, [*(tour + 1).tolist(), tour[0] + 1]))}\n"
        for points, tour in zip(instances.points, tours, strict=False)
    )
