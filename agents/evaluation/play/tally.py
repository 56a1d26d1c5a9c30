"""Adding up one pairing's games."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from plyground.agents.evaluation.judging import RETURN, SCORE, is_duel, judged_by, return_range
from plyground.agents.evaluation.play.played import (
    MOVES,
    NANOSECONDS,
    NODES,
    Played,
    by_agent,
)
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.results import (
    Forfeits,
    MatchResult,
    SeatResult,
    SprtResult,
    count_reason,
    describe_reasons,
)
from plyground.agents.evaluation.stats.counters import Distinct, Moments, Reach
from plyground.agents.evaluation.stats.intervals import (
    Interval,
    Sprt,
    elo_from_score,
    return_interval,
    score_interval,
    score_of_returns,
)
from plyground.agents.process_agent import Offence
from plyground.envs.arrays import Array, Floats, Words

_MIXER = 0x2545F4914F6CDD1D
# Fewer samples than this share of all pairs earn a warning.
FEW_DISTINCT = 0.9
# An SPRT gives up after this many repeats in a row, or as many as it has distinct pairs if more.
_PATIENCE = 100
# The columns of a tally's moments. The last is the score, from -1 to 1.
_FIRST, _SECOND, _LEAD, _TEAM, _POINTS = range(5)
SCORES = Reach(-1, 1, -1, 1)


class Pairs(NamedTuple):
    """What the statistics need of each pair, from the side of its pairing's first agent.

    Attributes:
        half_points: (pairs, games of a pair).
        returns: (pairs, games of a pair, players), as `by_agent` orders them.
        costs: (pairs, 2, 3), each agent's totals.
        fingerprints: (pairs, games of a pair).
        truncated: (pairs,), how many of the games were.
        forfeited: (pairs, games of a pair).
    """

    half_points: Words
    returns: Floats
    costs: Words
    fingerprints: Words
    truncated: Words
    forfeited: Array

    @classmethod
    def of(cls, played: Played, has_chance: bool) -> "Pairs":
        return cls(
            played.half_points(),
            by_agent(played.returns),
            np.add.reduceat(by_agent(played.costs).sum(axis=1), [0, 1], axis=1),
            played.fingerprints(has_chance).reshape(-1, played.size),
            played.truncated.reshape(-1, played.size).sum(axis=1),
            played.forfeited.reshape(-1, played.size),
        )

    def select(self, rows: slice) -> "Pairs":
        return Pairs._make(each[rows] for each in self)

    @property
    def keys(self) -> Words:
        keys: Words = self.fingerprints @ _MIXER ** np.arange(self.fingerprints.shape[1])
        return keys

    @property
    def are_plain(self) -> Array:
        """(pairs,): whether every return was 1, 0 or -1."""
        return np.asarray((self.returns == np.sign(self.returns)).all(axis=(1, 2)))

    @property
    def mean_returns(self) -> Floats:
        """(pairs, 2): each agent's, for one seat in one game."""
        # Unlike `mean`, `cumsum` adds in one order however many pairs there are.
        players = self.returns.cumsum(axis=1)[:, -1] / self.returns.shape[1]
        others = players[:, 1:].cumsum(axis=1)[:, -1] / (players.shape[1] - 1)
        return np.column_stack([players[:, 0], others])


class Tally:
    """
    Attributes:
        stakes: Some of the sums that were won in a zero-sum game, forfeits aside: more than one
            if wins differ in size.
        cheapest_forfeit: The least that a forfeit cost there.
    """

    def __init__(self, schedule: Schedule, pairing: tuple[int, int]) -> None:
        self._schedule, self._game = schedule, schedule.game
        self._names = schedule.names[pairing[0]], schedule.names[pairing[1]]
        self._pentanomial = np.zeros(2 * schedule.size + 1, np.int64)
        # By the first agent's seat: losses, draws and wins.
        self._outcomes = np.zeros((schedule.game.players, 3), np.int64)
        self._moments = Moments(_POINTS + 1)
        # By agent: the lowest and highest return of a game.
        self._least, self._most = np.full(2, np.inf), np.full(2, -np.inf)
        self.stakes: set[float] = set()
        self.cheapest_forfeit, self._is_plain = math.inf, True
        self.truncated = 0
        # The sum of the leads in return, and of their squares.
        self._leads = np.zeros(2)
        self._costs = np.zeros((2, 3), np.int64)
        self._games, self._pairs = Distinct(), Distinct()
        self._repeats_in_a_row = 0
        self._forfeits: dict[tuple[int, str], Counter[str]] = {}

    def add(self, pairs: Pairs) -> None:
        self._pentanomial += np.bincount(
            pairs.half_points.sum(axis=1), minlength=len(self._pentanomial)
        )
        for seat, outcomes in enumerate(self._outcomes):
            outcomes += np.bincount(pairs.half_points[:, seat], minlength=3)
        first, second = pairs.mean_returns.T
        team = first + (self._game.players - 1) * second
        points = pairs.half_points.mean(axis=1) - 1
        self._moments.add(np.column_stack([first, second, first - second, team, points]))
        for extremes, choose in ((self._least, np.minimum), (self._most, np.maximum)):
            seen = choose.reduceat(choose.reduce(pairs.returns, axis=(0, 1)), [0, 1])
            choose(extremes, seen, out=extremes)
        if self._game.zero_sum and self._game.players > 1:
            self._add_stakes(pairs)
        if self._schedule.sprt is not None:
            self._leads = self._running_leads(pairs)[-1]
        self.truncated += int(pairs.truncated.sum())
        self._costs += pairs.costs.sum(axis=0)
        self._repeats_in_a_row = int(self._runs_of_repeats(self._pairs.add(pairs.keys))[-1])
        self._games.add(pairs.fingerprints.ravel() if self._game.players > 1 else pairs.keys)

    def _add_stakes(self, pairs: Pairs) -> None:
        self._is_plain = self._is_plain and bool(pairs.are_plain.all())
        sizes = np.abs(pairs.returns[..., 0][~pairs.forfeited])
        if len(self.stakes) < 2 and sizes.any():
            self.stakes |= {sizes[sizes > 0].min(), sizes.max()}
        costs = -pairs.returns[pairs.forfeited].min(axis=1)
        self.cheapest_forfeit = float(costs.min(initial=self.cheapest_forfeit))

    def add_offence(self, game_of_pair: int, offence: Offence) -> None:
        # The first agent's seat is the number of the game.
        agent = int(offence.seat != game_of_pair)
        count_reason(self._forfeits.setdefault((agent, offence.fault), Counter()), offence.reason)

    @property
    def is_won_or_lost(self) -> bool:
        """Whether the game declares that it pays 1, 0 or -1, and none has paid otherwise."""
        return judged_by(self._game) == SCORE and self._is_plain

    @property
    def judged_by(self) -> str:
        return self._schedule.judged_by or (SCORE if self.is_won_or_lost else RETURN)

    @property
    def samples(self) -> int:
        return int(self._count_samples(self._moments.count, self._pairs.count))

    def _count_samples(self, pairs: int | Array, distinct: int | Array) -> Array:
        """A repeat counts towards a mean, but is no evidence: it may be one game played again.

        Where no opening was played, only chance can tell pairs apart. Once it has, each is a new
        draw; but players who take turns to win or lose should be given openings instead.
        """
        game = self._game
        are_draws = not self._schedule.opening_plies and (
            game.simultaneous or judged_by(game) == RETURN
        )
        return np.where(are_draws & (np.asarray(distinct) > 1), pairs, distinct)

    def reach(self, agent: int) -> Reach:
        return Reach(self._least[agent], self._most[agent], *return_range(self._game))

    @property
    def worst_loss(self) -> float:
        return float(-self._least.min())

    def describe_standing(self) -> str:
        if self.judged_by == SCORE:
            return f"score {self._score():.1%}"
        return f"mean return {self._moments.means[_FIRST]:.4g}"

    def _score(self) -> float:
        scores = np.linspace(0, 1, len(self._pentanomial))
        return float(self._pentanomial @ scores / self._pentanomial.sum())

    def pairs_until_verdict(self, sprt: Sprt, pairs: Pairs) -> int | None:
        """How many of these next pairs the test needs, if it decides or gives up within them."""
        one_hot = np.eye(len(self._pentanomial))[pairs.half_points.sum(axis=1)]
        counts = self._pentanomial + one_hot.cumsum(axis=0)
        is_new = self._pairs.find_new(pairs.keys)
        played = counts.sum(axis=1)
        samples = self._count_samples(played, self._pairs.count + is_new.cumsum())
        llr = self._llr_by_return(sprt, self._running_leads(pairs), played, samples)
        if self.judged_by == SCORE:
            is_plain = np.logical_and.accumulate(pairs.are_plain)
            by_score = is_plain | (self._schedule.judged_by == SCORE)
            llr = np.where(by_score, sprt.llr(counts * (samples / played)[:, None]), llr)
        is_stuck = self._runs_of_repeats(is_new) >= np.maximum(samples, _PATIENCE)
        ends = np.flatnonzero((llr <= sprt.bounds[0]) | (llr >= sprt.bounds[1]) | is_stuck)
        return int(ends[0]) + 1 if len(ends) else None

    def _running_leads(self, pairs: Pairs) -> Floats:
        """What `_leads` would be after each of these next pairs."""
        leads = np.subtract(*pairs.mean_returns.T)
        sums: Floats = np.vstack([self._leads, np.column_stack([leads, leads**2])]).cumsum(axis=0)
        return sums[1:]

    def _llr_by_return(self, sprt: Sprt, leads: Floats, played: Array, samples: Array) -> Floats:
        # One more pair is imagined at the game's bound, so that a rare loss has time to show.
        bound = 2 * self._game.max_return if self._game.max_return < math.inf else 0
        roots = np.sqrt(played * (leads[..., 1] + bound**2))
        standard = np.divide(leads[..., 0], roots, out=np.zeros_like(roots), where=roots > 0)
        return sprt.llr_of_leads(standard, samples, self._game.players)

    def _runs_of_repeats(self, is_new: Array) -> Words:
        """After each of these next pairs, how many in a row have been repeats."""
        places = np.arange(len(is_new))
        last_new = np.maximum.accumulate(np.where(is_new, places, -1 - self._repeats_in_a_row))
        runs: Words = places - last_new
        return runs

    def _return_intervals(self, scores: Interval) -> list[Interval]:
        """For the columns from `_FIRST` to `_TEAM`."""
        moments, samples, players = self._moments, self.samples, self._game.players
        first, second, others = self.reach(0), self.reach(1), max(players - 1, 1)
        if self._game.zero_sum and players > 1:
            low, high = moments.interval(_FIRST, samples, first)
            if self.is_won_or_lost:
                low, high = return_interval(scores)
            lead = low * players / others, high * players / others
            return [(low, high), (-high / others, -low / others), lead, (0.0, 0.0)]
        width = first.ceiling - first.floor
        leads = Reach(first.least - second.most, first.most - second.least, -width, width)
        teams = Reach(*(a + others * b for a, b in zip(first, second, strict=True)))
        return [
            moments.interval(_FIRST, samples, first),
            moments.interval(_SECOND, samples, second),
            moments.interval(_LEAD, samples, leads, float(moments.variances[:_LEAD].sum())),
            moments.interval(_TEAM, samples, teams),
        ]

    def _test(self, sprt: Sprt, evidence: Array) -> SprtResult:
        if self.judged_by == SCORE:
            llr = float(sprt.llr(evidence))
        else:
            played, samples = np.array([[self._moments.count], [self.samples]])
            llr = float(self._llr_by_return(sprt, self._leads[None], played, samples)[0])
        return SprtResult(**asdict(sprt), llr=llr, bounds=sprt.bounds, verdict=sprt.verdict(llr))

    def result(self) -> MatchResult:
        schedule, game = self._schedule, self._game
        samples, pairs, score = self.samples, self._moments.count, self._score()
        evidence = self._pentanomial * (samples / pairs)
        if game.players <= 2:
            scores = score_interval(evidence)
            elo, *elos = map(elo_from_score, (score, *scores))
        else:
            scores = score_of_returns(self._moments.interval(_POINTS, samples, SCORES))
            elo, *elos = [math.nan] * 3
        losses, draws, wins = self._outcomes.sum(axis=0).tolist()
        means, intervals = self._moments.means.tolist(), self._return_intervals(scores)
        per_move = (self._costs / np.maximum(self._costs[:, [MOVES]], 1)).T.tolist()
        forfeits = tuple(
            Forfeits(self._names[agent], fault, reasons.total(), next(iter(reasons)), dict(reasons))
            for (agent, fault), reasons in sorted(self._forfeits.items())
        )
        warnings = describe_forfeits(forfeits) + describe_cheap_forfeits([self])
        warnings += describe_truncation(self.truncated)
        if samples < FEW_DISTINCT * pairs:
            warnings.append(
                f"only {samples:,} of {pairs:,} pairs of games differ, and repeats do not narrow "
                f"the intervals; more {'openings' if schedule.listed else 'opening plies'} give "
                "more variety"
            )
        sprt = self._test(schedule.sprt, evidence) if schedule.sprt else None
        if sprt and sprt.verdict is None and self._repeats_in_a_row >= max(samples, _PATIENCE):
            warnings.append(
                f"the SPRT stopped undecided: its last {self._repeats_in_a_row:,} pairs of "
                "games all repeated earlier ones, and a repeat cannot advance it"
            )
        team = 0.0 if game.zero_sum else means[_TEAM]
        return MatchResult(
            game=game.spec,
            agents=self._names,
            seed=schedule.seed,
            opening_plies=schedule.opening_plies,
            openings=schedule.listed.name if schedule.listed else None,
            judged_by=self.judged_by,
            equal_wins=is_duel(game) and len(self.stakes) < 2,
            games=wins + draws + losses,
            wins=wins,
            draws=draws,
            losses=losses,
            truncated=self.truncated,
            score=score,
            interval=scores,
            elo=elo,
            elo_interval=(elos[0], elos[1]),
            pentanomial=tuple(self._pentanomial.tolist()),
            by_seat=tuple(
                SeatResult(won, drawn, lost, (won + drawn / 2) / pairs)
                for lost, drawn, won in self._outcomes.tolist()
            ),
            return_range=return_range(game),
            mean_returns=(means[_FIRST], means[_SECOND]),
            return_intervals=(intervals[_FIRST], intervals[_SECOND]),
            return_difference=means[_LEAD],
            return_difference_interval=intervals[_LEAD],
            team_return=team if game.players > 1 else None,
            team_return_interval=intervals[_TEAM] if game.players > 1 else None,
            distinct_games=self._games.count,
            distinct_pairs=self._pairs.count,
            seconds_per_move=(per_move[NANOSECONDS][0] / 1e9, per_move[NANOSECONDS][1] / 1e9),
            nodes_per_move=(per_move[NODES][0], per_move[NODES][1]),
            forfeits=forfeits,
            sprt=sprt,
            warnings=tuple(warnings),
        )


def describe_forfeits(forfeits: Iterable[Forfeits]) -> list[str]:
    """A line for each agent and kind of fault."""
    counts: dict[tuple[str, str], Counter[str]] = {}
    for each in forfeits:
        counts.setdefault((each.agent, each.fault), Counter()).update(each.reasons)
    return [
        f"FORFEIT: {agent} lost {reasons.total():,} game{'s' * (reasons.total() != 1)} ({fault}): "
        f"{describe_reasons(reasons)}"
        for (agent, fault), reasons in counts.items()
    ]


def describe_cheap_forfeits(tallies: Sequence[Tally]) -> list[str]:
    cost, loss = min(t.cheapest_forfeit for t in tallies), max(t.worst_loss for t in tallies)
    line = (
        f"a forfeit cost {cost:g} where playing on cost up to {loss:g}, so mean returns flatter an "
        "agent that fails: give the game its max_return"
    )
    return [line] if cost < loss else []


def describe_truncation(games: int) -> list[str]:
    line = f"{games:,} game{' was' if games == 1 else 's were'} truncated at a limit of length"
    return [f"{line}, and judged by the rewards until then"] if games else []
