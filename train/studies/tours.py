"""The tour planners' comparison: its runs, its tables and its figure."""

import itertools
import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from plyground.agents.evaluation.stats.intervals import Interval, mean_interval
from plyground.agents.registry import make_agent
from plyground.agents.tsp.planner import Planner
from plyground.agents.tsp.search import TourSearch
from plyground.agents.tsp.solve import gap
from plyground.envs.arrays import Words
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.drawing.raster import rasterise
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.instance import Instance
from plyground.envs.tsp.picture import draw_instance
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError
from plyground.train.run import EVENT_FILES, Run, event_writer
from plyground.train.studies.report import ReportTable

_TRIALS_FILE = "trials.json"
# Curves are sampled ever more thinly: each sample comes this many times later than the last.
_SAMPLE_GROWTH = 1.1
_PICTURES = 8


class Sample(NamedTuple):
    generation: int
    seconds: float
    best_length: float
    mean_length: float


class Trial(NamedTuple):
    """Only a planner's first trial has a `curve`."""

    planner: str
    length: float
    seconds: float
    generations: int
    tour: list[int]
    curve: list[Sample]


class _Recorder:
    def __init__(self) -> None:
        self.started = time.perf_counter()
        self.search: TourSearch | None = None
        self.curve: list[Sample] = []
        self.tours: dict[int, Words] = {}
        self._next_sample = 1.0

    def __call__(self, search: TourSearch) -> None:
        self.search = search
        if search.generation >= self._next_sample:
            self._next_sample = _SAMPLE_GROWTH * search.generation
            self.sample(search)

    def sample(self, search: TourSearch) -> None:
        if search.generation not in self.tours:
            lengths, seconds = (search.best_length, search.mean_length), self.seconds()
            self.curve.append(Sample(search.generation, seconds, *lengths))
            self.tours[search.generation] = search.best.copy()

    def seconds(self) -> float:
        return time.perf_counter() - self.started


def make_planners(instance: Instance, specs: Sequence[str]) -> list[Planner]:
    game, planners = TravellingSalesman(instance=instance), []
    for spec in specs:
        planner = make_agent(spec, game)
        if not isinstance(planner, Planner):
            planner.close()
            raise PlygroundError(f"{spec} is no planner; valid choices: ga, aco, nearest, perfect")
        planners.append(planner)
    return planners


def compare(
    run: Run, instance: Instance, planners: Sequence[Planner], runs: int, seed: int
) -> list[Trial]:
    trials = _stored_trials(run, instance)
    with Progress("planning", len(planners) * runs, len(trials)) as progress:
        for done in range(len(trials), len(planners) * runs):
            planner, is_first = planners[done // runs], done % runs == 0
            progress.update(done, planner.name)
            planner.prepare()
            planner.seed = derive_seed(seed, done % runs)
            recorder = _Recorder()
            tour = planner.solve(instance, recorder)
            figures = instance.tour_length(tour), recorder.seconds()
            if recorder.search is not None:
                recorder.sample(recorder.search)
            if is_first:
                _log(run, f"{done // runs + 1:02}-{planner.name}", instance, recorder)
            generations, curve = max(recorder.tours, default=0), recorder.curve if is_first else []
            trials.append(Trial(planner.name, *figures, generations, tour.tolist(), curve))
            records = [trial._asdict() for trial in trials]
            run.write_json(_TRIALS_FILE, {"instance": instance.digest, "trials": records})
    return trials


def _stored_trials(run: Run, instance: Instance) -> list[Trial]:
    path = run.folder / _TRIALS_FILE
    if not path.exists():
        return []
    try:
        record = json.loads(path.read_bytes())
        digest, trials = record["instance"], [Trial(**trial) for trial in record["trials"]]
        trials = [each._replace(curve=[Sample(*row) for row in each.curve]) for each in trials]
    except (ValueError, KeyError, TypeError):
        raise PlygroundError(f"{path} is damaged: delete it to run the planners again") from None
    if digest != instance.digest:
        raise PlygroundError(f"the cities have changed since the run in {run.folder} began")
    return trials


def _log(run: Run, name: str, instance: Instance, recorder: _Recorder) -> None:
    """Each planner is a run of its own to TensorBoard, which then lays their curves together."""
    folder = run.folder / "events" / re.sub(r"[^\w=.-]+", "-", name)
    for stale in folder.glob(EVENT_FILES):
        stale.unlink()
    with event_writer(folder) as events:
        for generation, seconds, best, mean in recorder.curve:
            events.add_scalar("length/best", best, generation)
            events.add_scalar("length/mean", mean, generation)
            events.add_scalar("length/best_by_millisecond", best, round(1000 * seconds))
        stride = len(recorder.curve) // _PICTURES + 1
        for generation, _, best, _ in reversed(recorder.curve[::-stride]):
            picture = draw_instance(instance, recorder.tours[generation], f"length {best:.8g}")
            events.add_image("tour", rasterise(picture), generation, dataformats="HWC")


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
