"""The travelling salesman: how much longer the agent's tours are than the shortest."""

import functools

import numpy as np

from plyground.agents.evaluation.grading.examiner import Examiner
from plyground.agents.evaluation.grading.result import Grade
from plyground.agents.evaluation.statistics import mean_interval
from plyground.agents.tours.episode import play_episode
from plyground.agents.tours.optimum import gap
from plyground.agents.tours.specs import make_perfect
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.instance import Instance

DEFAULT_EPISODES = 200


def grade_tours(examiner: Examiner, samples: int | None) -> Grade:
    game, episodes = examiner.game, samples or DEFAULT_EPISODES
    assert isinstance(game, TravellingSalesman)
    solver = make_perfect(game)
    solver.seed = 0

    @functools.lru_cache(maxsize=1)
    def optimum(instance: Instance) -> float:
        return instance.tour_length(solver.solve(instance))

    lengths, optima = np.zeros((2, episodes))
    for episode in range(episodes):
        instance, tour = play_episode(game, examiner.agent, *examiner.new_seeds(2).tolist())
        lengths[episode], optima[episode] = instance.tour_length(tour), optimum(instance)
        examiner.progress.update(episode + 1, f"{episode + 1:,} of {episodes:,} tours")
    gaps = np.array(list(map(gap, lengths, optima)))
    mean = gaps.mean()
    # A detour where the optimum is 0 makes the gap infinite.
    low, high = mean_interval(mean, gaps.var(ddof=1), episodes) if mean < np.inf else (mean, mean)
    details = {"mean_length": lengths.mean(), "mean_optimum": optima.mean()}
    details |= {"optimal_rate": (gaps == 0).mean(), "worst_gap": gaps.max()}
    return examiner.conclude("gap", mean, details, (max(low, 0.0), high), episodes)
