"""Features for a tour: each open city's distances to the path's ends and to other open cities."""

import math

import numpy as np

from plyground.agents.compiled_agent import GAME_OVER
from plyground.agents.sb3.features import FeatureEncoder, put, put_choice
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.rules import CURRENT, FEATURES, START, VISITED, X, Y
from plyground.support.errors import PlygroundError

# Describing a position takes time in proportion to the square of this.
MAX_CITIES = 200
_RANKS, _LAST_STEPS = 5, 4


class TourEncoder(FeatureEncoder):
    points: Array  # (cities + 1, 2); the last is the centre of the open cities

    @kernel
    def list_moves(self, observation: Array, actions: Words) -> int:
        count = 0
        for city in range(self.action_count):
            if not observation[FEATURES * city + VISITED]:
                actions[count], count = city, count + 1
        return count if count else GAME_OVER

    @kernel
    def describe(self, observation: Array, actions: Words, context: Array, moves: Array) -> None:
        # Before the first move, both ends of the path are at the centre.
        centre = current = start = self.action_count
        for city in range(self.action_count):
            self.points[city, X] = observation[FEATURES * city + X]
            self.points[city, Y] = observation[FEATURES * city + Y]
            current = city if observation[FEATURES * city + CURRENT] else current
            start = city if observation[FEATURES * city + START] else start
        for axis in (X, Y):
            self.points[centre, axis] = 0
            for city in actions:
                self.points[centre, axis] += self.points[city, axis] / len(actions)

        at = put_choice(context, 0, len(actions) - 1, _LAST_STEPS)
        at = put(context, at, current == centre)
        at = put(context, at, 2 * len(actions) / self.action_count)
        for first, second in ((current, start), (current, centre), (start, centre)):
            at = put(context, at, 2 * self.distance(first, second))
        for index, city in enumerate(actions):
            features = moves[index]
            at = self.put_neighbours(features, city, current, actions)
            for end in (start, centre):
                at = put(features, at, 2 * self.distance(city, end))
                at = put(features, at, 4 * (self.distance(city, end) - self.distance(current, end)))

    @kernel
    def put_neighbours(self, features: Array, city: int, current: int, cities: Words) -> int:
        """The step to a city, its rank among all steps, and what it costs to leave it for later."""
        step, rank = self.distance(current, city), 0
        nearest = second = first_gap = second_gap = 1.0
        left_behind = 0.0
        for other in cities:
            if other != city:
                apart, rival = self.distance(city, other), self.distance(current, other)
                rank += rival < step
                left_behind += math.exp(-4 * rival) * (apart - rival)
                nearest, second = min(nearest, apart), min(second, max(nearest, apart))
                gap = step + apart - rival
                first_gap, second_gap = min(first_gap, gap), min(second_gap, max(first_gap, gap))
        at = put_choice(features, 0, rank, _RANKS)
        for length in (step, nearest, second, first_gap, second_gap, left_behind):
            at = put(features, at, 4 * length)
        return at

    @kernel(inline=True)
    def distance(self, first: int, second: int) -> float:
        across = self.points[first, X] - self.points[second, X]
        up = self.points[first, Y] - self.points[second, Y]
        return math.sqrt(across * across + up * up)


def make_encoder(game: TravellingSalesman) -> TourEncoder:
    if game.cities > MAX_CITIES:
        raise PlygroundError(f"the move network takes {MAX_CITIES} cities, not {game.cities:,}")
    if game.instance is not None and game.instance.points is None:
        raise PlygroundError(f"the move network needs coordinates, and {game.spec} has none")
    return TourEncoder(
        action_count=game.cities,
        context_size=_LAST_STEPS + 5,
        move_size=_RANKS + 10,
        points=np.zeros((game.cities + 1, 2)),
    )
