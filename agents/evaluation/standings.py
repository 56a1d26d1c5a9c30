"""What a tournament found."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from plyground.agents.evaluation.judging import RETURN, SCORE, is_duel
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.play.tally import (
    FEW_DISTINCT,
    SCORES,
    Pairs,
    Tally,
    describe_cheap_forfeits,
    describe_forfeits,
    describe_truncation,
)
from plyground.agents.evaluation.report.html import format_page
from plyground.agents.evaluation.report.text import format_csv, format_tournament
from plyground.agents.evaluation.results import MatchResult, plain
from plyground.agents.evaluation.stats.counters import Moments, Reach
from plyground.agents.evaluation.stats.intervals import Interval, return_interval, score_of_returns
from plyground.agents.evaluation.stats.ratings import (
    Ratings,
    RoundTotals,
    cycles,
    groups,
    incidence,
    rank,
)
from plyground.agents.profile import profile_of
from plyground.envs.arrays import Array, Floats
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, check_choice

ELO, HEAD_TO_HEAD = "elo", "head-to-head"


@dataclass(frozen=True)
class Standing:
    """One agent over its games against others. `elo` is None where there are no ratings.

    With three or more players, its return is over all the seats that it held, since a poor partner
    does well among good ones. Its games and score are those that it played alone.
    """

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
    truncated: int


@dataclass(frozen=True)
class TournamentResult:
    """Every interval is 95%.

    Attributes:
        games: How many each pairing played.
        truncated: How many of all the games were.
        anchor: The agent whose rating is fixed. With None, the mean rating is.
        ranked_by: "elo", "score", "return", or in a zero-sum game with stakes "head-to-head": by
            mean return, but with no agent above one that clearly beat it.
        standings: The best first.
        matches: One for each pairing.
        cycles: Agents that each beat the next, and the last the first, each clear of a tie.
    """

    game: str
    seed: int
    opening_plies: int
    openings: str | None
    judged_by: str
    ranked_by: str
    games: int
    truncated: int
    anchor: str | None
    standings: tuple[Standing, ...]
    matches: tuple[MatchResult, ...]
    cycles: tuple[tuple[str, ...], ...]
    warnings: tuple[str, ...]
    _names: tuple[str, ...] = field(repr=False)
    _ratings: Ratings | None = field(repr=False, compare=False)
    _returns_are_lengths: bool = field(default=False, repr=False)

    def standing(self, name: str) -> Standing:
        check_choice("agent", name, self._names)
        return next(each for each in self.standings if each.name == name)

    def cross_table(self) -> dict[tuple[str, str], tuple[float, Interval]]:
        """For (agent, opponent): the agent's score, or if so judged, its mean return.

        With three or more players, the agent is alone among copies of the opponent.
        """
        table, teams = {}, self.team_table()
        for each in self.matches:
            (first, second), (low, high) = each.agents, each.interval
            seats = len(each.by_seat)
            if self.judged_by == SCORE:
                own = each.score, each.interval
                other = (each.losses + each.draws / 2) / each.games, (1 - high, 1 - low)
            else:
                own, other = zip(each.mean_returns, each.return_intervals, strict=True)
                if first == second:
                    # Every seat is its own.
                    total, (low, high) = teams[first, second]
                    own = total / seats, (low / seats, high / seats)
            if seats <= 2:
                table[second, first] = other
            table[first, second] = own
        return table

    def team_table(self) -> dict[tuple[str, str], tuple[float, Interval]]:
        """For the same keys: the sum of all seats' returns. It is empty in a game for one."""
        table = {}
        for each in self.matches:
            if each.team_return is not None and each.team_return_interval is not None:
                first, second = each.agents
                table[first, second] = each.team_return, each.team_return_interval
                if len(each.by_seat) == 2:
                    table[second, first] = table[first, second]
        return table

    def elo_difference(self, name: str, other: str) -> tuple[float, Interval]:
        """One agent's lead in rating over another, and its interval."""
        return self._fit().elo_difference(self._index(name), self._index(other))

    def score_difference(self, name: str, other: str) -> tuple[float, Interval]:
        """One agent's lead in overall score, and its interval, compared opening by opening."""
        return self._fit().score_difference(self._index(name), self._index(other))

    def _fit(self) -> Ratings:
        if self._ratings is None:
            raise PlygroundError("with three or more players, compare agents in the cross-table")
        return self._ratings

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


def may_have_ratings(game: Game, judged_by: str | None) -> bool:
    """Unless the score is asked for, it also takes wins that all pay the same."""
    return game.players <= 2 if judged_by == SCORE else is_duel(game) and judged_by != RETURN


class Scoreboard:
    """Gathers pairs into rounds, which are the independent samples of a tournament."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule, agents = schedule, len(schedule.names)
        pairings = np.array(schedule.pairings)
        self._rivalries = np.flatnonzero(pairings[:, 0] != pairings[:, 1])
        self._totals = RoundTotals(incidence(agents, pairings[self._rivalries].tolist()))
        self._agents = pairings[self._rivalries]
        # Scores are taken from -1 to 1 here.
        self._returns, self._scores = Moments(agents), Moments(agents)
        self._costs = np.zeros((agents, 3), np.int64)
        self._waiting: Pairs | None = None

    def add(self, pairs: Pairs) -> None:
        if self._waiting is not None:
            pairs = Pairs._make(map(np.concatenate, zip(self._waiting, pairs, strict=True)))
        pairings = len(self._schedule.pairings)
        rounds = len(pairs.returns) // pairings
        self._waiting = pairs.select(slice(rounds * pairings, None))
        if rounds == 0:
            return
        counted = pairings * np.arange(rounds)[:, None] + self._rivalries
        agents, players = self._agents.ravel(), self._schedule.game.players

        def by_round(values: Array, weights: tuple[int, int]) -> Floats:
            """Each agent's mean, from a value and a weight for each side of a pairing."""
            sums = np.zeros((len(self._costs), rounds))
            np.add.at(sums, agents, (values[counted] * weights).reshape(rounds, -1).T)
            return np.asarray(sums.T / np.bincount(agents, np.resize(weights, len(agents))))

        self._returns.add(by_round(pairs.mean_returns, (1, max(players - 1, 1))))
        if players <= 2:
            self._totals.add(pairs.half_points.sum(axis=1)[counted])
        else:
            self._scores.add(by_round(pairs.half_points.mean(axis=1, keepdims=True) - 1, (1, 0)))
        np.add.at(self._costs, agents, pairs.costs[counted].sum(axis=0).reshape(-1, 3))

    def result(
        self, tallies: Sequence[Tally], anchor: str | None, anchor_elo: float
    ) -> TournamentResult:
        schedule, names, game = self._schedule, self._schedule.names, self._schedule.game
        judged_by = SCORE if all(each.judged_by == SCORE for each in tallies) else RETURN
        matches = [replace(each.result(), judged_by=judged_by) for each in tallies]
        rivalries = [matches[index] for index in self._rivalries]
        ratings = None
        if game.players <= 2:
            samples = np.array([tallies[index].samples for index in self._rivalries.tolist()])
            ratings = Ratings(self._totals, np.array([m.pentanomial for m in rivalries]), samples)
        standings = [self._standing(each, tallies, matches, ratings) for each in range(len(names))]
        warnings = describe_forfeits(each for result in matches for each in result.forfeits)
        warnings += describe_cheap_forfeits(tallies)
        truncated = sum(each.truncated for each in matches)
        warnings += describe_truncation(truncated)
        if repeating := sum(each.samples < FEW_DISTINCT * schedule.rounds for each in tallies):
            warnings.append(
                f"games repeat in {repeating} of {len(matches)} pairings, and repeats do not "
                "narrow the intervals; more opening plies give more variety"
            )
        merit = np.array([s.score if judged_by == SCORE else s.mean_return for s in standings])
        ranked_by, beats = judged_by, np.zeros((len(names), len(names)), bool)
        is_even = judged_by == SCORE or len(set().union(*(each.stakes for each in tallies))) <= 1
        if ratings is not None and is_even and may_have_ratings(game, schedule.judged_by):
            ranked_by, beats = ELO, self._clear_wins(rivalries, SCORE)
            merit, reference = ratings.elo, None if anchor is None else names.index(anchor)
            for agent, each in enumerate(standings):
                lead, (low, high) = ratings.elo_difference(agent, reference)
                interval = anchor_elo + low, anchor_elo + high
                standings[agent] = replace(each, elo=anchor_elo + lead, elo_interval=interval)
        elif judged_by == RETURN and game.zero_sum and game.players > 1:
            # A mean also pays for fleecing the weak, which says nothing of two strong agents.
            ranked_by, beats = HEAD_TO_HEAD, self._clear_wins(rivalries, RETURN)
        order = rank(merit.round(6), beats & (ranked_by == HEAD_TO_HEAD))
        loops = tuple(tuple(names[i] for i in loop) for loop in cycles(beats & (game.players <= 2)))
        warnings += [
            f"cycle: {' beats '.join([*loop, loop[0]])}, so no ranking can describe them"
            for loop in loops
        ]
        if ranked_by == ELO:
            warnings += self._describe_gaps(rivalries)
        elif anchor is not None:
            warnings.append("wins differ in size, so there are no ratings, and no anchor")
        return TournamentResult(
            game=game.spec,
            seed=schedule.seed,
            opening_plies=schedule.opening_plies,
            openings=schedule.listed.name if schedule.listed else None,
            judged_by=judged_by,
            ranked_by=ranked_by,
            games=schedule.games,
            truncated=truncated,
            anchor=anchor,
            standings=tuple(standings[i] for i in order),
            matches=tuple(matches),
            cycles=loops,
            warnings=tuple(warnings),
            _names=names,
            _ratings=ratings,
            _returns_are_lengths=profile_of(game).page.score == "length",
        )

    def _standing(
        self,
        agent: int,
        tallies: Sequence[Tally],
        matches: Sequence[MatchResult],
        ratings: Ratings | None,
    ) -> Standing:
        name, (rows, sides) = self._schedule.names[agent], np.nonzero(self._agents == agent)
        places = list(zip(self._rivalries[rows].tolist(), sides.tolist(), strict=True))
        every = [matches[index] for index, _ in places]
        own = [each for each in every if ratings is not None or each.agents[0] == name]
        wins = sum(each.wins if each.agents[0] == name else each.losses for each in own)
        games, draws = sum(each.games for each in own), sum(each.draws for each in own)
        samples = min(tallies[index].samples for index, _ in places)
        if ratings is None:
            scores = score_of_returns(self._scores.interval(agent, samples, SCORES))
        else:
            scores = ratings.score_interval(agent)
        least, most, floors, ceilings = zip(*(tallies[i].reach(s) for i, s in places), strict=True)
        reach = Reach(min(least), max(most), floors[0], ceilings[0])
        returns = self._returns.interval(agent, samples, reach)
        if all(tallies[index].is_won_or_lost for index, _ in places):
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
            elo=None,
            elo_interval=None,
            mean_return=float(self._returns.means[agent]),
            return_interval=returns,
            seconds_per_move=nanoseconds / 1e9 / max(moves, 1),
            nodes_per_move=nodes / max(moves, 1),
            forfeits=sum(f.games for each in every for f in each.forfeits if f.agent == name),
            truncated=sum(each.truncated for each in own),
        )

    def _clear_wins(self, rivalries: Sequence[MatchResult], measure: str) -> Array:
        """Entry [i, j] says whether i leads j by an interval that excludes a tie."""
        beats = np.zeros((len(self._schedule.names),) * 2, bool)
        for (first, second), each in zip(self._agents, rivalries, strict=True):
            by_score = return_interval(each.interval)
            low, high = by_score if measure == SCORE else each.return_difference_interval
            beats[first, second] |= low > 0
            beats[second, first] |= high < 0
        return beats

    def _describe_gaps(self, rivalries: Sequence[MatchResult]) -> list[str]:
        """Where the games cannot show how far apart two groups' ratings are."""
        names, doubts = self._schedule.names, []
        scored = np.zeros((len(names), len(names)), bool)
        for (first, second), each in zip(self._agents, rivalries, strict=True):
            scored[first, second], scored[second, first] = each.score > 0, each.score < 1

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
        return doubts
