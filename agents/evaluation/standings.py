"""What a tournament found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.play.tally import FEW_DISTINCT, Pairs, describe_forfeits
from plyground.agents.evaluation.report.html import format_page
from plyground.agents.evaluation.report.text import format_csv, format_tournament
from plyground.agents.evaluation.results import MatchResult, plain
from plyground.agents.evaluation.stats.counters import Moments
from plyground.agents.evaluation.stats.intervals import Interval, return_interval
from plyground.agents.evaluation.stats.ratings import (
    Ratings,
    RoundTotals,
    cycles,
    groups,
    incidence,
)
from plyground.agents.profile import profile_of
from plyground.envs.board_game import GridGame
from plyground.support.errors import check_choice


@dataclass(frozen=True)
class Standing:
    """One agent over all its games. `elo` is None in a game that is judged by return."""

    name: str
    games: int
    wins: int
    draws: int
    losses: int
    score: float
    interval: Interval
    elo: float | None
    elo_interval: Interval | None
    mean_return: float
    return_interval: Interval
    seconds_per_move: float = field(compare=False)
    nodes_per_move: float
    forfeits: int


@dataclass(frozen=True)
class TournamentResult:
    """Every interval is 95%.

    Attributes:
        games: How many each pairing played.
        anchor: The agent whose rating is fixed. With None, the mean rating is.
        standings: The best first.
        matches: One for each pairing.
        cycles: Agents that each beat the next, and the last the first, each clear of 50%.
    """

    game: str
    seed: int
    opening_plies: int
    judged_by: str
    games: int
    anchor: str | None
    standings: tuple[Standing, ...]
    matches: tuple[MatchResult, ...]
    cycles: tuple[tuple[str, ...], ...]
    warnings: tuple[str, ...]
    _names: tuple[str, ...] = field(repr=False)
    _ratings: Ratings = field(repr=False, compare=False)
    _returns_are_lengths: bool = field(default=False, repr=False)

    def standing(self, name: str) -> Standing:
        check_choice("agent", name, self._names)
        return next(each for each in self.standings if each.name == name)

    def cross_table(self) -> dict[tuple[str, str], tuple[float, Interval]]:
        """For (agent, opponent): the agent's score, or if so judged, its mean return."""
        table = {}
        for each in self.matches:
            (first, second), (low, high) = each.agents, each.interval
            if self.judged_by == "score":
                table[first, second] = each.score, each.interval
                score = (each.losses + each.draws / 2) / each.games
                table[second, first] = score, (1 - high, 1 - low)
            else:
                table[first, second] = each.mean_returns[0], each.return_intervals[0]
                table[second, first] = each.mean_returns[1], each.return_intervals[1]
        return table

    def elo_difference(self, name: str, other: str) -> tuple[float, Interval]:
        """One agent's lead in rating over another, and its interval."""
        return self._ratings.elo_difference(self._index(name), self._index(other))

    def score_difference(self, name: str, other: str) -> tuple[float, Interval]:
        """One agent's lead in overall score, and its interval, compared opening by opening."""
        return self._ratings.score_difference(self._index(name), self._index(other))

    def _index(self, name: str) -> int:
        check_choice("agent", name, self._names)
        return self._names.index(name)

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON takes them: a number that is not finite becomes None."""
        fields: dict[str, Any] = plain(self)
        return fields

    def to_csv(self) -> str:
        """A row for each agent: its standing, and then its row of the cross-table."""
        return format_csv(self)

    def to_html(self) -> str:
        """One self-contained page."""
        return format_page(self, self._returns_are_lengths)

    def __str__(self) -> str:
        return format_tournament(self)


class Scoreboard:
    """Gathers pairs into rounds, which are the independent samples of a tournament."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._totals = RoundTotals(incidence(len(schedule.names), schedule.pairings))
        self._returns = Moments(len(schedule.names))
        self._costs = np.zeros((len(schedule.names), 3), np.int64)
        self._agents = np.array(schedule.pairings).ravel()
        self._waiting: Pairs | None = None

    def add(self, pairs: Pairs) -> None:
        if self._waiting is not None:
            pairs = Pairs._make(map(np.concatenate, zip(self._waiting, pairs, strict=True)))
        pairings = len(self._schedule.pairings)
        rounds = len(pairs.returns) // pairings
        whole = pairs.select(slice(rounds * pairings))
        self._waiting = pairs.select(slice(rounds * pairings, None))
        if rounds == 0:
            return
        self._totals.add(whole.half_points.sum(axis=1).reshape(rounds, pairings))
        returns = np.zeros((len(self._costs), rounds))
        np.add.at(returns, self._agents, whole.returns.reshape(rounds, -1).T)
        self._returns.add(returns.T / np.bincount(self._agents))
        np.add.at(self._costs, self._agents, whole.costs.reshape(rounds, -1, 3).sum(axis=0))

    def result(
        self, matches: Sequence[MatchResult], anchor: str | None, anchor_elo: float
    ) -> TournamentResult:
        schedule, names = self._schedule, self._schedule.names
        pentanomials = np.array([each.pentanomial for each in matches])
        ratings = Ratings(
            self._totals, pentanomials, np.array([each.distinct_pairs for each in matches])
        )
        standings = [
            self._standing(agent, matches, ratings, anchor, anchor_elo)
            for agent in range(len(names))
        ]
        merit = ratings.elo if schedule.game.zero_sum else self._returns.means
        loops, doubts = self._doubts(matches) if schedule.game.zero_sum else ((), [])
        warnings = describe_forfeits(each for result in matches for each in result.forfeits)
        if repeating := sum(m.distinct_pairs < FEW_DISTINCT * schedule.rounds for m in matches):
            warnings.append(
                f"games repeat in {repeating} of {len(matches)} pairings, and repeats do not "
                "narrow the intervals; more opening plies give more variety"
            )
        return TournamentResult(
            game=schedule.game.spec,
            seed=schedule.seed,
            opening_plies=schedule.opening_plies,
            judged_by=matches[0].judged_by,
            games=schedule.games,
            anchor=anchor,
            standings=tuple(standings[i] for i in np.argsort(-merit.round(6), kind="stable")),
            matches=tuple(matches),
            cycles=loops,
            warnings=(*warnings, *doubts),
            _names=names,
            _ratings=ratings,
            _returns_are_lengths=profile_of(schedule.game).page.score == "length",
        )

    def _standing(
        self,
        agent: int,
        matches: Sequence[MatchResult],
        ratings: Ratings,
        anchor: str | None,
        anchor_elo: float,
    ) -> Standing:
        names = self._schedule.names
        name, elo, elo_interval = names[agent], None, None
        own = [each for each in matches if name in each.agents]
        wins = sum(each.wins if each.agents[0] == name else each.losses for each in own)
        games, draws = sum(each.games for each in own), sum(each.draws for each in own)
        if self._schedule.game.zero_sum:
            reference = None if anchor is None else names.index(anchor)
            lead, (low, high) = ratings.elo_difference(agent, reference)
            elo, elo_interval = anchor_elo + lead, (anchor_elo + low, anchor_elo + high)
        scores = ratings.score_interval(agent)
        returns = self._returns.interval(agent, min(each.distinct_pairs for each in own))
        if isinstance(self._schedule.game, GridGame):
            returns = return_interval(scores)
        nanoseconds, nodes, moves = self._costs[agent].tolist()
        return Standing(
            name=name,
            games=games,
            wins=wins,
            draws=draws,
            losses=games - wins - draws,
            score=(wins + draws / 2) / games,
            interval=scores,
            elo=elo,
            elo_interval=elo_interval,
            mean_return=float(self._returns.means[agent]),
            return_interval=returns,
            seconds_per_move=nanoseconds / 1e9 / max(moves, 1),
            nodes_per_move=nodes / max(moves, 1),
            forfeits=sum(f.games for each in own for f in each.forfeits if f.agent == name),
        )

    def _doubts(
        self, matches: Sequence[MatchResult]
    ) -> tuple[tuple[tuple[str, ...], ...], list[str]]:
        """The cycles, and every reason not to take the ratings at face value."""
        names = self._schedule.names
        beats, scored = np.zeros((2, len(names), len(names)), bool)
        for (first, second), each in zip(self._schedule.pairings, matches, strict=True):
            beats[first, second] = each.interval[0] > 0.5
            beats[second, first] = each.interval[1] < 0.5
            scored[first, second], scored[second, first] = each.score > 0, each.score < 1
        loops = tuple(tuple(names[agent] for agent in loop) for loop in cycles(beats))
        doubts = [
            f"cycle: {' beats '.join([*loop, loop[0]])}, so one rating each cannot describe them"
            for loop in loops
        ]

        def listed(parts: list[list[int]]) -> str:
            return ", ".join("[" + ", ".join(names[i] for i in part) + "]" for part in parts)

        pools, tiers = groups(scored | scored.T), groups(scored)
        if len(pools) > 1:
            doubts.append(
                f"not connected: no games link {listed(pools)}, so ratings compare only within each"
            )
        if len(tiers) > len(pools):
            doubts.append(
                f"not connected: among {listed(tiers)}, no group took a point from an earlier one, "
                "so the gaps between them may be any amount larger than rated"
            )
        return loops, doubts
