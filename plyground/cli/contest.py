"""The options that `plyground match` and `plyground tournament` share."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal


@dataclass(kw_only=True)
class ContestOptions:
    seed: int | None = None
    """Decides the openings and all chance; 0 unless given."""
    opening_plies: int | None = None
    """Random moves that start each pair of games; the game's own number unless given."""
    openings: str | None = None
    """In their place, the word balanced for the game's list of about even openings, or a file with
    an opening on each line."""
    judged_by: Literal["score", "return"] | None = None
    """The score of wins and draws where the game pays 1, 0 or -1, and else the mean return, unless
    given."""
    move_time: float | None = None
    """Seconds for a move, beyond which an agent forfeits."""
    workers: int | None = None
    """How many games run at once; one a core unless given."""
    ray: str | None = None
    """The address of a Ray cluster to play on."""
    record: Path | None = None
    """A JSON Lines file to write every game to."""
    resume: bool = False
    """Continue the record, if it exists."""
    json: bool = False
    """Print the result as JSON."""

    def given(self) -> dict[str, Any]:
        """The options that the command line set."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {key: value for key, value in values.items() if value is not None}


def warn(warnings: Iterable[str]) -> None:
    """Show warnings that would otherwise lie unread in JSON."""
    for warning in warnings:
        print("warning:", warning, file=sys.stderr)
