"""The numbers, angles, pairs and totals that people write in the cells of a CSV file."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Floats
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.support.tables import Row

_SUM = re.compile(r"\b(\w*totaa?l[es]?|sum(s|me|m?a)?|gesamt\w*|som(me|a)?|итого|合[计計])\b", re.I)
_MEAN = re.compile(
    r"\b(means?|averages?|avg|mittelwert|durchschnitt|moyenne|m[eé]dia|平均)\b", re.I
)
_NUMBER = re.compile(r"[+-]?([.,]?[0-9]+([.,][0-9]+)*\.?(e[+-]?[0-9]+)?|nan|inf|infinity)", re.I)
# By mark: a number in which it could set off the thousands.
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?"),
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]+)?"),
}
_SPACED_THOUSANDS = re.compile(r"(?<=[0-9])[\s'\u2019](?=[0-9]{3}(?![0-9]))")
_PART = r"[0-9]+(?:[.,][0-9]+)?"
_ANGLE = re.compile(
    rf"(?=.*[°ºNSEW])(?P<before>[NSEW])?\s?(?P<sign>[+\u2212-])?(?P<degrees>{_PART})"
    rf"(?:(?:\s?[°º:]\s?|\s)(?:(?P<minutes>{_PART})"
    rf"(?:(?:['\u2032\u2019:]\s?|\s)(?:(?P<seconds>{_PART})(?:''|[\"\u2033\u201d])?)?)?)?)?"
    r"\s?(?P<after>[NSEW])?"
)
_WRAPPED = re.compile(r"(?:(?:SRID=\d+;)?POINT\s*)?[(\[]\s*(.*?)\s*[)\]]|geo:(.*)", re.I)
_PAIR_SEPARATORS = (r"[;/]", r",\s", ",", r"(?<=[NSEW])\s", r"\s(?=[NSEW])", r"\s+")
_LONGEST_PAIR = 80


def as_number(cell: str) -> str:
    """The cell with plain signs and no spaces, if it is a number. Otherwise empty."""
    text = _SPACED_THOUSANDS.sub("", cell).replace("\u2212", "-")
    return text if _NUMBER.fullmatch(text) else ""


class Angle(NamedTuple):
    """`compass` is N, S, E, W or empty. South and west are below zero."""

    degrees: float
    compass: str


def as_angle(cell: str) -> Angle | None:
    """Degrees with their sign or a compass point, such as `59.9°`, `W 3.2` or `59°54'36"N`."""
    found = _ANGLE.fullmatch(cell)
    if found is None or (found["before"] and found["after"]):
        return None
    parts = (found[name] or "0" for name in ("degrees", "minutes", "seconds"))
    degrees, minutes, seconds = (float(part.replace(",", ".")) for part in parts)
    compass = found["before"] or found["after"] or ""
    is_negative = found["sign"] not in (None, "+") or compass in ("S", "W")
    size = degrees + minutes / 60 + seconds / 3600
    return Angle(-size if is_negative else size, compass) if max(minutes, seconds) <= 60 else None


def as_pair(cell: str) -> list[str]:
    """The two coordinates in a cell such as `51.5, 4.1` or `POINT (4.1 51.5)`. Otherwise empty."""
    if len(cell) > _LONGEST_PAIR or as_angle(cell):
        return []
    if wrapped := _WRAPPED.fullmatch(cell):
        cell = wrapped[1] or wrapped[2] or ""
    elif as_number(cell) and not re.fullmatch(r"[^.,]*\.\d+,\d+\.\d+", cell):
        return []
    for separator in _PAIR_SEPARATORS:
        parts = [part.strip() for part in re.split(separator, cell)]
        if len(parts) == 2 and all(map(is_value, parts)):
            return parts
    return []


def is_value(cell: str) -> bool:
    return bool(as_number(cell) or as_angle(cell))


def value_columns(row: Row) -> tuple[int, ...]:
    return tuple(column for column, cell in enumerate(row.cells) if is_value(cell))


def is_summary(label: str) -> bool:
    """Whether a label could stand beside totals or means. So could a town's name."""
    return bool(_SUM.search(label) or _MEAN.search(label))


def adds_up(label: str, cell: str, number: float, others: Floats) -> bool:
    """Whether `number`, written as `cell`, is the total or mean of `others` that `label` says."""
    decimals = re.search(r"[.,](\d+)$", cell)
    rounding = max(0.5 * 10.0 ** -len(decimals[1] if decimals else ""), 1e-9 * abs(number))
    count = np.isfinite(others).sum()
    parts = max(count, 1) if _MEAN.search(label) else 1
    # A spreadsheet adds up numbers that it shows rounded.
    slack = rounding + min(rounding * count / parts, 0.01 * abs(number))
    return bool(abs(np.nansum(others) / parts - number) <= slack)


def decimal_marks(cells: Iterable[str], separator: str) -> set[str]:
    """The marks that some number shows to be decimal. Failing that, what the separator implies."""
    used, shown, has_hundreds = set(), set(), False
    for cell in cells:
        has_hundreds = has_hundreds or (len(cell) == 3 and cell.isdecimal())
        for mark, other in (",.", ".,"):
            if mark in cell and mark not in shown and (number := as_number(cell)):
                used.add(mark)
                if not _GROUPED[mark].fullmatch(number):
                    shown.add(mark)
                elif number.count(mark) > 1:
                    shown.add(other)
    if shown or len(used) != 1:
        return shown
    if used == {"."}:
        # Where commas mark decimals, a spreadsheet saves 790 and 2790 as 790;2.790.
        return set() if has_hundreds and separator in ";\t" else used
    return used if separator == ";" else set()


def read_number(file: TextFile, line: int, cell: str, marks: set[str]) -> float:
    """A finite number, in a file whose `decimal_marks` are `marks`."""
    text, quoted = as_number(cell), repr(cell[:30])
    for mark, grouped in _GROUPED.items():
        if not grouped.fullmatch(text):
            continue
        if len(re.findall("[.,]", text)) > 1 or (marks and mark not in marks):
            text = text.replace(mark, "")
            break
        if marks != {mark}:
            cause = f"the {mark!r} in {quoted} may mark decimals or thousands"
            raise file.error(f"{cause}; write all numbers like 1234.5", line)
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        raise file.error(f"{quoted} is not a number", line) from None
    if not math.isfinite(number):
        raise file.error(f"{quoted} is not a finite number", line)
    return number
