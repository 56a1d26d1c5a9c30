"""What a study reports: estimates with their intervals, its tables and its figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plyground.agents.evaluation.results import MatchResult, plain
from plyground.agents.evaluation.stats.intervals import Z_95, Interval, mean_interval
from plyground.envs.arrays import Floats
from plyground.support.console import format_table
from plyground.support.files import write_figure, write_output
from plyground.train.run import Run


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


class ReportTable(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        header, *rows = (f"| {' | '.join(cells)} |" for cells in (self.header, *self.rows))
        return "\n".join([self.title, "", header, "|" + "---|" * len(self.header), *rows, ""])


def plot_estimates(
    axes: Axes,
    places: Sequence[float],
    estimates: Sequence[Estimate],
    *,
    sideways: bool = False,
    **style: Any,
) -> None:
    """Points with their intervals, in percent."""
    values = 100 * np.array([each.value for each in estimates])
    ends = 100 * np.array([each.interval for each in estimates]).reshape(-1, 2)
    margins = abs(ends.T - values)
    style = {"marker": "o", "markersize": 4, "linestyle": "", "elinewidth": 1.2, **style}
    if sideways:
        axes.errorbar(values, places, xerr=margins, **style)
    else:
        axes.errorbar(places, values, yerr=margins, **style)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def write_report(
    run: Run, result: Mapping[str, Any], tables: Sequence[ReportTable], figure: Figure
) -> None:
    write_figure(run.folder / "figure.png", figure)
    write_output(run.folder / "table.md", "\n".join(map(ReportTable.markdown, tables)).encode())
    run.write_result({key: plain(value) for key, value in result.items()})
    for table in tables:
        print(table.title, format_table(table.header, table.rows), sep="\n\n", end="\n\n")
    print(f"table.md, figure.png and result.json are in {run.folder}")
