"""Compare tour planners and their operators on one instance: `python -m train.tsp`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from plyground.envs.tsp.instance import MAX_CITIES
from plyground.support.command import run_as_script
from plyground.support.errors import PlygroundError, check_integer
from plyground.train.options import RunOptions, read_options
from plyground.train.run import EVENT_FILES, open_run
from plyground.train.studies.options import REPORT_FILES

PLANNERS = (
    "nearest",
    "ga",
    "aco",
    "aco:classic=true",
    "ga:classic=true",
    "ga:crossover=cycle",
    "ga:crossover=partially_mapped",
    "ga:crossover=inver_over",
    "ga:mutation=swap",
    "ga:mutation=inversion",
    "ga:mutation=scramble",
    "ga:mutation=insert",
)
_NAME = "tsp"
_OUTPUTS = (*REPORT_FILES, "trials.json", f"events/[0-9][0-9]-*/{EVENT_FILES}")


@dataclass(frozen=True)
class Options(RunOptions):
    """Compare tour planners and their operators, with convergence curves and tours."""

    instance: str | None = None
    """A TSPLIB or CSV file. Without one, the cities are random points that follow --seed."""
    read_as: str | None = None
    """What the file's table holds, if it is in doubt, as for `plyground tour`."""
    cities: int = 100
    """How many random points."""
    planners: tuple[str, ...] = PLANNERS
    """The specs to compare."""
    runs: int = 5
    """How often each planner runs. All get the same seeds."""
    optimum: str | None = None
    """A length or a .tour file. Without one, gaps are from the shortest tour that was found."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "smoke": {"cities": 12, "runs": 2},
        "long": {"cities": 300, "runs": 20},
    }

    def check(self) -> None:
        super().check()
        check_integer("--cities", self.cities, 1, MAX_CITIES)
        check_integer("--runs", self.runs, 1, 10_000)
        if not self.planners or len(set(self.planners)) < len(self.planners):
            raise PlygroundError("--planners needs at least one spec, and each only once")


def main(arguments: Sequence[str] | None = None) -> None:
    options = read_options(Options, arguments, _NAME)
    from plyground.agents.tsp.solve import read_optimum
    from plyground.envs.tsp.game import load_instance
    from plyground.train.studies import tours
    from plyground.train.studies.report import write_report

    points = np.random.default_rng(options.seed).random((options.cities, 2))
    instance = load_instance(
        points if options.instance is None else options.instance, options.read_as
    )
    optimum = None if options.optimum is None else read_optimum(options.optimum, instance)
    planners = tours.make_planners(instance, options.planners)
    with open_run(options, _NAME, _OUTPUTS) as run:
        trials = tours.compare(run, instance, planners, options.runs, options.seed)
        best = min(trials, key=lambda trial: trial.length)
        reference = best.length if optimum is None else optimum
        standings = tours.standings(trials, reference)
        result = {"reference": reference, "planners": standings}
        result |= {"length": best.length, "tour": best.tour}
        table = tours.table(standings, instance, reference, optimum is not None)
        write_report(run, result, [table], tours.figure(trials, reference))
    print(f"For curves and tours: {run.tensorboard_command}")


if __name__ == "__main__":
    run_as_script(main)
