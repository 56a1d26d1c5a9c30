"""Estimates whose intervals allow for how many of them are looked at."""

from dataclasses import dataclass
from statistics import NormalDist

from plyground.agents.evaluation.results import MatchResult
from plyground.agents.evaluation.stats.intervals import Z_95, Interval, mean_interval
from plyground.envs.arrays import Floats


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval

    @classmethod
    def of_match(cls, match: MatchResult) -> "Estimate":
        return cls(match.score, match.interval)

    @classmethod
    def of_mean(cls, samples: Floats) -> "Estimate":
        mean = float(samples.mean())
        return cls(mean, mean_interval(mean, float(samples.var(ddof=1)), len(samples)))

    def among(self, comparisons: int) -> "Estimate":
        """Bonferroni: widen a 95% interval until that many all hold together 95% of the time."""
        factor = NormalDist().inv_cdf(1 - 0.025 / comparisons) / Z_95
        low, high = (self.value + factor * (end - self.value) for end in self.interval)
        return Estimate(self.value, (low, high))

    def side_of(self, level: float) -> int:
        """1 or -1 if the whole interval is above or below `level`, and else 0."""
        return (self.interval[0] > level) - (self.interval[1] < level)

    def percent(self, sign: str = "") -> str:
        value, low, high = (f"{100 * each:{sign}z.1f}" for each in (self.value, *self.interval))
        return f"{value} ({low} to {high})"
