"""An agent's tours of a set of instances, and the lengths to compare them with."""

import math
from collections.abc import Iterator

import numpy as np

from plyground.agents.evaluation.grading.probe import Probe
from plyground.agents.tsp.one_trees import MAX_CITIES
from plyground.agents.tsp.planner import Planner, solve_each
from plyground.agents.tsp.solve import play_episode
from plyground.agents.tsp.specs import make_ga, make_perfect
from plyground.envs.arrays import Floats, Words
from plyground.envs.engine.batch import Batch
from plyground.envs.engine.runner import Runner
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.instance_set import InstanceSet
from plyground.support.console import Progress
from plyground.support.errors import check_integer, warn
from plyground.support.threads import core_count

# A network is asked about this many cities at a time, over all the instances of a batch.
_CITIES_A_BATCH = 1 << 14
# Solving a whole set takes minutes, which its own tours are there to save.
_CHECKED = 20
_ROUNDING = 1e-9


def count_samples(instances: InstanceSet, samples: int | None) -> int:
    """The whole set, unless only its first few are asked for."""
    return (
        len(instances) if samples is None else check_integer("samples", samples, 1, len(instances))
    )


def find_tours(probe: Probe, instances: InstanceSet, count: int) -> Iterator[Words]:
    """The agent's tour of each of the first `count` instances."""
    game, agent = probe.game, probe.agent
    assert isinstance(game, TravellingSalesman)
    if agent.stateless and not isinstance(agent, Planner):
        size = max(_CITIES_A_BATCH // game.cities, 1)
        for first in range(0, count, size):
            yield from _play_together(probe, instances.points[first : min(first + size, count)])
        return
    seeds = probe.new_seeds(count).tolist()
    if isinstance(agent, Planner):
        # A planner with a clock has the machine to itself.
        workers = core_count() if agent.limits.seconds == math.inf else 1
        tours = solve_each(agent, instances.__getitem__, seeds, workers)
    else:
        starts = (game.start_instances(each[None])[0] for each in instances.points)
        tours = (
            play_episode(game, agent, seed, start=start, ask=probe.act)[1]
            for seed, start in zip(seeds, starts, strict=False)
        )
    for done, tour in enumerate(tours, 1):
        probe.progress.update(done, f"{done:,} of {count:,} tours")
        yield tour


def _play_together(probe: Probe, points: Floats) -> Words:
    batch = Batch(Runner(probe.game, len(points), workers=1), 0, final_observation=False)
    step, tours = batch.reset(options={"instances": points}), np.zeros(points.shape[:2], np.int64)
    for stop in range(batch.game.action_count):
        # Only a record, and the message about an illegal move, read these.
        histories: list[tuple[int, ...]] = tours[:, :stop]  # type: ignore[assignment]
        tours[:, stop] = probe.ask(step.observation, step.action_mask, histories)
        step = batch.step(tours[:, stop])
    return tours


def lengths_of(instances: InstanceSet, tours: Words) -> Floats:
    """For as many of the set's first instances as there are tours."""
    stops = np.take_along_axis(instances.points[: len(tours)], tours[:, :, None], axis=1)
    return np.asarray(np.linalg.norm(stops - np.roll(stops, 1, axis=1), axis=2).sum(axis=1))


def reference_of(instances: InstanceSet) -> str:
    """Where the lengths for the gap come from: `file`, `perfect`, or beyond its limit, `ga`."""
    if instances.tours is not None:
        return "file"
    return "perfect" if instances.cities <= MAX_CITIES else "ga"


def reference_lengths(
    instances: InstanceSet, lengths: Floats, progress: Progress
) -> tuple[str, Floats]:
    """What an agent's `lengths` are measured from, and those lengths.

    The file's tours stand unless the agent, or the exact solver on the first few, beats one.
    """
    count, is_small = len(lengths), instances.cities <= MAX_CITIES
    if instances.tours is None:
        return reference_of(instances), _solve(instances, count, progress)
    given, found = lengths_of(instances, instances.tours[:count]), lengths.copy()
    if is_small:
        found[:_CHECKED] = _solve(instances, min(count, _CHECKED), progress)
    if not _count_beaten(given, found):
        return "file", given
    if is_small and count > _CHECKED:
        found = _solve(instances, count, progress)
    loose = f"{_count_beaten(given, found):,} of the file's {count:,} tours are not the shortest"
    if is_small:
        warn(f"{loose}, so the gap is measured from those of the exact solver")
        return "perfect", found
    warn(f"at least {loose}: the gap is measured from them, and a tour as short counts as optimal")
    return "file", given


def _count_beaten(given: Floats, found: Floats) -> int:
    return int((found < given * (1 - _ROUNDING)).sum())


def _solve(instances: InstanceSet, count: int, progress: Progress) -> Floats:
    game = TravellingSalesman(cities=instances.cities)
    solver = make_perfect(game) if instances.cities <= MAX_CITIES else make_ga(game)
    tours = []
    for tour in solve_each(solver, instances.__getitem__, [0] * count, core_count()):
        tours.append(tour)
        progress.update(len(tours), f"{len(tours):,} of {count:,} instances solved for the gap")
    return lengths_of(instances, np.array(tours))
