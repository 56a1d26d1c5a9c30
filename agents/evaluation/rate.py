"""An agent's rating on the scale of its game's ladder."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from statistics import NormalDist, fmean, stdev
from typing import Any, cast, overload

from plyground.agents.agent import Agent
from plyground.agents.evaluation.match import match
from plyground.agents.evaluation.play.contest import open_record
from plyground.agents.evaluation.play.entrants import distinct_names, name_agents
from plyground.agents.evaluation.report.text import format_estimate, format_score
from plyground.agents.evaluation.results import MatchResult, plain
from plyground.agents.evaluation.stats.intervals import (
    Z_95,
    Interval,
    elo_from_score,
    mean_interval,
    score_from_elo,
)
from plyground.agents.evaluation.tournament import tournament
from plyground.agents.ladder.ladders import Ladder, Rung, load_ladder
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.console import format_table
from plyground.support.errors import PlygroundError, check_integer, check_number

_PROBE_GAMES = 40
# Widens a 95% margin to 99%, so that chance alone seldom brings a warning.
_TO_99 = NormalDist().inv_cdf(0.995) / Z_95
_WIDEST_GAP, _HALVINGS = 10_000.0, 50


@dataclass(frozen=True)
class Rating:
    """
    Attributes:
        elo: Above rung 0. It is infinite for an agent that won or lost every game.
        interval: 95%. The rungs' stored ratings define the scale, so they count as exact.
        rungs: The two that it played for its rating, with their `rung_elos` and the `matches`.
    """

    game: str
    agent: str
    ladder_version: int
    elo: float
    interval: Interval
    rungs: tuple[int, int]
    rung_elos: tuple[float, ...]
    matches: tuple[MatchResult, ...]
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON takes them: a number that is not finite becomes None."""
        fields: dict[str, Any] = plain(self)
        return fields

    def __str__(self) -> str:
        rows = [
            (
                each.agents[1],
                f"{elo:.0f}",
                each.games,
                format_score(each.score, each.interval),
                format_estimate(*_implied_rating(each, elo), "z.0f"),
            )
            for elo, each in zip(self.rung_elos, self.matches, strict=True)
        ]
        lines = [
            f"{self.agent} is rated {format_estimate(self.elo, self.interval, 'z.0f')} on version "
            f"{self.ladder_version} of the ladder of {self.game}; intervals are 95%",
            "",
            format_table(
                ("opponent", "its rating", "games", "score against it", "that implies"), rows
            ),
            *(f"warning: {warning}" for warning in self.warnings),
        ]
        return "\n".join(lines)


@dataclass(frozen=True)
class MethodRating:
    """The rating of a method, from one agent for each of its training seeds.

    Attributes:
        elo: The mean of the `ratings`.
        interval: 95%, for the method's mean over all seeds. It includes the spread between them.
        spread: The standard deviation of the agents' ratings.
    """

    game: str
    agents: tuple[str, ...]
    ladder_version: int
    elo: float
    interval: Interval
    spread: float
    ratings: tuple[Rating, ...]
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON takes them: a number that is not finite becomes None."""
        fields: dict[str, Any] = plain(self)
        return fields

    def __str__(self) -> str:
        rows = [
            (
                name,
                format_estimate(each.elo, each.interval, "z.0f"),
                "{} and {}".format(*each.rungs),
            )
            for name, each in zip(self.agents, self.ratings, strict=True)
        ]
        spread = f"the seeds' spread: a standard deviation of {self.spread:.0f}"
        lines = [
            f"The method is rated {format_estimate(self.elo, self.interval, 'z.0f')} over "
            f"{len(rows)} seed{'s' * (len(rows) > 1)} on version {self.ladder_version} of the "
            f"ladder of {self.game}; intervals are 95%",
            *([f"Its interval includes {spread}"] if len(rows) > 1 else []),
            "",
            format_table(("agent", "its rating", "rungs"), rows),
            *(f"warning: {warning}" for warning in self.warnings),
        ]
        return "\n".join(lines)


Agents = Iterable[str | Agent] | Mapping[str, str | Agent]


# A spec is an iterable of strings too, and the first overload that fits is the one that counts.
@overload
def rate(game: str | Game, agent: str | Agent, **options: Any) -> Rating: ...
@overload
def rate(game: str | Game, agent: Agents, **options: Any) -> MethodRating: ...
def rate(  # type: ignore[misc]
    game: str | Game,
    agent: str | Agent | Agents,
    *,
    games: int = 200,
    seed: int = 0,
    version: int | None = None,
    move_time: float | None = None,
    workers: int | None = None,
    record: str | PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = False,
) -> Rating | MethodRating:
    """Find the two rungs that an agent lies between, and rate it by fresh games against them.

    The options not listed here are those of `match`.

    Args:
        agent: One agent. Or several, as a list or by name, that are the seeds of one method.
        games: Against each of the two.
        version: Of the ladder.
        record: One file for the games of all its matches, in the order in which they are played.
    """
    game = make_game(game)
    ladder = load_ladder(game, version)
    if check_integer("games", games, 2) % 2:
        raise PlygroundError(f"games must be even, to play each opening from both seats: {games}")
    seed = check_integer("seed", seed, 0)
    if move_time is not None:
        move_time = check_number("move_time", move_time, 0, above=True)
    is_one = isinstance(agent, str | Agent) or not isinstance(agent, Iterable)
    named = name_agents(cast(Agents, [agent] if is_one else agent))
    if not named:
        raise PlygroundError("rate needs at least one agent")
    shared: dict[str, Any] = {"opening_plies": ladder.opening_plies, "move_time": move_time}
    settings = {"ladder_version": ladder.version, "games": games, "seed": seed, **shared}
    with open_record(record, resume, game, named, settings) as journal:
        shared |= {"workers": workers, "record": journal}
        # A mistyped last spec is better reported before the others have played.
        for each in list(named.values())[1:]:
            match(game, each, ladder.spec(0), games=2, **shared)
        # Openings of its own make each rating an independent sample, with the games' luck in it.
        seeds = [seed, *(derive_seed(seed, 0, index) for index in range(1, len(named)))]
        ratings = [
            _rate_one(game, each, ladder, games, own_seed, shared | {"progress": progress})
            for each, own_seed in zip(named.values(), seeds, strict=True)
        ]
    return ratings[0] if is_one else _rate_method(tuple(named), tuple(ratings))


def _rate_one(
    game: Game, agent: str | Agent, ladder: Ladder, games: int, seed: int, shared: dict[str, Any]
) -> Rating:
    low, high = 0, len(ladder.rungs) - 1
    while high - low > 1:
        middle = (low + high) // 2
        probe_seed = derive_seed(seed, middle)
        probe = match(
            game, agent, ladder.spec(middle), games=_PROBE_GAMES, seed=probe_seed, **shared
        )
        low, high = (middle, high) if probe.score >= 0.5 else (low, middle)

    entrants = [agent, ladder.spec(low), ladder.spec(high)]
    result = tournament(game, entrants, games=games, seed=seed, gauntlet=1, **shared)
    standing = result.standing(distinct_names(entrants)[0])
    elos = ladder.rungs[low].elo, ladder.rungs[high].elo
    elo, lowest, highest = (
        performance(each, elos) for each in (standing.score, *standing.interval)
    )

    # The other warnings are about the gauntlet's own ratings, which are not used.
    warnings = [each for each in result.warnings if not each.startswith("not connected")]
    if lowest > ladder.rungs[-1].elo:
        warnings.append("it is above the top rung, so its rating is an extrapolation")
    if rungs_disagree(result.matches, (ladder.rungs[low], ladder.rungs[high])):
        first, second = (
            format_estimate(*_implied_rating(*each), "z.0f")
            for each in zip(result.matches, elos, strict=True)
        )
        warnings.append(
            f"the rungs disagree by more than chance: rung {low} implies {first} and rung {high} "
            f"implies {second}, so the agent's strength depends on its opponent more than the "
            "interval shows"
        )
    return Rating(
        game=game.spec,
        agent=standing.name,
        ladder_version=ladder.version,
        elo=elo,
        interval=(lowest, highest),
        rungs=(low, high),
        rung_elos=elos,
        matches=result.matches,
        warnings=tuple(warnings),
    )


def _rate_method(names: tuple[str, ...], ratings: tuple[Rating, ...]) -> MethodRating:
    elo, interval, spread = mean_over_seeds([(each.elo, each.interval) for each in ratings])
    warnings = [
        f"{name}: {warning}"
        for name, each in zip(names, ratings, strict=True)
        for warning in each.warnings
    ]
    if len(names) == 1:
        warnings.append("one seed says nothing about the spread between seeds")
    elif not math.isfinite(elo):
        warnings.append("an agent won or lost every game, so the mean has no finite estimate")
    game, version = ratings[0].game, ratings[0].ladder_version
    return MethodRating(game, names, version, elo, interval, spread, ratings, tuple(warnings))


def mean_over_seeds(ratings: Sequence[tuple[float, Interval]]) -> tuple[float, Interval, float]:
    """The mean, its interval and the standard deviation of independent ratings.

    The interval is Student's. A few seeds can agree by luck, so it is never narrower than the
    games alone allow.
    """
    count = len(ratings)
    elos, below, above = zip(*(_margins(*each) for each in ratings), strict=True)
    mean, spread = fmean(elos), stdev(elos) if count > 1 else math.nan
    low, high = mean_interval(mean, spread**2, count)
    low = min(low, mean - math.hypot(*below) / count)
    high = max(high, mean + math.hypot(*above) / count)
    return sum(elo for elo, _ in ratings) / count, (low, high), spread


def rungs_disagree(matches: Sequence[MatchResult], rungs: tuple[Rung, Rung]) -> bool:
    """Whether the ratings that two neighbouring rungs imply differ at the 99% level."""
    lower, higher = sorted(
        _margins(*_implied_rating(each, rung.elo))
        for each, rung in zip(matches, rungs, strict=True)
    )
    # The gap between the rungs was itself measured in a finite match.
    least_gap, most_gap = map(elo_from_score, rungs[1].interval)
    margin = math.hypot(lower[2], higher[1], (most_gap - least_gap) / 2)
    return higher[0] - lower[0] > _TO_99 * margin


def _implied_rating(result: MatchResult, rung_elo: float) -> tuple[float, Interval]:
    low, high = result.elo_interval
    return rung_elo + result.elo, (rung_elo + low, rung_elo + high)


def _margins(elo: float, interval: Interval) -> tuple[float, float, float]:
    """A rating, and its interval's reach below and above. An infinite one moves to its bound."""
    low, high = interval
    if math.isinf(elo):
        elo = low if elo > 0 else high
    return elo, elo - low, high - elo


def performance(score: float, opponent_elos: Sequence[float]) -> float:
    """The rating at which `score` is expected from equally many games against each opponent."""
    if not 0 < score < 1:
        return math.copysign(math.inf, score - 0.5)
    low, high = min(opponent_elos) - _WIDEST_GAP, max(opponent_elos) + _WIDEST_GAP
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        expected = fmean(score_from_elo(middle - elo) for elo in opponent_elos)
        low, high = (middle, high) if expected < score else (low, middle)
    return (low + high) / 2
