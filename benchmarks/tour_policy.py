"""The learnt tour policy on uniform cities: `python -m benchmarks.tour_policy`."""

import time
from dataclasses import dataclass

import numpy as np

import plyground
from plyground.agents.evaluation.report.text import format_estimate
from plyground.agents.evaluation.stats.intervals import mean_interval
from plyground.agents.tsp.planner import solve_each
from plyground.agents.tsp.solve_set import lengths_of
from plyground.envs.tsp.instance_set import InstanceSet
from plyground.support.command import friendly_exits, parse_options
from plyground.support.console import print_table
from plyground.support.threads import core_count


@dataclass(frozen=True)
class Options:
    """Measure gaps on the first instances of Kool's test set, which his seed defines."""

    cities: int = 100
    instances: int = 1000
    agents: tuple[str, ...] = ("attention", "attention:rounds=10", "attention:rounds=100")
    """Planners' specs."""
    reference: str = "ga"
    """The planner whose tours stand for the shortest."""


def kool_instances(count, cities):
    return InstanceSet(np.random.RandomState(1234).uniform(size=(count, cities, 2)))


def solve_all(spec, instances):
    """The lengths of a planner's tours."""
    planner = plyground.make_agent(spec, f"tsp:cities={instances.cities}")
    tours = solve_each(planner, instances.__getitem__, range(len(instances)), core_count())
    return lengths_of(instances, np.array([*tours]))


def mean_gap(lengths, shortest):
    """With its interval."""
    gaps = lengths / shortest - 1
    return gaps.mean(), mean_interval(gaps.mean(), gaps.var(ddof=1), len(gaps))


def main():
    options = parse_options(Options, None, "python -m benchmarks.tour_policy")
    instances, rows, shortest = kool_instances(options.instances, options.cities), [], None
    for spec in (options.reference, *options.agents):
        plyground.make_agent(spec, "tsp").prepare()
        started = time.process_time()
        lengths = solve_all(spec, instances)
        milliseconds = 1000 * (time.process_time() - started) / len(instances)
        shortest = lengths if shortest is None else shortest
        gap = format_estimate(*mean_gap(lengths, shortest), ".3%")
        rows.append((spec, f"{lengths.mean():.4f}", gap, f"{milliseconds:.1f}"))
    print_table(("agent", "mean length", "gap (95% interval)", "CPU ms a tour"), rows)


if __name__ == "__main__":
    with friendly_exits():
        main()
