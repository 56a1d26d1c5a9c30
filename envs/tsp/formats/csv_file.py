"""A reader for CSV files of cities: points, or a matrix of distances."""

import re

from plyground.envs.tsp.formats.csv_cells import value_columns
from plyground.envs.tsp.formats.csv_columns import find_header, holds_point
from plyground.envs.tsp.formats.csv_matrix import MOST_COLUMNS, TOO_WIDE, find_matrix, read_matrix
from plyground.envs.tsp.formats.csv_points import read_points
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.instance import MAX_CITIES, Instance
from plyground.support.tables import OPEN_QUOTE, SAMPLED_ROWS, Row, find_separator, read_rows

_OTHER_FORMATS = {"JSON": r'\[\s*[\[{]|\{\s*"|[\[{]\s*$', "XML or HTML": r"<[?!a-z]"}


def read_csv(file: TextFile) -> Instance:
    start = next((line.strip() for line in file.lines if line.strip()), "")
    for name, pattern in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise file.error(f"this is {name}; cities are read from TSPLIB, CSV and .npy files")
    separator, sample = find_separator(file.lines, _fitness)
    rows: list[Row] = []
    for row in read_rows(file.lines, separator):
        if not 0 < len(row.cells) <= MOST_COLUMNS:
            raise file.error(TOO_WIDE if row.cells else OPEN_QUOTE, row.line)
        if len(rows) > MAX_CITIES + SAMPLED_ROWS:
            raise file.error(f"the limit is {MAX_CITIES} cities", row.line)
        rows.append(row)
    if not rows:
        raise file.error("the file is empty")
    header = find_header(sample, separator)
    if file.read_as in ("", "matrix") and (grid := find_matrix(file, rows, header)):
        return read_matrix(file, grid, separator)
    if file.read_as == "matrix":
        raise file.error("it holds no distances")
    return read_points(file, rows, separator)


def _fitness(rows: list[Row], separator: str) -> tuple[int, ...]:
    """The right separator shows a header, gives rows of two numbers, and leaves the least text."""
    if separator == " ":
        # The numbers in an address are no point, though spaces set them apart.
        rows = [row for row in rows if not re.search(r"[;|]|[^\d],|,\D", " ".join(row.cells))]
    points = [row for row in rows if holds_point(row)]
    counts = [(len(value_columns(row)), sum(map(bool, row.cells))) for row in points]
    texts = [cells - values for values, cells in counts if values >= 2]
    has_header = find_header(rows, separator) is not None
    parted = sum(len(row.cells) > 1 for row in rows if separator != " ")
    return has_header and bool(points), len(points), len(texts), -sum(texts), has_header, parted
