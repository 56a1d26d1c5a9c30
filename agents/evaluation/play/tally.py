"""Adding up one pairing's games."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from plyground.agents.evaluation.play.played import MOVES, NANOSECONDS, NODES, Played, by_agent
from plyground.agents.evaluation.play.schedule import Schedule
from plyground.agents.evaluation.results import Forfeits, MatchResult, SeatResult, SprtResult
from plyground.agents.evaluation.stats.counters import Distinct, Moments
from plyground.agents.evaluation.stats.intervals import (
    PAIR_SCORES,
    Sprt,
    elo_from_score,
    return_interval,
    score_interval,
)
from plyground.agents.process_agent import Offence
from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.board_game import GridGame

_MIXER = 0x2545F4914F6CDD1D
# Fewer distinct pairs than this share of all pairs earn a warning.
FEW_DISTINCT = 0.9
# An SPRT gives up after this many repeats in a row, or as many as it has distinct pairs if more.
_PATIENCE = 100


class Pairs(NamedTuple):
    """What the statistics need of each pair, from the side of its pairing's first agent.

    Attributes:
        half_points: (pairs, 2), for each game.
        returns: (pairs, 2), each agent's mean.
        costs: (pairs, 2, 3), each agent's totals.
        fingerprints: (pairs, 2), for each game.
    """

    half_points: Words
    returns: Floats
    costs: Words
    fingerprints: Words

    @classmethod
    def of(cls, played: Played, has_chance: bool) -> "Pairs":
        return cls(
            played.half_points(),
            by_agent(played.returns).mean(axis=1),
            by_agent(played.costs).sum(axis=1),
            played.fingerprints(has_chance).reshape(-1, 2),
        )

    def select(self, rows: slice) -> "Pairs":
        return Pairs._make(each[rows] for each in self)

    @property
    def keys(self) -> Words:
        return self.fingerprints[:, 0] * _MIXER + self.fingerprints[:, 1]


class Tally:
    def __init__(self, schedule: Schedule, pairing: tuple[int, int]) -> None:
        self._schedule = schedule
        self._names = schedule.names[pairing[0]], schedule.names[pairing[1]]
        self._pentanomial = np.zeros(5, np.int64)
        # By the first agent's seat: losses, draws and wins.
        self._outcomes = np.zeros((schedule.game.players, 3), np.int64)
        self._returns = Moments(3)
        self._costs = np.zeros((2, 3), np.int64)
        self._games, self._pairs = Distinct(), Distinct()
        self._repeats_in_a_row = 0
        self._forfeits: dict[tuple[int, str], Forfeits] = {}

    def add(self, pairs: Pairs) -> None:
        self._pentanomial += np.bincount(pairs.half_points.sum(axis=1), minlength=5)
        for seat, outcomes in enumerate(self._outcomes):
            outcomes += np.bincount(pairs.half_points[:, seat], minlength=3)
        lead = pairs.returns[:, 0] - pairs.returns[:, 1]
        self._returns.add(np.column_stack([pairs.returns, lead]))
        self._costs += pairs.costs.sum(axis=0)
        self._repeats_in_a_row = int(self._runs_of_repeats(self._pairs.add(pairs.keys))[-1])
        self._games.add(pairs.fingerprints.ravel() if len(self._outcomes) == 2 else pairs.keys)

    def add_offence(self, game_of_pair: int, offence: Offence) -> None:
        agent = offence.seat ^ game_of_pair
        none_yet = Forfeits(self._names[agent], offence.fault, 0, offence.reason)
        known = self._forfeits.get((agent, offence.fault), none_yet)
        self._forfeits[agent, offence.fault] = replace(known, games=known.games + 1)

    def pairs_until_verdict(self, sprt: Sprt, pairs: Pairs) -> int | None:
        """How many of these next pairs the test needs, if it decides or gives up within them."""
        one_hot = np.eye(5)[pairs.half_points.sum(axis=1)]
        counts = self._pentanomial + one_hot.cumsum(axis=0)
        is_new = self._pairs.find_new(pairs.keys)
        distinct = self._pairs.count + is_new.cumsum()
        llr = sprt.llr(counts * (distinct / counts.sum(axis=1))[:, None])
        is_stuck = self._runs_of_repeats(is_new) >= np.maximum(distinct, _PATIENCE)
        ends = np.flatnonzero((llr <= sprt.bounds[0]) | (llr >= sprt.bounds[1]) | is_stuck)
        return int(ends[0]) + 1 if len(ends) else None

    def _runs_of_repeats(self, is_new: Array) -> Words:
        """After each of these next pairs, how many in a row have been repeats."""
        places = np.arange(len(is_new))
        last_new = np.maximum.accumulate(np.where(is_new, places, -1 - self._repeats_in_a_row))
        runs: Words = places - last_new
        return runs

    @property
    def score(self) -> float:
        return float(self._pentanomial @ PAIR_SCORES / self._pentanomial.sum())

    @property
    def distinct_pairs(self) -> int:
        return self._pairs.count

    def result(self) -> MatchResult:
        schedule, distinct, pairs = self._schedule, self._pairs.count, self._returns.count
        # Repeats count towards the score, since chance may repeat itself, but are no evidence.
        evidence = self._pentanomial * (distinct / pairs)
        low, high = score_interval(evidence)
        losses, draws, wins = self._outcomes.sum(axis=0).tolist()
        means = self._returns.means.tolist()
        if isinstance(schedule.game, GridGame):
            # Student's interval would have no width after a whitewash.
            least, most = return_interval((low, high))
            intervals = [(least, most), return_interval((1 - high, 1 - low)), (2 * least, 2 * most)]
        else:
            unpaired = float(self._returns.variances[:2].sum())
            intervals = [self._returns.interval(agent, distinct) for agent in range(2)]
            intervals.append(self._returns.interval(2, distinct, unpaired))
        per_move = (self._costs / np.maximum(self._costs[:, [MOVES]], 1)).T.tolist()
        forfeits = tuple(self._forfeits[key] for key in sorted(self._forfeits))
        warnings = describe_forfeits(forfeits)
        if distinct < FEW_DISTINCT * pairs:
            warnings.append(
                f"only {distinct:,} of {pairs:,} pairs of games differ, and repeats do not narrow "
                "the intervals; more opening plies give more variety"
            )
        sprt = None
        if (test := schedule.sprt) is not None:
            llr = float(test.llr(evidence))
            sprt = SprtResult(
                **asdict(test), llr=llr, bounds=test.bounds, verdict=test.verdict(llr)
            )
            if sprt.verdict is None and self._repeats_in_a_row >= max(distinct, _PATIENCE):
                warnings.append(
                    f"the SPRT stopped undecided: its last {self._repeats_in_a_row:,} pairs of "
                    "games all repeated earlier ones, and a repeat cannot advance it"
                )
        return MatchResult(
            game=schedule.game.spec,
            agents=self._names,
            seed=schedule.seed,
            opening_plies=schedule.opening_plies,
            judged_by="score" if schedule.game.zero_sum else "return",
            games=wins + draws + losses,
            wins=wins,
            draws=draws,
            losses=losses,
            score=self.score,
            interval=(low, high),
            elo=elo_from_score(self.score),
            elo_interval=(elo_from_score(low), elo_from_score(high)),
            pentanomial=tuple(self._pentanomial.tolist()),
            by_seat=tuple(
                SeatResult(won, drawn, lost, (won + drawn / 2) / pairs)
                for lost, drawn, won in self._outcomes.tolist()
            ),
            mean_returns=(means[0], means[1]),
            return_intervals=(intervals[0], intervals[1]),
            return_difference=means[2],
            return_difference_interval=intervals[2],
            distinct_games=self._games.count,
            distinct_pairs=distinct,
            seconds_per_move=(per_move[NANOSECONDS][0] / 1e9, per_move[NANOSECONDS][1] / 1e9),
            nodes_per_move=(per_move[NODES][0], per_move[NODES][1]),
            forfeits=forfeits,
            sprt=sprt,
            warnings=tuple(warnings),
        )


def describe_forfeits(forfeits: Iterable[Forfeits]) -> list[str]:
    """A line for each agent and kind of fault."""
    games: Counter[tuple[str, str]] = Counter()
    reasons: dict[tuple[str, str], str] = {}
    for each in forfeits:
        games[each.agent, each.fault] += each.games
        reasons.setdefault((each.agent, each.fault), each.reason)
    return [
        f"FORFEIT: {agent} lost {count:,} game{'s' * (count != 1)} ({fault}): "
        f"{reasons[agent, fault]}"
        for (agent, fault), count in games.items()
    ]
