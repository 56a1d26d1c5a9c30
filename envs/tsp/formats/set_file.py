"""Files that hold a set of instances: text with one on each line, and `.npz`."""

import re
import zipfile
import zlib
from pathlib import Path

import numpy as np

from plyground.envs.arrays import Floats, Words
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.instance_set import MAX_BYTES, InstanceSet
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path

_TOUR_MARK = "output"
# With fewer numbers, a line is more likely one city's coordinates and other columns.
_FEWEST_NUMBERS = 8
# An empty row or a comment, but not a spreadsheet's error, such as #DIV/0! or #N/A.
_REMARK = re.compile(r"[\s,;]*$|\s*#(?![A-Z]+[/!?]|#+[\s,;]+[\d.])")
_SEPARATORS = str.maketrans(',;"', "   ")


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
    if not lines or not _is_a_set(file, [text for _, text in lines]):
        return None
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
    if len(lines) == 2 and not has_tours:
        file.warn("it is read as two instances; if it holds every x and then every y, transpose it")
    try:
        return InstanceSet(
            np.reshape(points, (len(lines), -1, 2)), np.array(tours) if tours else None
        )
    except PlygroundError as error:
        raise file.error(str(error)) from None


def _is_a_set(file: TextFile, lines: list[str]) -> bool:
    coordinates, mark, _ = lines[0].lower().partition(_TOUR_MARK)
    numbers = _numbers(coordinates)
    if numbers is None or len(numbers) < (2 if mark else _FEWEST_NUMBERS):
        return False
    if mark:
        return True
    # Without tours the text could be a matrix, which starts with a 0 or is seldom so small.
    if len(numbers) % 2 or numbers[0] == 0 or (numbers < 0).any() or (numbers > 1).any():
        return False
    if len(lines) in (len(numbers), len(numbers) + 1):
        second = _numbers(lines[1])
        is_triangle = second is not None and len(second) == len(numbers) - 1
        if is_triangle or re.match(r'\t|[ "]*[,;]', lines[0]):
            return False
    if len(lines) == len(numbers):
        file.warn(
            "it has as many lines as numbers on a line, so it is read as a matrix of distances; "
            "if it is a set of instances, save it as a .npy array"
        )
    return len(lines) != len(numbers)


def _numbers(text: str) -> Floats | None:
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
