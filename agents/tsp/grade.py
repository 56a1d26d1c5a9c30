"""The grade for tours is the gap: how much longer the agent's tours are than the shortest."""

import functools

import numpy as np

from plyground.agents.evaluation.grading.probe import Grade, Probe
from plyground.agents.evaluation.stats.intervals import mean_interval
from plyground.agents.tsp.one_trees import MAX_CITIES
from plyground.agents.tsp.solve import gap, play_episode
from plyground.agents.tsp.specs import make_perfect
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.instance import Instance

DEFAULT_EPISODES = 200


def grade_tours(probe: Probe, samples: int | None) -> Grade:
    game, episodes = probe.game, samples or DEFAULT_EPISODES
    assert isinstance(game, TravellingSalesman)
    solver = make_perfect(game)
    solver.seed = 0

    @functools.lru_cache(maxsize=1)
    def optimum(instance: Instance) -> float:
        return instance.tour_length(solver.solve(instance))

    lengths, optima = np.zeros((2, episodes))
    for episode in range(episodes):
        instance, tour = play_episode(game, probe.agent, *probe.new_seeds(2).tolist())
        lengths[episode], optima[episode] = instance.tour_length(tour), optimum(instance)
        probe.progress.update(episode + 1, f"{episode + 1:,} of {episodes:,} tours")
    gaps = np.array(list(map(gap, lengths, optima)))
    mean = gaps.mean()
    # A detour where the optimum is 0 makes the gap infinite.
    low, high = mean_interval(mean, gaps.var(ddof=1), episodes) if mean < np.inf else (mean, mean)
    details = {"mean_length": lengths.mean(), "mean_optimum": optima.mean()}
    details |= {"optimal_rate": (gaps == 0).mean(), "worst_gap": gaps.max()}
    return probe.conclude("gap", mean, details, (max(low, 0.0), high), episodes)


def can_grade(game: TravellingSalesman) -> bool:
    return game.cities <= MAX_CITIES
