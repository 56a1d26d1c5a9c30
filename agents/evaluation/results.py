"""What a match found."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from plyground.agents.evaluation.report.text import format_estimate, format_score
from plyground.agents.evaluation.stats.intervals import Interval


@dataclass(frozen=True)
class SeatResult:
    """How the first agent did in one seat."""

    wins: int
    draws: int
    losses: int
    score: float


@dataclass(frozen=True)
class Forfeits:
    """The games that one agent lost through one kind of fault, and the reason for the first."""

    agent: str
    fault: str
    games: int
    reason: str


@dataclass(frozen=True)
class SprtResult:
    """`verdict` is "H0", "H1", or None if the games ran out first or only repeated."""

    elo0: float
    elo1: float
    alpha: float
    beta: float
    llr: float
    bounds: Interval
    verdict: str | None


@dataclass(frozen=True)
class MatchResult:
    """Counts, `score` and `elo` are the first agent's. Pairs of values are by agent, not by seat.

    Attributes:
        judged_by: "score" in a zero-sum game, else "return": there a win is merely the higher
            return, and `return_difference` is what counts.
        interval: 95%, like every interval here. A pair of games that repeats an earlier pair
            move for move does not narrow it.
        pentanomial: How many pairs scored 0, 1/4, 1/2, 3/4 and 1.
        nodes_per_move: 0 for an agent that counts none.
    """

    game: str
    agents: tuple[str, str]
    seed: int
    opening_plies: int
    judged_by: str
    games: int
    wins: int
    draws: int
    losses: int
    score: float
    interval: Interval
    elo: float
    elo_interval: Interval
    pentanomial: tuple[int, ...]
    by_seat: tuple[SeatResult, ...]
    mean_returns: tuple[float, float]
    return_intervals: tuple[Interval, Interval]
    return_difference: float
    return_difference_interval: Interval
    distinct_games: int
    distinct_pairs: int
    seconds_per_move: tuple[float, float] = dataclasses.field(compare=False)
    nodes_per_move: tuple[float, float]
    forfeits: tuple[Forfeits, ...]
    sprt: SprtResult | None
    warnings: tuple[str, ...]

    def __str__(self) -> str:
        first, second = self.agents
        if self.judged_by == "score":
            finding = f"scores {format_score(self.score, self.interval)}"
        else:
            lead = format_estimate(self.return_difference, self.return_difference_interval, "+.4g")
            finding = f"leads in mean return by {lead}"
        summary = f"{first} {finding} against {second} over {self.games:,} games of {self.game}"
        return "\n".join([summary, *self.warnings])

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON takes them: a number that is not finite becomes None."""
        fields: dict[str, Any] = plain(self)
        return fields


def plain(value: Any) -> Any:
    """A result as dicts, lists and finite numbers."""
    if dataclasses.is_dataclass(value):
        names = [each.name for each in dataclasses.fields(value) if not each.name.startswith("_")]
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
