"""A reader for TSPLIB's `.tsp` and `.atsp` files."""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Floats
from plyground.envs.tsp import distances
from plyground.envs.tsp.formats.text_file import Line, TextFile
from plyground.envs.tsp.instance import MAX_CITIES, MAX_MAGNITUDE, MAX_MATRIX_CITIES, Instance

# For each EDGE_WEIGHT_TYPE, its metric and the coordinates that a city has.
_METRICS = {
    "EUC_2D": (distances.ROUNDED, 2),
    "EUC_3D": (distances.ROUNDED, 3),
    "CEIL_2D": (distances.CEILING, 2),
    "MAN_2D": (distances.MANHATTAN, 2),
    "MAN_3D": (distances.MANHATTAN, 3),
    "MAX_2D": (distances.MAXIMUM, 2),
    "MAX_3D": (distances.MAXIMUM, 3),
    "ATT": (distances.PSEUDO_EUCLIDEAN, 2),
    "GEO": (distances.GEOGRAPHICAL, 2),
}
# For each triangle, whether read by rows it is the lower one, and whether it has the diagonal.
# Symmetry makes one triangle by columns the same as the other by rows.
_TRIANGLES = {
    "UPPER_ROW": (False, False),
    "LOWER_ROW": (True, False),
    "UPPER_DIAG_ROW": (False, True),
    "LOWER_DIAG_ROW": (True, True),
    "UPPER_COL": (True, False),
    "LOWER_COL": (False, False),
    "UPPER_DIAG_COL": (True, True),
    "LOWER_DIAG_COL": (False, True),
}
_LEAST_SPACING = 2.0
_KEYWORDS = ("TYPE", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT", "NAME")
_IGNORED = ("COMMENT", "NODE_COORD_TYPE", "DISPLAY_DATA_TYPE")
_SECTIONS = ("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION")
_HEADING = re.compile(r"(?!nan\b|inf\b|infinity\b)([a-z_]+)\s*:?\s*(.*)", re.IGNORECASE)
_ANY_KEYWORD = re.compile(
    r"\s*((NAME|TYPE|COMMENT|DIMENSION)\s*:|DIMENSION\s+\d|EDGE_WEIGHT_|\w+_SECTION)", re.IGNORECASE
)
_TELLTALE = re.compile(r"\s*(EDGE_WEIGHT_|NODE_COORD_|TOUR_SECTION)", re.IGNORECASE)


class _Entry(NamedTuple):
    """A keyword or a section: its own line, without the name, and the lines of data below it."""

    heading: Line
    data: list[Line]


def is_tsplib(file: TextFile) -> bool:
    """By its keywords, since files of bare points are named `.tsp` too."""
    keywords = _ANY_KEYWORD if file.suffix in (".tsp", ".atsp") else _TELLTALE
    return any(map(keywords.match, file.lines))


def read_tsplib(file: str | Path | TextFile) -> Instance:
    return _Reader(file if isinstance(file, TextFile) else TextFile(file)).instance()


def _is_erased_by_rounding(table: Floats) -> bool:
    """Whether coordinates have fractions, and neighbouring cities are only a few units apart."""
    spacing = np.ptp(table, axis=0).max() / math.sqrt(len(table))
    return bool(0 < spacing < _LEAST_SPACING and (table % 1).any())


class _Reader:
    def __init__(self, file: TextFile) -> None:
        self.file, self.error = file, file.error
        self.entries: dict[str, _Entry] = {}
        section: list[Line] | None = None
        for number, text in enumerate(file.lines, start=1):
            line = Line(number, text.strip())
            if line.text:
                self.last_line = number
            if heading := _HEADING.fullmatch(line.text):
                name = heading[1].upper()
                if name == "EOF":
                    break
                section = self.add_entry(name, Line(number, heading[2]))
            elif line.text and section is None:
                raise self.error(f"expected a TSPLIB keyword, not {line.text[:30]!r}", line)
            elif line.text and section is not None:
                section.append(line)

    def add_entry(self, name: str, heading: Line) -> list[Line] | None:
        """Returns the list for a section's data, or None if no data may follow."""
        if name in _IGNORED:
            return None
        if name.startswith("FIXED_EDGES"):
            raise self.error("FIXED_EDGES are not supported", heading)
        if name not in (*_KEYWORDS, *_SECTIONS):
            raise self.error(f"{name[:30]} is not a keyword of a .tsp or .atsp file", heading)
        if name in self.entries:
            raise self.error(f"{name} is given twice", heading)
        self.entries[name] = entry = _Entry(heading, [])
        if name == "TYPE":
            # Checked at once, because another problem's keywords would hide the real cause.
            self.choice(name, ["TSP", "ATSP"])
        if name in _SECTIONS and heading.text:
            entry.data.append(heading)
        return entry.data if name in _SECTIONS else None

    def entry(self, name: str) -> _Entry:
        if name not in self.entries:
            raise self.error(f"{name} is missing", self.last_line)
        return self.entries[name]

    def choice(self, name: str, choices: list[str]) -> str:
        """A keyword's first word: remarks may follow it."""
        line = self.entry(name).heading
        chosen = "".join(line.text.upper().split()[:1])
        if chosen not in choices:
            listed = ", ".join(choices)
            raise self.error(f"{name} {chosen!r} is not supported; valid choices: {listed}", line)
        return chosen

    def dimension(self, limit: int) -> int:
        line = self.entry("DIMENSION").heading
        if not re.fullmatch(r"[0-9]{1,18}", line.text) or not 1 <= int(line.text) <= limit:
            raise self.error(f"DIMENSION must be from 1 to {limit}, not {line.text[:30]!r}", line)
        return int(line.text)

    def instance(self) -> Instance:
        if not self.entries:
            raise self.error("the file is empty")
        name = self.entries["NAME"].heading.text if "NAME" in self.entries else self.file.stem
        weights = self.choice("EDGE_WEIGHT_TYPE", [*_METRICS, "EXPLICIT"])
        cities = self.dimension(MAX_MATRIX_CITIES if weights == "EXPLICIT" else MAX_CITIES)
        points = None
        if "DISPLAY_DATA_SECTION" in self.entries:
            points = self.coordinates("DISPLAY_DATA_SECTION", cities, 2)
        if weights != "EXPLICIT":
            if "EDGE_WEIGHT_SECTION" in self.entries:
                line = self.entry("EDGE_WEIGHT_SECTION").heading
                raise self.error(f"EDGE_WEIGHT_SECTION needs EXPLICIT weights, not {weights}", line)
            metric, axes = _METRICS[weights]
            table = self.coordinates("NODE_COORD_SECTION", cities, axes)
            if metric != distances.GEOGRAPHICAL and _is_erased_by_rounding(table):
                self.file.warn(
                    f"{weights} rounds every distance to a whole number, which erases much of "
                    "these small ones; multiply the coordinates by 1000000, or save them as CSV"
                )
            return Instance(table, metric, name, points)
        if points is None and "NODE_COORD_SECTION" in self.entries:
            points = self.coordinates("NODE_COORD_SECTION", cities, 2)
        return Instance(self.matrix(cities), distances.MATRIX, name, points)

    def numbers(self, line: Line) -> list[float]:
        numbers = []
        for word in line.text.split():
            try:
                numbers.append(float(word))
            except ValueError:
                raise self.error(f"{word[:30]!r} is not a number", line) from None
            if not math.isfinite(numbers[-1]):
                raise self.error(f"{word[:30]!r} is not a finite number", line)
        return numbers

    def coordinates(self, section: str, cities: int, axes: int) -> Floats:
        """Shape (cities, axes), in the order of the ids, which run from 1 or from 0."""
        heading, lines = self.entry(section)
        if len(lines) != cities:
            raise self.error(f"DIMENSION is {cities}, but {section} has {len(lines)}", heading)
        table = np.full((cities, axes), np.nan)
        rows = [self.numbers(line) for line in lines]
        ids = {row[0] for row in rows}
        first = 0 if 0 in ids and cities not in ids else 1
        for line, (city, *place) in zip(lines, rows, strict=True):
            if len(place) != axes:
                raise self.error(f"expected a city's id and {axes} coordinates", line)
            if not city.is_integer() or not first <= city < first + cities:
                wanted = f"from {first} to {first + cities - 1}"
                raise self.error(f"a city's id must be {wanted}, not {city:g}", line)
            if not math.isnan(table[int(city) - first, 0]):
                raise self.error(f"city {city:g} is given twice", line)
            if max(map(abs, place)) > MAX_MAGNITUDE:
                raise self.error(f"a coordinate must be within {MAX_MAGNITUDE:g} of zero", line)
            table[int(city) - first] = place
        return table

    def matrix(self, cities: int) -> Floats:
        form = self.choice("EDGE_WEIGHT_FORMAT", ["FULL_MATRIX", *_TRIANGLES])
        heading, lines = self.entry("EDGE_WEIGHT_SECTION")
        given = np.ones((cities, cities), bool)
        if form in _TRIANGLES:
            is_lower, has_diagonal = _TRIANGLES[form]
            gap = int(not has_diagonal)
            given = np.tril(given, -gap) if is_lower else np.triu(given, gap)
        rows = [np.array(self.numbers(line)) for line in lines]
        weights = np.concatenate([[], *rows])
        if len(weights) != given.sum():
            counts = f"needs {given.sum()} weights, but there are {len(weights)}"
            raise self.error(f"{form} of DIMENSION {cities} {counts}", heading)
        on_diagonal = np.eye(cities, dtype=bool)[given]
        refused = ((weights < 0) | (weights > MAX_MAGNITUDE)) & ~on_diagonal
        if refused.any():
            index = int(refused.argmax())
            line = lines[int(np.searchsorted(np.cumsum(list(map(len, rows))), index, "right"))]
            wanted = f"from 0 to {MAX_MAGNITUDE:g}"
            raise self.error(f"a distance must be {wanted}, not {weights[index]:g}", line)
        matrix = np.zeros((cities, cities))
        matrix[given] = weights
        return np.where(given, matrix, matrix.T)
