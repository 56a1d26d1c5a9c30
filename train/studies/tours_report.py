"""The table and the figure of the tour planners' comparison."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from plyground.agents.evaluation.stats.intervals import Interval, mean_interval
from plyground.agents.tsp.solve import gap
from plyground.envs.tsp.instance import Instance
from plyground.train.studies.report import ReportTable
from plyground.train.studies.tours import Trial

_LINE_STYLES, _COLOURS = ("-", "--", ":"), 10


@dataclass(frozen=True)
class Standing:
    """Means over a planner's runs. `interval` is Student's, at 95%, for the gap."""

    planner: str
    lengths: list[float]
    gap: float
    interval: Interval
    seconds: float
    generations: float


def standings(trials: Sequence[Trial], reference: float) -> list[Standing]:
    found = []
    for planner, group in itertools.groupby(trials, lambda trial: trial.planner):
        runs = list(group)
        lengths = [trial.length for trial in runs]
        gaps = np.array([gap(length, reference) for length in lengths])
        interval = mean_interval(gaps.mean(), gaps.var(ddof=len(runs) > 1), len(runs))
        effort = np.mean([(trial.seconds, trial.generations) for trial in runs], axis=0).tolist()
        found.append(Standing(planner, lengths, gaps.mean(), interval, *effort))
    return sorted(found, key=lambda standing: (standing.gap, standing.seconds))


def table(
    found: Sequence[Standing], instance: Instance, reference: float, is_given: bool
) -> ReportTable:
    source = "the given optimum" if is_given else "the shortest tour found"
    title = (
        f"{instance.cities:,} cities; means of {len(found[0].lengths)} runs. "
        f"Gaps are from {source}, {reference:.10g}."
    )
    rows = [
        (
            each.planner,
            f"{each.gap:.2%}",
            "{:z.2%} to {:z.2%}".format(*each.interval) if len(each.lengths) > 1 else "",
            f"{min(each.lengths):.10g}",
            f"{each.seconds:.3f}",
            f"{each.generations:,.0f}",
        )
        for each in found
    ]
    return ReportTable(
        title, ("planner", "gap", "95% interval", "best", "seconds", "generations"), rows
    )


def figure(trials: Sequence[Trial], reference: float) -> Figure:
    drawn = Figure(figsize=(9, 5), layout="constrained")
    axes = drawn.add_subplot(xlabel="seconds", ylabel="gap of the best tour, %", xscale="log")
    axes.set_yscale("symlog", linthresh=1)
    axes.set_title("Each planner's first run")
    axes.grid(alpha=0.25)
    for index, trial in enumerate(trial for trial in trials if trial.curve):
        axes.plot(
            [sample.seconds for sample in trial.curve],
            [100 * gap(sample.best_length, reference) for sample in trial.curve],
            linestyle=_LINE_STYLES[index // _COLOURS % len(_LINE_STYLES)],
            marker="o",
            markevery=[-1],
            label=trial.planner,
        )
    if axes.lines:
        drawn.legend(loc="outside right upper")
    return drawn
