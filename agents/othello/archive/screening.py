"""Which years are wanted, and what becomes of a bad game or of a file without any."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from plyground.support.errors import PlygroundError, check_integer, warn

Years = str | int | Collection[int]

_LAST_YEAR = 9999
_MOST_NAMED = 20
_SPAN = re.compile(r"(\d{4})|(\d{4})?-(\d{4})?")


def parse_years(name: str, years: Years) -> frozenset[int]:
    """From numbers, or from text such as `2018`, `1990-1999,2005`, `2019-` or `-2018`."""
    if not isinstance(years, str):
        listed = years if isinstance(years, Collection) else [years]
        return frozenset(check_integer(name, year, 1, _LAST_YEAR) for year in listed)
    found: set[int] = set()
    for part in re.split(r"[\s,]+", re.sub(r"\s*-\s*", "-", years).strip()):
        span = _SPAN.fullmatch(part)
        first, last = (span[1] or span[2], span[1] or span[3]) if span else (None, None)
        covered = range(int(first or 1), int(last or _LAST_YEAR) + 1)
        if not (first or last) or not covered:
            raise PlygroundError(
                f"{name} must be years such as 2018, 2019-2021 or 1990-1999,2005, not {years!r}"
            )
        found.update(covered)
    return frozenset(found)


@dataclass
class Screen:
    """Shared by the readers of all files. A fault in a year that is not wanted is no fault."""

    years: frozenset[int] | None
    skip_bad: bool
    skipped: int = 0
    first_fault: str = ""
    passed_over: dict[str, list[str]] = field(default_factory=dict)

    def wants(self, year: int) -> bool:
        return self.years is None or year in self.years

    def reject(self, fault: str, games: int = 1) -> None:
        if not self.skip_bad:
            raise PlygroundError(f"{fault} (--skip-bad leaves bad games out)")
        self.skipped += games
        self.first_fault = self.first_fault or fault

    def pass_over(self, name: str, reason: str) -> None:
        self.passed_over.setdefault(reason, []).append(name)

    def name_passed_over(self) -> None:
        for reason, names in self.passed_over.items():
            more = f", and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
            warn(f"passed over {', '.join(names[:_MOST_NAMED])}{more}: {reason}")
