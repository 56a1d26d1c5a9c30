"""The rules of building a tour. The first action chooses where it starts, and costs nothing."""

import math

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_below, random_word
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


# Where cities can change, the state goes on with these, as the bits of floats. They are all 0 for
# random cities. For given ones they are a bound on the distances, and each city's exact x and y.
_LONGEST, _POINTS = 0, 1
_UNIT_DIAGONAL = math.sqrt(2)


def changing_state_size(cities: int) -> int:
    return CITIES + cities + _POINTS + 2 * cities


@kernel(inline=True)
def _as_float(bits: int) -> float:
    return np.int64(bits).view(np.float64)


@kernel(inline=True)
def _as_bits(number: float) -> int:
    return np.float64(number).view(np.int64)  # type: ignore[return-value]


class TourRules(Rules):
    cities: int

    @kernel
    def longest(self, state: Words) -> float:
        """No distance is above this."""
        raise NotImplementedError

    @kernel(inline=True)
    def forfeit(self, state: Words, offender: int, rewards: Floats) -> None:
        """Less than if every edge that is left were as long as can be."""
        rewards[0] = -self.longest(state) * (self.cities - state[VISITS] + 2)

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
        self.observe_tour(state, observation)

    @kernel(inline=True)
    def observe_tour(self, state: Words, observation: Array) -> None:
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
    """New points in the unit square for each episode, unless it starts with given ones."""

    @kernel(inline=True)
    def reset(self, state: Words, stream: Words) -> None:
        state[:] = 0
        for city in range(self.cities):
            state[CITIES + city] = random_word(stream) & ~TURN_MASK

    @kernel
    def give(self, state: Words, points: Floats) -> None:
        """Overwrite `state` with the start of a tour of these cities."""
        state[:] = 0
        given, squares = state[CITIES + self.cities :], 0.0
        for axis in range(2):
            low = high = points[0, axis]
            for city in range(self.cities):
                given[_POINTS + 2 * city + axis] = _as_bits(points[city, axis])
                low, high = min(low, points[city, axis]), max(high, points[city, axis])
            squares += (high - low) * (high - low)
        given[_LONGEST] = _as_bits(max(math.sqrt(squares), _UNIT_DIAGONAL))

    @kernel(inline=True)
    def is_given(self, state: Words) -> bool:
        return bool(state[CITIES + self.cities + _LONGEST] != 0)

    @kernel(inline=True)
    def given_place(self, state: Words, city: int, axis: int) -> float:
        return _as_float(state[CITIES + self.cities + _POINTS + 2 * city + axis])

    @kernel(inline=True)
    def longest(self, state: Words) -> float:
        return max(_as_float(state[CITIES + self.cities + _LONGEST]), _UNIT_DIAGONAL)

    @kernel(inline=True)
    def observe(self, state: Words, player: int, observation: Array) -> None:
        self.observe_tour(state, observation)
        if self.is_given(state):
            for city in range(self.cities):
                for axis in (X, Y):
                    observation[FEATURES * city + axis] = self.given_place(state, city, axis)

    @kernel(inline=True)
    def place(self, state: Words, city: int, axis: int) -> float:
        steps = (state[CITIES + city] >> _TURN_BITS + _AXIS_BITS * axis) & _AXIS_MASK
        return np.float32(steps) * _AXIS_UNIT  # type: ignore[return-value]

    @kernel(inline=True)
    def distance(self, state: Words, origin: int, target: int) -> float:
        if self.is_given(state):
            across = self.given_place(state, origin, X) - self.given_place(state, target, X)
            up = self.given_place(state, origin, Y) - self.given_place(state, target, Y)
        else:
            across = np.float64(self.place(state, origin, X) - self.place(state, target, X))
            up = np.float64(self.place(state, origin, Y) - self.place(state, target, Y))
        return math.sqrt(across * across + up * up)


class SetTourRules(RandomTourRules):
    """Each episode draws one instance of a set. `points` has shape (instances, cities, 2)."""

    points: Floats

    @kernel(inline=True)
    def reset(self, state: Words, stream: Words) -> None:
        self.give(state, self.points[random_below(stream, len(self.points))])


class FixedTourRules(TourRules):
    """
    Attributes:
        points: Shape (cities, 2), `float32`: what the observation shows.
    """

    distances: Distances
    points: Array
    bound: float

    @kernel(inline=True)
    def longest(self, state: Words) -> float:
        return self.bound

    @kernel(inline=True)
    def reset(self, state: Words, stream: Words) -> None:
        state[:] = 0

    @kernel(inline=True)
    def place(self, state: Words, city: int, axis: int) -> float:
        return self.points[city, axis]  # type: ignore[no-any-return]

    @kernel(inline=True)
    def distance(self, state: Words, origin: int, target: int) -> float:
        return self.distances.between(origin, target, False)


class SphericalTourRules(FixedTourRules):
    """A class apart, so that the others compile without trigonometry and can run on a GPU."""

    @kernel(inline=True)
    def distance(self, state: Words, origin: int, target: int) -> float:
        return self.distances.between(origin, target)
