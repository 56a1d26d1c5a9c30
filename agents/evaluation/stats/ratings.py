"""Bradley-Terry ratings, with intervals that allow for shared and repeated openings."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from plyground.agents.evaluation.stats.intervals import (
    ELO_PER_LOGIT,
    PAIR_SCORES,
    Interval,
    difference_interval,
    elo_from_score,
    score_interval,
    student_95,
)
from plyground.envs.arrays import Array, Floats, Words

_MOST_STEPS, _TOLERANCE = 500, 1e-10
# A pairing's spread is estimated as if it had also played this many pairs of coin tosses.
_PRIOR_PAIRS = 4
# The variance of a pair's score in the extra round that `score_interval` imagines.
_PRIOR_VARIANCE = 1 / 4


def incidence(agents: int, pairings: Sequence[tuple[int, int]]) -> Words:
    """Shape (pairings, agents): 1 for each pairing's first agent, and -1 for its second."""
    first, second = np.array(pairings).T
    identity = np.eye(agents, dtype=np.int64)
    signs: Words = identity[first] - identity[second]
    return signs


class RoundTotals:
    """Each agent's net half points in a round, summed over rounds with their products."""

    def __init__(self, signs: Words) -> None:
        self.signs, self.rounds = signs, 0
        self._sums = np.zeros(signs.shape[1], np.int64)
        self._products = np.zeros((signs.shape[1],) * 2, np.int64)

    def add(self, half_points: Words) -> None:
        """Shape (rounds, pairings): what the first agent earned from a pair, from 0 to 4."""
        totals = (half_points - 2) @ self.signs
        self.rounds += len(totals)
        self._sums += totals.sum(axis=0)
        self._products += totals.T @ totals

    def spread(self) -> Floats:
        """The covariance, from round to round, of the agents' sums of pair scores."""
        sums = self._sums.astype(float)
        squares = self._products - np.outer(sums, sums) / self.rounds
        covariance: Floats = squares / 4**2 / self.rounds
        return covariance


class Ratings:
    """The fit, and the covariances behind every interval.

    Firth's penalty keeps ratings finite where an agent won or lost everything. The covariance is a
    sandwich estimate over rounds, so it holds even where the model does not.

    Args:
        pentanomials: Shape (pairings, 5).
        distinct: How many of each pairing's pairs differ.
    """

    def __init__(self, totals: RoundTotals, pentanomials: Words, distinct: Words) -> None:
        signs, rounds = totals.signs.astype(float), totals.rounds
        scores = pentanomials @ PAIR_SCORES / rounds
        samples = int(distinct.max())
        logits = _fit(signs, scores, 2 * samples)
        expected = _logistic(signs @ logits)

        # Samples understate the variance where pairs repeat, or where nearly all end alike.
        spread = pentanomials @ PAIR_SCORES**2 / rounds - scores**2
        dispersion = (distinct * spread + _PRIOR_PAIRS / 8) / (
            distinct * scores * (1 - scores) + _PRIOR_PAIRS / 4
        )
        floor = np.maximum(dispersion * expected * (1 - expected), spread) / distinct
        scale = 1 / max(samples - 1, 1)
        missing = np.maximum(floor - spread * scale, 0)
        covariance = totals.spread() * scale + (signs.T * missing) @ signs

        inverse = np.linalg.pinv(_information(signs, expected), rcond=1e-13, hermitian=True)
        self.elo: Floats = ELO_PER_LOGIT * logits
        self._elo_covariance = ELO_PER_LOGIT**2 * inverse @ covariance @ inverse
        opponents = np.abs(signs).sum(axis=0)
        self.scores: Floats = 0.5 + (scores - 0.5) @ signs / opponents
        self._total_covariance, self._total_variances = covariance, totals.spread().diagonal()
        self._signs, self._shares, self._distinct = signs, pentanomials / rounds, distinct
        self._quantile = student_95(samples - 1 + _PRIOR_PAIRS)
        self._linked = reachable(signs.T @ signs != 0)

    def elo_difference(self, agent: int, other: int | None) -> tuple[float, Interval]:
        """The lead over another agent, or with None, over the mean of those it is linked with."""
        if other is not None and not self._linked[agent, other]:
            return np.nan, (-np.inf, np.inf)
        contrast = np.zeros(len(self.elo))
        contrast[agent] = 1
        if other is not None:
            contrast[other] -= 1
        lead = float(contrast @ self.elo)
        margin = self._quantile * max(float(contrast @ self._elo_covariance @ contrast), 0.0) ** 0.5
        return lead, self._match_interval(agent, other) or (lead - margin, lead + margin)

    def _match_interval(self, agent: int, other: int | None) -> Interval | None:
        """Where a lead rests on one pairing alone, its interval is that of the match."""
        if other is None:
            group = np.flatnonzero(self._linked[agent])
            ends = self._match_interval(agent, group.sum() - agent) if len(group) == 2 else None
            return ends and (ends[0] / 2, ends[1] / 2)
        for side, rival, sign in ((agent, other, 1), (other, agent, -1)):
            own = np.flatnonzero(self._signs[:, side])
            if side != rival and len(own) == 1 and self._signs[own[0], rival]:
                low, high = sorted(sign * elo_from_score(end) for end in self.score_interval(side))
                return low, high
        return None

    def score_difference(self, agent: int, other: int) -> tuple[float, Interval]:
        if agent == other:
            return 0.0, (0.0, 0.0)
        variances = self._total_covariance.diagonal()[[agent, other]]
        correlation = self._total_covariance[agent, other] / np.sqrt(variances.prod())
        first, second = ((float(self.scores[i]), self.score_interval(i)) for i in (agent, other))
        return first[0] - second[0], difference_interval(first, second, float(correlation))

    def score_interval(self, agent: int) -> Interval:
        """A match's interval on all the agent's pairs, counted for as much as they are worth.

        The pairs of a round share an opening, and Kish's design effect says how many of them
        equal one independent pair. Against a single opponent it is 1.
        """
        own = np.flatnonzero(self._signs[:, agent])
        is_first = self._signs[own, agent, None] > 0
        shares = np.where(is_first, self._shares[own], self._shares[own, ::-1]).mean(axis=0)
        opponents, rounds = len(own), 1 / np.mean(1 / self._distinct[own])
        variance = shares @ (PAIR_SCORES - shares @ PAIR_SCORES) ** 2
        # A few rounds can agree by luck, so one more is added whose pairs all go together.
        found = rounds * self._total_variances[agent] + _PRIOR_VARIANCE * opponents**2
        if_independent = opponents * (rounds * variance + _PRIOR_VARIANCE)
        return score_interval(shares * opponents * rounds * if_independent / found)


def _logistic(logits: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-logits))
    return chances


def _information(signs: Floats, expected: Floats) -> Floats:
    information: Floats = (signs.T * (expected * (1 - expected))) @ signs
    return information


def _fit(signs: Floats, scores: Floats, games: int) -> Floats:
    """Strengths in logits, by Newton's method. Each linked group has the mean 0."""
    logits = np.zeros(signs.shape[1])
    for _ in range(_MOST_STEPS):
        expected = _logistic(signs @ logits)
        inverse = np.linalg.pinv(_information(signs, expected), rcond=1e-13, hermitian=True)
        # The penalty amounts to a drawn game for each pairing, weighted by its leverage.
        leverage = expected * (1 - expected) * ((signs @ inverse) * signs).sum(axis=1)
        gradient = (scores - expected + leverage * (0.5 - expected) / games) @ signs
        step = inverse @ gradient / (1 + 1 / games)
        largest = np.abs(signs @ step).max()
        logits += step / max(largest, 1)
        if largest < _TOLERANCE:
            break
    return logits


def reachable(edges: Array) -> Array:
    """Entry [i, j] says whether a path leads from i to j. Every node reaches itself."""
    paths: Array = edges | np.eye(len(edges), dtype=bool)
    for via in range(len(paths)):
        paths |= np.outer(paths[:, via], paths[via])
    return paths


def groups(edges: Array) -> list[list[int]]:
    """The sets of nodes that all reach each other, those that reach the most first."""
    paths = reachable(edges)
    found = {tuple(np.flatnonzero(row).tolist()) for row in paths & paths.T}
    return [list(each) for each in sorted(found, key=lambda each: (-paths[each[0]].sum(), each))]


def rank(merit: Floats, beats: Array) -> list[int]:
    """By merit, but with no node above one that beats it, unless they are in a cycle."""
    paths = reachable(beats)
    is_above = paths & ~paths.T
    waiting, order = np.argsort(-merit, kind="stable").tolist(), []
    while waiting:
        order.append(waiting.pop(int(is_above[waiting][:, waiting].any(axis=0).argmin())))
    return order


def cycles(edges: Array) -> list[list[int]]:
    """A shortest cycle from each set of nodes that has any."""
    return [
        min((_cycle_through(node, edges) for node in group), key=len)
        for group in groups(edges)
        if len(group) > 1
    ]


def _cycle_through(start: int, edges: Array) -> list[int]:
    paths, seen = deque([[start]]), {start}
    while not edges[(path := paths.popleft())[-1], start]:
        fresh = [node for node in np.flatnonzero(edges[path[-1]]).tolist() if node not in seen]
        seen.update(fresh)
        paths.extend([*path, node] for node in fresh)
    return path
