"""Runs that differ only in their seeds, and what those seeds say about the method."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Floats
from plyground.envs.notation import file_name
from plyground.support.errors import PlygroundError
from plyground.train.comparison.runs import SeededRun

# A closing table leaves these counts out where they are 0.
_COUNTS = ("/truncated", "/forfeits")
_MOST_POINTS = 500


class Estimate(NamedTuple):
    """With its 95% interval over seeds, whose ends are NaN if a method has only one."""

    value: float
    low: float
    high: float


class Method(NamedTuple):
    """`options` names those in which it differs from another method. `runs` have all finished."""

    letter: str
    options: str
    runs: list[SeededRun]
    unfinished: list[SeededRun]

    def values(self, tag: str) -> Floats:
        """A run's closing measure, or else the last point of its curve."""
        found = []
        for run in self.runs:
            if run.measures and (tag in run.measures or tag.endswith(_COUNTS)):
                found.append(run.measures.get(tag, 0))
            elif tag in run.curves:
                found.append(run.curves[tag][-1, 2])
        return np.array(found)

    def band(self, tag: str, axis: int) -> Floats:
        """Shape (points, 4): x and an `Estimate`, over the stretch that all the runs cover."""
        curves = [run.curves[tag][:, [axis, 2]] for run in self.runs if tag in run.curves]
        curves = [each for each in curves if not np.isnan(each[:, 0]).any()]
        if not curves:
            return np.zeros((0, 4))
        xs = np.unique(np.concatenate([each[:, 0] for each in curves]))
        first, last = max(each[0, 0] for each in curves), min(each[-1, 0] for each in curves)
        xs = xs[(xs >= first) & (xs <= last)]
        xs = np.linspace(first, last, _MOST_POINTS) if len(xs) > _MOST_POINTS else xs
        values = np.array([np.interp(xs, *each.T) for each in curves])
        return np.column_stack(
            [xs, *_estimate(values.mean(axis=0), _variance(values), len(values) - 1)]
        )


def group_runs(runs: Sequence[SeededRun]) -> list[Method]:
    """In the order of their first runs."""
    groups: dict[tuple[tuple[str, str], ...], list[SeededRun]] = defaultdict(list)
    for run in runs:
        groups[tuple(sorted(run.options.items()))].append(run)
    # Equal options are not one method if the game or the data changed in between.
    methods: dict[tuple[tuple[str, str], ...], list[SeededRun]] = defaultdict(list)
    for options, group in groups.items():
        for run in group:
            changed = []
            for name, fingerprint in run.inputs.items():
                seen = list(dict.fromkeys(each.inputs.get(name) for each in group))
                changed += [(name, f"version {seen.index(fingerprint) + 1}")] * (len(seen) > 1)
            methods[(*options, *changed)].append(run)
    described = [dict(options) for options in methods]
    return [
        _method(file_name(index).upper(), _describe(described[index], described), group)
        for index, group in enumerate(methods.values())
    ]


def _describe(options: dict[str, str], methods: list[dict[str, str]]) -> str:
    """An option that another trainer or release lacks is no difference worth naming."""

    def differs(name: str, other: dict[str, str]) -> bool:
        is_kin = other["trainer"] == options["trainer"]
        if name not in other:
            return is_kin and other["release"] == options["release"]
        return other[name] != options[name] and (is_kin or name in ("trainer", "release", "game"))

    names = [name for name in options if any(differs(name, other) for other in methods)]
    words = [f"{name}={options[name]}" for name in names if name != "trainer"]
    return " ".join([options["trainer"]] * ("trainer" in names or not words) + words)


def _method(letter: str, options: str, runs: list[SeededRun]) -> Method:
    finished = [run for run in runs if run.measures is not None]
    by_seed: dict[str, SeededRun] = {}
    for run in finished:
        if (first := by_seed.setdefault(run.seed, run)) is not run:
            raise PlygroundError(
                f"{first.folder} and {run.folder} have the same options and seed, so they are one "
                "sample and not two: leave one out"
            )
    return Method(letter, options, finished, [run for run in runs if run.measures is None])


def mean_of(values: Floats) -> Estimate:
    """Student's interval."""
    return Estimate(*map(float, _estimate(values.mean(), _variance(values), len(values) - 1)))


def difference_of(values: Floats, baseline: Floats) -> Estimate:
    """Welch's interval, which lets the two methods vary by different amounts."""
    variances = np.array([_variance(values), _variance(baseline)])
    total, freedom = variances.sum(), 1.0
    if total > 0:
        freedom = 1 / ((variances / total) ** 2 / [len(values) - 1, len(baseline) - 1]).sum()
    return Estimate(*map(float, _estimate(values.mean() - baseline.mean(), total, freedom)))


def _variance(values: Floats) -> Floats:
    """Of the mean along the first axis."""
    variance = values.var(axis=0, ddof=1) if len(values) > 1 else values[0] * np.nan
    return np.asarray(variance / len(values))


def _estimate(mean: Floats, variance: Floats, freedom: float) -> tuple[Floats, Floats, Floats]:
    margin = _student_95(max(freedom, 1)) * np.sqrt(variance)
    return mean, mean - margin, mean + margin


def _student_95(freedom: float) -> float:
    """Welch's degrees of freedom are not whole, and no series holds for so few of them."""
    # The angle atan(t / sqrt(freedom)) has a density in proportion to this power of its cosine.
    edges = np.linspace(0, math.pi / 2, 20_001)
    shares = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(0.95, shares / shares[-1], edges[1:]))
