"""A reader for CSV files of cities: points, or a matrix of distances."""

import itertools
import re
import string

from plyground.envs.tsp.formats.csv_cells import SAMPLED_ROWS, Row, check_quotes, split_rows
from plyground.envs.tsp.formats.csv_columns import find_layout, holds_point, layout_by_header
from plyground.envs.tsp.formats.csv_matrix import (
    MAX_CSV_MATRIX_CITIES,
    check_size,
    find_labelled,
    find_unlabelled,
    read_matrix,
)
from plyground.envs.tsp.formats.csv_points import read_points
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.envs.tsp.instance import Instance

_DELIMITERS = "\t;,| "
# Of a wide matrix, a few lines and their first cells say enough about the delimiter.
_SAMPLED_CHARACTERS = 2000
_OTHER_FORMATS = {"JSON": r'\[\s*[\[{]|\{\s*"|[\[{]\s*$', "XML or HTML": r"<[?!a-z]"}


def read_csv(file: TextFile) -> Instance:
    start = next((line.strip() for line in file.lines if line.strip()), "")
    for name, pattern in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise file.error(f"this is {name}; cities are read from TSPLIB, CSV and .npy files")
    delimiter = _find_delimiter(file)
    if len(file.lines) > MAX_CSV_MATRIX_CITIES:
        middle = split_rows(file, [file.lines[len(file.lines) // 2]], delimiter)
        if middle and 3 * len(middle[0].cells) > len(file.lines):
            check_size(file, sum(map(bool, file.lines)) - 1)
    rows = split_rows(file, file.lines, delimiter)
    if not rows:
        raise file.error("the file is empty")
    check_quotes(file, rows, delimiter)
    grid = find_labelled(rows)
    layout = None if grid else layout_by_header(rows, delimiter)
    # Cities that are lettered from A to Z include an X and a Y.
    titles = rows[layout.first_row - 1].cells if layout else []
    is_lettered = len(titles) > 3 and "".join(titles).lower() in string.ascii_lowercase
    if grid := grid or (find_unlabelled(rows) if is_lettered or not layout else None):
        return read_matrix(file, grid, delimiter)
    return read_points(file, rows, layout or find_layout(file, rows), delimiter)


def _find_delimiter(file: TextFile) -> str:
    lines = file.lines[:SAMPLED_ROWS]
    if max(map(len, lines)) > _SAMPLED_CHARACTERS:
        lines = [line[:_SAMPLED_CHARACTERS].replace('"', "") for line in lines[:30]]
    samples = {each: split_rows(file, lines, each) for each in _DELIMITERS}
    # The numbers in an address or a label are no point, though spaces set them apart.
    is_table = any(_is_table(samples[each]) or _is_grid(samples[each]) for each in _DELIMITERS[:-1])
    if is_table and layout_by_header(samples[" "], " ") is None:
        del samples[" "]
    return max(samples, key=lambda each: _fitness(samples[each], each))


def _is_table(rows: list[Row]) -> bool:
    """Whether a row of titles stands over rows of its own width."""
    rows = list(itertools.dropwhile(lambda row: len(row.cells) < 2, rows))
    has_titles = len(rows) > 1 and not re.search(r"\d", "".join(rows[0].cells))
    return has_titles and all(row.width == rows[0].width for row in rows)


def _is_grid(rows: list[Row]) -> bool:
    """Whether rows are of one width, and no cell holds two numbers that only spaces part."""
    is_even = len({row.width for row in rows}) == 1 and rows[0].width > 2
    cells = (cell for row in rows for cell in row.cells)
    return is_even and not any(re.search(r"\d\s+[-+]?\d", cell) for cell in cells)


def _fitness(rows: list[Row], delimiter: str) -> tuple[int, ...]:
    """The right delimiter shows a header, gives rows of two numbers, and leaves the least text."""
    counts = [(len(row.numeric_columns()), sum(map(bool, row.cells))) for row in rows]
    points = [(numbers, cells) for numbers, cells in counts if numbers >= 2]
    in_any_form = sum(
        numbers >= 2 or holds_point(row) for row, (numbers, _) in zip(rows, counts, strict=True)
    )
    has_header = layout_by_header(rows, delimiter) is not None
    text = sum(cells - numbers for numbers, cells in points)
    shows_header = has_header and in_any_form > 0
    is_table = delimiter != " " and _is_table(rows)
    return shows_header, in_any_form, len(points), -text, has_header, is_table
