"""The options that the studies share."""

from dataclasses import dataclass
from typing import ClassVar

from plyground.support.errors import PlygroundError, check_integer
from plyground.train.options import RunOptions

REPORT_FILES = ("table.md", "figure.png")
_LONGEST_NUMBER = 24


@dataclass(frozen=True)
class StudyOptions(RunOptions):
    workers: int | None = None
    """How many games run at once; one a core by default."""

    free_on_resume: ClassVar[tuple[str, ...]] = ("workers",)

    def check(self) -> None:
        super().check()
        if self.workers is not None:
            check_integer("--workers", self.workers, 1, 1024)


def study_outputs(*stages: str) -> tuple[str, ...]:
    """The files of a study with these stages, in whose names `#` stands for any number."""
    numbers = [f"[0-9]{more * '[-.e0-9]'}" for more in range(_LONGEST_NUMBER)]
    names = dict.fromkeys(stage.replace("#", each) for stage in stages for each in numbers)
    return *REPORT_FILES, *(f"games/{name}.jsonl" for name in names)


def check_games(flags: dict[str, int], most_openings: int) -> None:
    """Each flag gives a number of games, two to an opening, and no two flags share an opening."""
    for flag, games in flags.items():
        if check_integer(flag, games, 4) % 2:
            raise PlygroundError(f"{flag} must be even: each opening is played from both seats")
    if sum(flags.values()) > 2 * most_openings:
        raise PlygroundError(
            f"{' and '.join(flags)} must add up to at most {2 * most_openings:,}: "
            f"there are {most_openings:,} openings"
        )
