"""The numbers, angles, pairs and totals that people write in the cells of a CSV file."""

import contextlib
import re
from collections.abc import Iterable

import numpy as np

from plyground.envs.arrays import Floats
from plyground.envs.tsp.formats.text_file import TextFile
from plyground.support.tables import Row

BLANK = re.compile(r"[-\u2013\u2014.*x]*|n/?a|#n/a|nan|null|none", re.I)
SUMMARY = re.compile(
    r"\b(?=[^\W\d])(\w*totaa?l[es]?|sum(s|me|m?a)?|gesamt\w*|som(me|a)?|итого|合[计計]"
    r"|(?P<mean>means?|averages?|avg|mittelwert|durchschnitt|moyenne|m[eé]dia|平均))\b",
    re.I,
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
    rf"(?=.*[°ºNSEW])(?P<before>[NSEW])?\s?[+\u2212-]?(?P<degrees>{_PART})"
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


def as_degrees(cell: str) -> str:
    """An angle such as `59.9°`, `W 3.2` or `59°54'36"N` as a plain number. Otherwise empty."""
    found = _ANGLE.fullmatch(cell)
    if found is None or (found["before"] and found["after"]):
        return ""
    parts = (found[name] or "0" for name in ("degrees", "minutes", "seconds"))
    degrees, minutes, seconds = (float(part.replace(",", ".")) for part in parts)
    sign = "-" if re.search("[-\u2212SW]", cell) else ""
    return f"{sign}{degrees + minutes / 60 + seconds / 3600}" if max(minutes, seconds) <= 60 else ""


def as_pair(cell: str) -> list[str]:
    """The two coordinates in a cell such as `51.5, 4.1` or `POINT (4.1 51.5)`. Otherwise empty."""
    if len(cell) > _LONGEST_PAIR or as_degrees(cell):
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
    return bool(as_number(cell) or as_degrees(cell))


def value_columns(row: Row) -> tuple[int, ...]:
    return tuple(column for column, cell in enumerate(row.cells) if is_value(cell))


def adds_up(label: str, cells: list[str], numbers: Floats, others: Floats) -> bool:
    """Whether `numbers`, written as `cells`, are the totals or means of the columns of `others`."""
    decimals = np.array([len("".join(re.findall(r"[.,](\d+)$", cell))) for cell in cells])
    rounding = np.maximum(0.5 * 10.0**-decimals, 1e-9 * abs(numbers))
    count = np.isfinite(others).sum(axis=0)
    is_mean = any(word["mean"] for word in SUMMARY.finditer(label))
    parts = np.maximum(count, 1) if is_mean else 1
    # A spreadsheet adds up numbers that it shows rounded.
    slack = rounding + np.minimum(rounding * count / parts, 0.01 * abs(numbers))
    return len(others) > 1 and not (abs(np.nansum(others, axis=0) / parts - numbers) > slack).any()


def read_numbers(file: TextFile, rows: list[Row], separator: str) -> Floats:
    """The numbers in rows of one length, with NaN where a cell is blank."""
    marks = _decimal_marks((cell for row in rows for cell in row.cells), separator)

    def numbers(row: Row) -> Iterable[float]:
        if marks == {"."} or not (marks or "." in "".join(row.cells)):
            with contextlib.suppress(ValueError):
                return [float(cell or "nan") for cell in row.cells]
        return [_read_number(file, row.line, cell, marks) for cell in row.cells]

    return np.fromiter(map(numbers, rows), np.dtype((float, (len(rows[0].cells),))))


def _decimal_marks(cells: Iterable[str], separator: str) -> set[str]:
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


def _read_number(file: TextFile, line: int, cell: str, marks: set[str]) -> float:
    text = as_number(cell)
    for mark, grouped in _GROUPED.items():
        if grouped.fullmatch(text):
            if len(re.findall("[.,]", text)) > 1 or (marks and mark not in marks):
                text = text.replace(mark, "")
            elif marks != {mark}:
                cause = f"the {mark!r} in {cell!r} may mark decimals or thousands"
                raise file.error(f"{cause}; write all numbers like 1234.5", line)
            break
    try:
        return np.nan if BLANK.fullmatch(cell) else float(text.replace(",", "."))
    except ValueError:
        raise file.error(f"{cell[:30]!r} is not a number", line) from None
