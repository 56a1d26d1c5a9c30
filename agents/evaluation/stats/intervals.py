"""Intervals and sequential tests over pairs of games.

The two games of a pair share an opening, so they are not independent; pairs are. A pair scores
0, 1/4, 1/2, 3/4 or 1, and `counts` holds how many pairs scored each: the pentanomial.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from plyground.envs.arrays import Array, Floats
from plyground.support.errors import PlygroundError, check_number

Interval = tuple[float, float]

PAIR_SCORES = np.linspace(0, 1, 5)
Z_95 = NormalDist().inv_cdf(0.975)
ELO_PER_LOGIT = 400 / math.log(10)

_T_95 = (12.7062, 4.3027, 3.1824, 2.7764, 2.5706)
# Normalised Elo is this times the lead in standard deviations of one game.
_ELO_PER_DEVIATION = 2 * ELO_PER_LOGIT
_MAX_ELO = 2000
_HALVINGS = 36
# These three were chosen by exact coverage (`benchmarks/match_statistics.py`). The second test
# only has to fill the gaps that the first leaves, so its level is 93%.
_SECOND_Z = 1.82
_FEW_PAIRS, _MOST_CAUTION = 20, 0.7


def elo_from_score(score: float) -> float:
    """The logistic Elo difference at which `score` is expected: infinite at 0 and 1."""
    if not 0 < score < 1:
        return math.copysign(math.inf, score - 0.5)
    return ELO_PER_LOGIT * math.log(score / (1 - score))


def score_from_elo(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / ELO_PER_LOGIT))


def student_95(freedom: int) -> float:
    """The 97.5% point of Student's t: a table, and then its Cornish-Fisher series."""
    if freedom <= len(_T_95):
        return _T_95[freedom - 1] if freedom > 0 else math.inf
    z = Z_95
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, start=1))


def mean_interval(mean: float, variance: float, samples: int) -> Interval:
    """Student's 95% interval. One sample says nothing, and gives the whole line."""
    if samples < 2:
        return -math.inf, math.inf
    margin = student_95(samples - 1) * math.sqrt(variance / samples)
    return mean - margin, mean + margin


def difference_interval(
    first: tuple[float, Interval], second: tuple[float, Interval], correlation: float
) -> Interval:
    """Newcombe's interval for the lead of one estimate over another, from their own intervals.

    It never leaves the range that those intervals allow.
    """
    (a, (a_low, a_high)), (b, (b_low, b_high)) = first, second
    below, above = (
        math.sqrt(max(x**2 + y**2 - 2 * correlation * x * y, 0))
        for x, y in ((a - a_low, b_high - b), (a_high - a, b - b_low))
    )
    return max(a - b - below, a_low - b_high), min(a - b + above, a_high - b_low)


def return_interval(scores: Interval) -> Interval:
    """An interval for the score as one for the mean return, where a game pays 1, 0 or -1."""
    return 2 * scores[0] - 1, 2 * scores[1] - 1


def score_of_returns(returns: Interval) -> Interval:
    """The reverse."""
    return (returns[0] + 1) / 2, (returns[1] + 1) / 2


def score_interval(counts: Array) -> Interval:
    """The 95% interval for the expected score: Wilson's, carried over to five outcomes.

    It holds every score that a z test accepts, with the variance of the likeliest distribution
    that has that score. So it keeps a width where every pair ended alike. That test makes too much
    of one or two upsets, so the interval also holds what a likelihood ratio test accepts.
    """
    # Rounded, so that the same evidence gives the same ends however it was added up.
    weights = np.asarray(counts, float).round(9)
    low, mirrored = lowest_scores(np.stack([weights, weights[::-1]])).tolist()
    return low, 1 - mirrored


def lowest_scores(counts: Floats) -> Floats:
    """The lower end of `score_interval` for each pentanomial along the last axis."""
    # Both tests rest on the normal curve, which a few pairs do not follow yet.
    caution = 1 + _MOST_CAUTION * np.maximum(1 - counts.sum(axis=-1) / _FEW_PAIRS, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        lowest: Floats = np.minimum(
            _lowest_by_z_test(counts, caution * Z_95**2),
            _lowest_by_likelihood(counts, caution * _SECOND_Z**2),
        )
    return lowest


def _lowest_by_z_test(counts: Floats, critical: Floats) -> Floats:
    pairs = counts.sum(axis=-1)
    mean = counts @ PAIR_SCORES / pairs
    low, high = np.zeros_like(mean), mean
    for _ in range(_HALVINGS):
        score = (low + high) / 2
        # That distribution has the variance (mean - score) / t, for the t of `_tilt`. So the
        # test rejects where t exceeds this limit, which one look at the slope can tell.
        limit = critical / (pairs * (mean - score))
        is_rejected = (limit * score < 1) & _is_too_little(counts, score, limit)
        low, high = np.where(is_rejected, score, low), np.where(is_rejected, high, score)
    return np.asarray(low)


def _lowest_by_likelihood(counts: Floats, critical: Floats) -> Floats:
    """Follows the likeliest distributions down from the observed one, until they fit too badly."""
    pairs = counts.sum(axis=-1)
    shares, allowed = counts / pairs[..., None], critical / (2 * pairs)

    def tilted(pull: Floats) -> tuple[Floats, Floats]:
        divisors = 1 - pull[..., None] * (1 - PAIR_SCORES)
        weights = shares / divisors
        total = weights.sum(axis=-1)
        loss = (shares * np.log(divisors)).sum(axis=-1) + np.log(total)
        return weights @ PAIR_SCORES / total, loss

    low, high = np.zeros_like(pairs), np.ones_like(pairs)
    for _ in range(_HALVINGS):
        pull = (low + high) / 2
        fits = tilted(pull)[1] < allowed
        low, high = np.where(fits, pull, low), np.where(fits, high, pull)
    mean, loss = tilted(low)
    # What is left of the allowance goes to lost pairs, although none has been seen.
    lowest: Floats = mean * np.exp(loss - allowed)
    return lowest


def _is_too_little(counts: Floats, score: Floats, tilt: Floats) -> Array:
    offsets = PAIR_SCORES - score[..., None]
    slope: Floats = (counts * offsets / (1 + tilt[..., None] * offsets)).sum(axis=-1)
    return slope > 0


def _tilt(counts: Floats, score: Floats) -> Floats:
    """The t for which shares of `counts / (1 + t * (outcome - score))` have the mean `score`.

    That is the likeliest distribution with this mean. Where t stops at a limit, the rest of the
    probability lies on an extreme outcome that has not been seen.
    """
    low, high = -1 / (1 - score), 1 / score
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        rising = _is_too_little(counts, score, middle)
        low, high = np.where(rising, middle, low), np.where(rising, high, middle)
    return (low + high) / 2


def _log_likelihood_lost(counts: Floats, score: float) -> Floats:
    """How much worse than the best fit the data fit when the expected score is `score`."""
    tilt = _tilt(counts, np.full(counts.shape[:-1], score))
    lost: Floats = (counts * np.log1p(tilt[..., None] * (PAIR_SCORES - score))).sum(axis=-1)
    return lost


@dataclass(frozen=True)
class Sprt:
    """A sequential probability ratio test of H0, `elo0`, against H1, `elo1`.

    Attributes:
        alpha: The chance of accepting H1 where H0 is true.
        beta: The chance of accepting H0 where H1 is true.
    """

    elo0: float
    elo1: float
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        for name in ("elo0", "elo1"):
            elo = check_number(f"the SPRT's {name}", getattr(self, name), -_MAX_ELO, _MAX_ELO)
            object.__setattr__(self, name, elo)
        for name in ("alpha", "beta"):
            rate = check_number(f"the SPRT's {name}", getattr(self, name), 0, 0.4, above=True)
            object.__setattr__(self, name, rate)
        if self.elo0 >= self.elo1:
            raise PlygroundError(f"the SPRT needs elo0 < elo1, not {self.elo0:g} {self.elo1:g}")

    @property
    def bounds(self) -> Interval:
        """The log-likelihood ratios at which H0 and H1 are accepted."""
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)

    def llr(self, counts: Array) -> Floats:
        """The generalised log-likelihood ratio for each pentanomial, in logistic Elo."""
        weights = np.asarray(counts, float)
        null, alternative = score_from_elo(self.elo0), score_from_elo(self.elo1)
        return _log_likelihood_lost(weights, null) - _log_likelihood_lost(weights, alternative)

    def llr_of_leads(self, standard_leads: Floats, samples: Array, games: int) -> Floats:
        """The same for a lead in return, taken as normal. The hypotheses are normalised Elo.

        Args:
            standard_leads: The samples' mean lead, over the root of its mean square.
            games: How many make up a sample.
        """

        def log_likelihood(elo: float) -> Floats:
            deviations = elo / _ELO_PER_DEVIATION * math.sqrt(games)
            half = deviations * standard_leads / 2
            # That root, over the likeliest standard deviation under this hypothesis.
            ratio = half + np.sqrt(half**2 + 1)
            fit: Floats = samples * (np.log(ratio) + half * ratio - deviations**2 / 2)
            return fit

        return log_likelihood(self.elo1) - log_likelihood(self.elo0)

    def verdict(self, llr: float) -> str | None:
        low, high = self.bounds
        return "H0" if llr <= low else "H1" if llr >= high else None
