"""What the policy sees of the cities that are left: the near ones, and groups of far ones.

Everything is centred on the current city, turned toward the destination and scaled by the
neighbourhood, so neither the size of an instance nor its unit matters.
"""

import math

import numpy as np

from plyground.agents.alphazero.matrices import floats
from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

TOKENS, FEATURES, CHANNELS = 32, 24, 4
# The first tokens. The others are the cities between these two.
CURRENT, DESTINATION, FIRST_CHOICE = range(3)
# The channels: a gap up to `_FAR`, a gap beside the distance from the current city, one that is
# finest when it is short, and whether the two tokens are one.
GAP, _RELATIVE_GAP, _SHORT_GAP, SAME = range(CHANNELS)
_NEAR = 18
# The columns of `moments`.
_COUNT, _X, _Y, _XX, _XY, _YY = range(6)
_ONE = np.float32(1)
# Distances are in units of the neighbourhood, and beyond this many they count alike.
_FAR = np.float32(4)


class Tokens(Compiled):
    """
    Attributes:
        count: The tokens in use.
        features: (tokens, features)
        pairs: (channels, tokens, tokens) how far apart each two tokens are, in several measures.
        token_of: By place in the path.
        nearest: By token, the place of its nearest city, where the policy goes if it picks it.
        apart: By place, the weighted gap to the city that its group started from.
        centres: (3, tokens) x, y and the distance from the current city.
    """

    count: int = 0
    features: Array
    pairs: Array
    token_of: Words
    nearest: Words

    xs: Array
    ys: Array
    radii: Array
    weights: Array
    apart: Array
    moments: Floats
    centres: Array

    @kernel
    def look(self, path: Floats) -> None:
        """`path` is (cities, 2): the current city, at least one other, and the destination."""
        size = len(path)
        across, up = path[-1, 0] - path[0, 0], path[-1, 1] - path[0, 1]
        middle_x = middle_y = extent = 0.0
        for place in range(size):
            x, y = path[place, 0] - path[0, 0], path[place, 1] - path[0, 1]
            middle_x, middle_y, extent = middle_x + x, middle_y + y, extent + abs(x) + abs(y)
        if across == up == 0:
            across, up = (middle_x, middle_y) if middle_x or middle_y else (1.0, 0.0)
        # Most cities end up on one side, so the network need not learn mirror images.
        side = -1.0 if across * middle_y < up * middle_x else 1.0
        # A first scale, so that single precision holds the squares.
        reach = math.hypot(across, up)
        across, up = across / reach * size / extent, up / reach * size / extent
        xs, ys, radii = self.xs, self.ys, self.radii
        for place in range(size):
            x, y = path[place, 0] - path[0, 0], path[place, 1] - path[0, 1]
            xs[place], ys[place] = x * across + y * up, side * (y * across - x * up)
            radii[place] = math.sqrt(xs[place] * xs[place] + ys[place] * ys[place])
        self._find_near(size)
        self._group_far(size)
        self._describe(size)
        self._measure_pairs(size)

    @kernel
    def _find_near(self, size: int) -> None:
        """Give the nearest cities a token each, and take their mean distance as the unit."""
        nearest, xs, ys, radii = self.nearest, self.xs, self.ys, self.radii
        self.count = count = size if size <= TOKENS else FIRST_CHOICE + _NEAR
        nearest[CURRENT], nearest[DESTINATION] = 0, size - 1
        for place in range(1, size - 1):
            token = min(place + 1, count)
            while token > FIRST_CHOICE and radii[place] < radii[nearest[token - 1]]:
                nearest[token], token = nearest[token - 1], token - 1
            nearest[token] = place
        total, near = 0.0, min(count - FIRST_CHOICE, _NEAR)
        for token in range(FIRST_CHOICE, FIRST_CHOICE + near):
            total += radii[nearest[token]]
        scale = np.float32(near / max(total, 1e-6))
        for place in range(size):
            xs[place], ys[place] = scale * xs[place], scale * ys[place]
            radii[place] *= scale

    @kernel
    def _group_far(self, size: int) -> None:
        """Each group starts from the city that the groups so far represent worst.

        Gaps count for less the farther off they are, so groups grow with the distance.
        """
        xs, ys, weights, apart, token_of = self.xs, self.ys, self.weights, self.apart, self.token_of
        for place in range(size):
            reach = _ONE + self.radii[place]
            weights[place], apart[place] = _ONE / (reach * math.sqrt(reach)), math.inf
        for token in range(self.count):
            token_of[self.nearest[token]], apart[self.nearest[token]] = token, -1
        while self.count < min(size, TOKENS):
            seed, token, worst = 0, self.count, np.float32(0)
            for place in range(size):
                if apart[place] > worst:
                    seed, worst = place, apart[place]
            if not seed:
                return
            if worst == math.inf:
                for place in range(size):
                    if apart[place] > 0 and weights[place] > weights[seed]:
                        seed = place
            x, y, weight = xs[seed], ys[seed], weights[seed]
            for place in range(size):
                gap = ((xs[place] - x) ** 2 + (ys[place] - y) ** 2) * weights[place] * weight
                token_of[place] = token if gap < apart[place] else token_of[place]
                apart[place] = min(gap, apart[place])
            self.nearest[token], self.count = seed, token + 1

    @kernel
    def _describe(self, size: int) -> None:
        moments, nearest, radii = self.moments, self.nearest, self.radii
        for token in range(self.count):
            for column in range(moments.shape[1]):
                moments[token, column] = 0
        for place in range(size):
            token = self.token_of[place]
            x, y = np.float64(self.xs[place]), np.float64(self.ys[place])
            for column, term in enumerate((1.0, x, y, x * x, x * y, y * y)):
                moments[token, column] += term
            if radii[place] < radii[nearest[token]]:
                nearest[token] = place
        home, left = self.xs[size - 1], math.log(size) / 2 - 2
        for token in range(self.count):
            cities = moments[token, _COUNT]
            x, y = moments[token, _X] / cities, moments[token, _Y] / cities
            radius = math.sqrt(x * x + y * y)
            self.centres[0, token], self.centres[1, token], self.centres[2, token] = x, y, radius
            level, inverse = math.log(1 + radius), 1 / (radius + 1e-3)
            clipped, spread = 1.5 / max(radius / 1.5, 1), 16 / (1 + radius) ** 2
            to_home = math.sqrt((x - home) ** 2 + y * y)
            row = (
                1.0,
                3.0 * (token == CURRENT),
                3.0 * (token == DESTINATION),
                x * inverse,
                y * inverse,
                x * inverse * level,
                y * inverse * level,
                x * clipped,
                y * clipped,
                radius * clipped,
                level,
                1 / (0.3 + radius),
                math.log(cities),
                1.0 * (cities > 1),
                spread * (moments[token, _XX] / cities - x * x),
                spread * (moments[token, _XY] / cities - x * y),
                spread * (moments[token, _YY] / cities - y * y),
                4 * (self.xs[nearest[token]] - x) / (1 + radius),
                4 * (self.ys[nearest[token]] - y) / (1 + radius),
                1 / (0.3 + to_home),
                (to_home - home) / (0.5 + radius),
                math.log(1 + home) - 1,
                left,
                (x * x - y * y) * inverse * inverse,
            )
            for column in range(FEATURES):
                self.features[token, column] = row[column]

    @kernel
    def _measure_pairs(self, size: int) -> None:
        """A group is as near as its nearest city is to the other's centre."""
        pairs, centres = self.pairs, self.centres
        squares = pairs[SAME]
        for token in range(TOKENS):
            for other in range(TOKENS):
                squares[token, other] = math.inf
        for place in range(size):
            row, x, y = squares[self.token_of[place]], self.xs[place], self.ys[place]
            for other in range(TOKENS):
                square = (centres[0, other] - x) ** 2 + (centres[1, other] - y) ** 2
                row[other] = square if square < row[other] else row[other]
        for token in range(self.count):
            for other in range(self.count):
                pairs[GAP, token, other] = min(squares[token, other], squares[other, token])
        for token in range(self.count):
            pairs[GAP, token, token] = 0
            for other in range(TOKENS):
                gap = math.sqrt(pairs[GAP, token, other]) if other < self.count else _FAR
                pairs[GAP, token, other] = min(gap, _FAR)
                reach = _ONE + centres[2, token] + centres[2, other]
                pairs[_RELATIVE_GAP, token, other] = _FAR * gap / reach
                pairs[_SHORT_GAP, token, other] = _FAR * gap / (_ONE + _FAR * gap)
                pairs[SAME, token, other] = other == token


def make_tokens(cities: int) -> Tokens:
    """For paths through up to this many cities, of which one may stand at both ends."""
    return Tokens(
        features=floats(TOKENS, FEATURES),
        pairs=floats(CHANNELS, TOKENS, TOKENS),
        token_of=np.zeros(cities + 1, np.int64),
        nearest=np.zeros(TOKENS + 1, np.int64),
        moments=np.zeros((TOKENS, _YY + 1)),
        centres=floats(3, TOKENS),
        xs=floats(cities + 1),
        ys=floats(cities + 1),
        radii=floats(cities + 1),
        weights=floats(cities + 1),
        apart=floats(cities + 1),
    )
