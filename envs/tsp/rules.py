"""The rules of building a tour. The first action chooses where it starts, and costs nothing."""

import math

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_word
from plyground.envs.rules import RUNNING, TERMINATED, Rules
from plyground.envs.tsp.distances import Distances

X, Y, VISITED, CURRENT, START = range(5)
FEATURES = 5

# A state is these words, and from `CITIES` on a word for each city. The first two mean nothing
# until a city is visited.
FIRST_CITY, LAST_CITY, VISITS, CITIES = range(4)

# The low bits of a city's word are its turn in the tour, from 1, or else 0. A random city keeps
# its coordinates above them, in few enough bits that `float32` shows them exactly.
_TURN_BITS, _AXIS_BITS = 18, 22
TURN_MASK = (1 << _TURN_BITS) - 1
_AXIS_MASK = (1 << _AXIS_BITS) - 1
_AXIS_UNIT = np.float32(2.0**-_AXIS_BITS)


class TourRules(Rules):
    cities: int

    @kernel
    def place(self, state: Words, city: int, axis: int) -> float:
        """A coordinate in the unit square."""
        raise NotImplementedError

    @kernel
    def distance(self, state: Words, origin: int, target: int) -> float:
        raise NotImplementedError

    @kernel(inline=True)
    def step(self, state: Words, actions: Words, rewards: Floats, stream: Words) -> None:
        city = actions[0]
        if state[VISITS] == 0:
            state[FIRST_CITY] = state[LAST_CITY] = city
        state[VISITS] += 1
        state[CITIES + city] |= state[VISITS]
        rewards[0] = 0.0 - self.distance(state, state[LAST_CITY], city)
        state[LAST_CITY] = city
        if state[VISITS] == self.cities:
            rewards[0] -= self.distance(state, city, state[FIRST_CITY])

    @kernel(inline=True)
    def status(self, state: Words) -> int:
        return TERMINATED if state[VISITS] == self.cities else RUNNING

    @kernel(inline=True)
    def observe(self, state: Words, player: int, observation: Array) -> None:
        for city in range(self.cities):
            row = FEATURES * city
            observation[row + X] = self.place(state, city, X)
            observation[row + Y] = self.place(state, city, Y)
            observation[row + VISITED] = state[CITIES + city] & TURN_MASK != 0
            observation[row + CURRENT] = observation[row + START] = 0
        observation[FEATURES * state[LAST_CITY] + CURRENT] = state[VISITS] > 0
        observation[FEATURES * state[FIRST_CITY] + START] = state[VISITS] > 0

    @kernel(inline=True)
    def mask(self, state: Words, player: int, mask: Bytes) -> None:
        for city in range(self.cities):
            mask[city] = state[CITIES + city] & TURN_MASK == 0


class RandomTourRules(TourRules):
    """New points in the unit square for each episode."""

    @kernel(inline=True)
    def reset(self, state: Words, stream: Words) -> None:
        state[:CITIES] = 0
        for city in range(self.cities):
            state[CITIES + city] = random_word(stream) & ~TURN_MASK

    @kernel(inline=True)
    def place(self, state: Words, city: int, axis: int) -> float:
        steps = (state[CITIES + city] >> _TURN_BITS + _AXIS_BITS * axis) & _AXIS_MASK
        return np.float32(steps) * _AXIS_UNIT  # type: ignore[return-value]

    @kernel(inline=True)
    def distance(self, state: Words, origin: int, target: int) -> float:
        across = np.float64(self.place(state, origin, X) - self.place(state, target, X))
        up = np.float64(self.place(state, origin, Y) - self.place(state, target, Y))
        return math.sqrt(across * across + up * up)


class FixedTourRules(TourRules):
    """
    Attributes:
        points: Shape (cities, 2), `float32`: what the observation shows.
    """

    distances: Distances
    points: Array

    @kernel(inline=True)
    def reset(self, state: Words, stream: Words) -> None:
        state[:] = 0

    @kernel(inline=True)
    def place(self, state: Words, city: int, axis: int) -> float:
        return self.points[city, axis]  # type: ignore[no-any-return]

    @kernel(inline=True)
    def distance(self, state: Words, origin: int, target: int) -> float:
        return self.distances.between(origin, target)
