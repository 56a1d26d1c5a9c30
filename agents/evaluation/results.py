"""What a match found."""

import dataclasses
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from plyground.agents.evaluation.report.text import describe_doubt, format_estimate, format_score
from plyground.agents.evaluation.stats.intervals import Interval

_MOST_REASONS, _REASONS_SHOWN = 50, 5


@dataclass(frozen=True)
class SeatResult:
    """How the first agent did in one seat."""

    wins: int
    draws: int
    losses: int
    score: float


@dataclass(frozen=True)
class Forfeits:
    """The games that one agent lost through one kind of fault.

    Attributes:
        reason: That of the first.
        reasons: How many were lost for each.
    """

    agent: str
    fault: str
    games: int
    reason: str
    reasons: dict[str, int] = dataclasses.field(default_factory=dict, compare=False)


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
        judged_by: "score", or "return": there a win is merely the highest return.
        equal_wins: Whether it is a zero-sum game for two, in which every win paid the same.
        interval: 95%, like every interval here. A pair of games that repeats an earlier pair
            move for move does not narrow it.
        pentanomial: How many pairs scored 0, 1/4, 1/2, 3/4 and 1. With more seats, how many
            rotations gave each number of half points.
        return_range: What the game declares that a player can be paid. If an end is infinite, the
            intervals of returns cannot allow for a rare result that the match never saw.
        team_return: The mean sum of all seats' returns. None in a game for one.
        nodes_per_move: 0 for an agent that counts none.
    """

    game: str
    agents: tuple[str, str]
    seed: int
    opening_plies: int
    openings: str | None
    judged_by: str
    equal_wins: bool
    games: int
    wins: int
    draws: int
    losses: int
    truncated: int
    score: float
    interval: Interval
    elo: float
    elo_interval: Interval
    pentanomial: tuple[int, ...]
    by_seat: tuple[SeatResult, ...]
    return_range: Interval
    mean_returns: tuple[float, float]
    return_intervals: tuple[Interval, Interval]
    return_difference: float
    return_difference_interval: Interval
    team_return: float | None
    team_return_interval: Interval | None
    distinct_games: int
    distinct_pairs: int
    seconds_per_move: tuple[float, float] = dataclasses.field(compare=False)
    nodes_per_move: tuple[float, float]
    forfeits: tuple[Forfeits, ...]
    sprt: SprtResult | None
    warnings: tuple[str, ...]

    @property
    def judged(self) -> tuple[float, Interval]:
        """The first agent's score or mean return, whichever `judged_by` names, and its interval."""
        if self.judged_by == "score":
            return self.score, self.interval
        return self.mean_returns[0], self.return_intervals[0]

    def __str__(self) -> str:
        first, second = self.agents
        finding = f"scores {format_score(self.score, self.interval)}"
        if self.judged_by != "score":
            lead = format_estimate(self.return_difference, self.return_difference_interval, "+.4g")
            mean = format_estimate(*self.judged, ".4g")
            last = finding if self.equal_wins else f"leads in mean return by {lead}"
            finding = f"earns {mean}, and {last}"
        summary = f"{first} {finding} against {second} over {self.games:,} games of {self.game}"
        return "\n".join([summary, *describe_doubt(self), *self.warnings])

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON takes them: a number that is not finite becomes None."""
        fields: dict[str, Any] = plain(self)
        return fields


def count_reason(reasons: Counter[str], reason: str) -> None:
    """A reason may hold a time or a request's number, so only the first few are told apart."""
    reasons[reason if reason in reasons or len(reasons) < _MOST_REASONS else "other reasons"] += 1


def describe_reasons(reasons: Counter[str]) -> str:
    if len(reasons) == 1:
        return next(iter(reasons))
    listed = [f"{reason} ({count:,})" for reason, count in reasons.most_common(_REASONS_SHOWN)]
    return "; ".join(listed + ["..."] * (len(reasons) > _REASONS_SHOWN))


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
