"""The grade for tours is the gap: how much longer the agent's tours are than the shortest."""

import functools

import numpy as np

from plyground.agents.evaluation.grading.probe import Grade, Probe
from plyground.agents.evaluation.stats.intervals import mean_interval
from plyground.agents.tsp.one_trees import MAX_CITIES
from plyground.agents.tsp.solve import gap, play_episode
from plyground.agents.tsp.solve_set import (
    count_samples,
    find_tours,
    lengths_of,
    reference_lengths,
    reference_of,
)
from plyground.agents.tsp.specs import make_perfect
from plyground.envs.arrays import Array, Floats
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.instance import Instance
from plyground.envs.tsp.instance_set import InstanceSet
from plyground.envs.tsp.rules import CURRENT, X, Y
from plyground.support.errors import warn

DEFAULT_EPISODES = 200


def grade_tours(probe: Probe, samples: int | None) -> Grade:
    game, episodes = probe.game, samples or DEFAULT_EPISODES
    assert isinstance(game, TravellingSalesman)
    probe.values_of = _nearness
    if game.instance_set is not None:
        return _grade_set(probe, game.instance_set, samples)
    solver = make_perfect(game)
    solver.seed = 0

    @functools.lru_cache(maxsize=1)
    def optimum(instance: Instance) -> float:
        return instance.tour_length(solver.solve(instance))

    lengths, optima = np.zeros((2, episodes))
    for episode in range(episodes):
        agent_seed, cities_seed = probe.new_seeds(2).tolist()
        instance, tour = play_episode(game, probe.agent, agent_seed, cities_seed, ask=probe.act)
        lengths[episode], optima[episode] = instance.tour_length(tour), optimum(instance)
        probe.progress.update(episode + 1, f"{episode + 1:,} of {episodes:,} tours")
    return _conclude(probe, lengths, optima)


def _nearness(observation: Array, mask: Array) -> Floats:
    """No move's exact value is known, so the farthest city stands for the worst."""
    places = observation[:, [X, Y]].astype(float)
    return np.asarray(-np.hypot(*(places - observation[:, CURRENT] @ places).T))


def _grade_set(probe: Probe, instances: InstanceSet, samples: int | None) -> Grade:
    count = count_samples(instances, samples)
    lengths = lengths_of(instances, np.array(list(find_tours(probe, instances, count))))
    if reference_of(instances) == "ga":
        warn(
            f"the set has no tours, and the exact solver takes {MAX_CITIES} cities, so the gap is "
            "measured from the tours of ga"
        )
    return _conclude(probe, lengths, reference_lengths(instances, lengths, probe.progress)[1])


def _conclude(probe: Probe, lengths: Floats, optima: Floats) -> Grade:
    gaps, episodes = np.array(list(map(gap, lengths, optima))), len(lengths)
    mean = gaps.mean()
    # A detour where the optimum is 0 makes the gap infinite.
    low, high = mean, mean
    if mean < np.inf:
        low, high = mean_interval(mean, gaps.var(ddof=min(episodes - 1, 1)), episodes)
    # A gap is negative only where the tours that it is measured from are not the shortest.
    low = low if gaps.min() < 0 else max(low, 0.0)
    details = {"mean_length": lengths.mean(), "mean_optimum": optima.mean()}
    details |= {"optimal_rate": (gaps <= 0).mean(), "worst_gap": gaps.max()}
    return probe.conclude("gap", mean, details, (low, high), episodes)


def can_grade(game: TravellingSalesman) -> bool:
    """A whole set would take too long to grade after every stage of training."""
    return game.cities <= MAX_CITIES and game.instance_set is None
