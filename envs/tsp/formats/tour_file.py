"""TSPLIB's `.tour` files, in which cities count from 1."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from plyground.envs.tsp.formats.text_file import Line, TextFile


def format_tour(name: str, tour: Sequence[int], comment: str) -> str:
    header = {"NAME": name, "COMMENT": comment, "TYPE": "TOUR", "DIMENSION": str(len(tour))}
    lines = [f"{keyword} : {' '.join(value.split())}" for keyword, value in header.items()]
    return "\n".join([*lines, "TOUR_SECTION", *(str(city + 1) for city in tour), "-1", "EOF", ""])


def read_tour(path: str | Path, cities: int) -> list[int]:
    """The file's first tour, counted from 0. It must visit each of `cities` once."""
    file = TextFile(path)
    section = _find_section(file, cities)
    tour: dict[int, None] = {}
    words = list(
        takewhile(lambda word: word.text.upper() not in ("-1", "EOF"), _words(file, section))
    )
    ids = {word.text for word in words}
    # Some programs count from 0.
    first = 0 if "0" in ids and str(cities) not in ids else 1
    for line, word in words:
        if not re.fullmatch(r"[0-9]{1,18}", word) or not first <= int(word) < first + cities:
            wanted = f"from {first} to {first + cities - 1}"
            raise file.error(f"a city's id must be {wanted}, not {word[:30]!r}", line)
        if int(word) - first in tour:
            raise file.error(f"city {int(word)} is visited twice", line)
        tour[int(word) - first] = None
    if len(tour) != cities:
        raise file.error(f"the tour has {len(tour)} cities, but the instance {cities}", section)
    return list(tour)


def _find_section(file: TextFile, cities: int) -> Line:
    """The line that starts the tour, without its keyword."""
    for number, text in enumerate(file.lines, start=1):
        entry = re.fullmatch(r"\s*(TYPE|DIMENSION|TOUR_SECTION)\b\s*:?\s*(.*?)\s*", text.upper())
        keyword, value = entry.groups() if entry else ("", "")
        if keyword == "TOUR_SECTION":
            return Line(number, value)
        if keyword == "TYPE" and value.split()[:1] != ["TOUR"]:
            raise file.error(f"TYPE must be TOUR, not {value[:30]!r}", number)
        if keyword == "DIMENSION" and value.lstrip("0") != str(cities):
            raise file.error(f"DIMENSION is {value[:30]}, but the instance has {cities}", number)
    raise file.error("TOUR_SECTION is missing", len(file.lines) - (not file.lines[-1]))


def _words(file: TextFile, section: Line) -> Iterator[Line]:
    for number, text in enumerate([section.text, *file.lines[section.number :]], section.number):
        yield from (Line(number, word) for word in text.split())
