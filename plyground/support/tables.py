"""The rows of a table in text, with any of the usual separators."""

import csv
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

SAMPLED_ROWS = 200
OPEN_QUOTE = "a quote that opens here is not closed"
_SAMPLED_CHARACTERS = 2000


class Row(NamedTuple):
    """`cells` lacks the empty ones at the end. It is empty where a quote is never closed."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_rows(lines: Sequence[str], separator: str) -> Iterator[Row]:
    """The rows that hold anything. Between spaces, a `#` comment is one cell."""

    def records(first: int, strict: bool = False) -> Any:
        rest = (lines[index] for index in range(first, len(lines)))
        if separator == " ":
            rest = (line.replace("\t", " ").strip() for line in rest)
        ended = (f"{line}\n" for line in rest)
        return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)

    start, reader = 0, records(0)
    while (index := start + reader.line_num) < len(lines):
        try:
            cells = next(reader)
            # A quote that is left open would take the rows below it into one cell.
            if "\n" in "".join(cells):
                next(records(index, strict=True))
        except csv.Error:
            start, reader = index + 1, records(index + 1)
            yield Row(index + 1, [])
            continue
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            is_comment = separator == " " and cells[0] == "#"
            yield Row(index + 1, [" ".join(cells)] if is_comment else cells)


def find_separator(
    lines: Sequence[str], fitness: Callable[[list[Row], str], Any], *, spaces: bool = True
) -> tuple[str, list[Row]]:
    """The separator under which the first rows are fittest, and those rows."""
    start = [
        line if len(line) < _SAMPLED_CHARACTERS else line[:_SAMPLED_CHARACTERS].replace('"', "")
        for line in lines[:SAMPLED_ROWS]
    ]
    # Where the same tabs part most lines, a space or a comma belongs to a cell.
    tabs = [line.count("\t") for line in start if "\t" in line.strip()]
    is_tabbed = len(set(tabs)) == 1 and tabs[0] > 1 and 2 * len(tabs) > sum(map(bool, start))
    samples = {
        separator: [row for row in read_rows(start, separator) if row.cells]
        for separator in ("\t" if is_tabbed else "\t;,|" + " " * spaces)
    }
    return max(samples.items(), key=lambda sample: fitness(sample[1], sample[0]))
