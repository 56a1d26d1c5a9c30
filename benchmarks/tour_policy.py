"""The learnt tour policy on uniform cities: `python -m benchmarks.tour_policy`."""

import time
from dataclasses import dataclass

import numpy as np

import plyground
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


def main():
    options = parse_options(Options, None, "python -m benchmarks.tour_policy")
    count = options.instances
    instances = InstanceSet(np.random.RandomState(1234).uniform(size=(count, options.cities, 2)))
    game, rows, shortest = plyground.make_game("tsp", instance=instances), [], None
    for spec in (options.reference, *options.agents):
        agent = plyground.make_agent(spec, game)
        agent.prepare()
        started = time.process_time()
        tours = [*solve_each(agent, instances.__getitem__, range(count), core_count())]
        seconds, lengths = time.process_time() - started, lengths_of(instances, np.array(tours))
        shortest = lengths if shortest is None else shortest
        gaps = 100 * (lengths / shortest - 1)
        low, high = mean_interval(gaps.mean(), gaps.var(ddof=1), count)
        gap = f"{gaps.mean():.3f}% ({low:.3f} to {high:.3f})"
        rows.append((spec, f"{lengths.mean():.4f}", gap, f"{1000 * seconds / count:.1f}"))
    print_table(("agent", "mean length", "gap (95% interval)", "CPU ms a tour"), rows)


if __name__ == "__main__":
    with friendly_exits():
        main()
