"""The policy's transformer, compiled, and the greedy paths that it builds. It needs no torch.

    hidden  = features @ embedding
    hidden += attention(norm(hidden)), and then hidden += mlp(norm(hidden)), for each layer

A head scores two tokens by their query and key, and by how far apart they are. It reports the
mean distance of what it attends to along with the values. One more attention is the output: its
one head points from each token to the next on the path.
"""

import math
from typing import NamedTuple

import numpy as np

from plyground.agents.alphazero.matrices import add_product, floats, small_exp
from plyground.agents.tsp.attention.tokens import (
    CHANNELS,
    CURRENT,
    FEATURES,
    FIRST_CHOICE,
    GAP,
    SAME,
    TOKENS,
    Tokens,
    make_tokens,
)
from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.compiled import lanes
from plyground.envs.compiled.host import check_signals
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

HEAD = 16
# A layer's matrices. Its MLP is twice as wide as the layer, so `UP` and `DOWN` have two halves.
QUERY, KEY, VALUE, MERGE, UP, DOWN, MATRICES = 0, 1, 2, 3, 4, 6, 8
# What a layer keeps for its gradient, beside the outputs of its first three matrices and of `UP`.
MIXED, NORMED, MLP_NORMED, SQUARED, KEPT = 3, 6, 7, 8, 10
# The channels of distance that a head reports.
REPORTED = 2
SCORE_SCALE = np.float32(HEAD**-0.5)
# Slopes are large beside other weights, and so one learning rate serves all.
SLOPE_UNIT = np.float32(5)
_STEPS_BETWEEN_SIGNALS = 256


class Weights(NamedTuple):
    embedding: Array  # (features, width)
    matrices: Array  # (depth * MATRICES + 2, width, width), ending with the output's query and key
    slopes: Array  # (depth + 1, heads, channels) what each channel of distance adds to a score


class Network(Compiled):
    """It holds its activations, so each thread needs its own.

    Attributes:
        shares: (depth + 1, heads, keys, queries) the attention.
        scales: (depth + 1, 2, tokens) what each norm multiplied by.
    """

    embedding: Array
    matrices: Array
    slopes: Array

    tokens: Tokens
    hidden: Array
    kept: Array
    shares: Array
    scales: Array
    turned: Array
    by_query: Array
    path: Floats

    @kernel
    def forward(self) -> None:
        """From what `tokens` holds to the last `shares`."""
        hidden, count, depth = self.hidden, self.tokens.count, len(self.kept) - 1
        multiply(self.tokens.features, self.embedding, hidden, count)
        for layer in range(depth + 1):
            kept, first = self.kept[layer], layer * MATRICES
            _normalise(hidden, kept[NORMED], self.scales[layer, 0], count)
            for part in range(VALUE + (layer < depth)):
                multiply(kept[NORMED], self.matrices[first + part], kept[part], count)
            self._attend(layer)
            if layer == depth:
                return
            self._mix(layer)
            add_product(kept[MIXED], self.matrices[first + MERGE], hidden, count)
            _normalise(hidden, kept[MLP_NORMED], self.scales[layer, 1], count)
            for half in range(2):
                active, squared = kept[UP + half], kept[SQUARED + half]
                multiply(kept[MLP_NORMED], self.matrices[first + UP + half], active, count)
                for at in range(0, count * hidden.shape[1], HEAD):
                    positive = lanes.positive_part(lanes.load(active, at, HEAD))
                    lanes.store(active, at, positive)
                    lanes.store(squared, at, positive * positive)
                add_product(squared, self.matrices[first + DOWN + half], hidden, count)

    @kernel(inline=True)
    def heads(self, layer: int) -> int:
        return self.shares.shape[1] if layer < len(self.shares) - 1 else 1

    @kernel
    def _attend(self, layer: int) -> None:
        """Queries lie along the lanes, so a softmax only ever adds whole rows."""
        count, pairs, turned = self.tokens.count, self.tokens.pairs, self.turned
        transpose(self.kept[layer, QUERY], turned, count, SCORE_SCALE)
        for head in range(self.heads(layer)):
            shares, start = self.shares[layer, head], head * HEAD
            zeros = lanes.repeat(0, lanes.load(shares, 0, TOKENS))
            for at in range(0, count * TOKENS, TOKENS):
                bias = zeros
                for channel in range(CHANNELS):
                    slope = lanes.repeat(SLOPE_UNIT * self.slopes[layer, head, channel], zeros)
                    bias += slope * lanes.load(pairs, channel * TOKENS * TOKENS + at, TOKENS)
                lanes.store(shares, at, bias)
            keys = self.kept[layer, KEY][:, start : start + HEAD]
            add_product(keys, turned[start : start + HEAD], shares, count)
            _softmax(shares, count, self.by_query)

    @kernel
    def _mix(self, layer: int) -> None:
        count, values, mixed = self.tokens.count, self.kept[layer, VALUE], self.kept[layer, MIXED]
        clear(mixed)
        for head in range(self.shares.shape[1]):
            shares, start = self.shares[layer, head], head * HEAD
            for channel in range(REPORTED):
                means = weighted_rows(shares, self.tokens.pairs[channel], count)
                lanes.store(self.by_query, 0, means)
                for token in range(count):
                    mixed[token, start + channel] = self.by_query[token]
            own = slice(start, start + HEAD)
            add_product(shares[:count].T, values[:, own], mixed[:, own], count)

    @kernel
    def choose(self, path: Floats) -> int:
        """The place in `path` of the city to go to next. See `Tokens.look`."""
        for place in range(1, len(path) - 1):
            if len(path) == 3 or (path[place, 0] == path[0, 0] and path[place, 1] == path[0, 1]):
                return place
        self.tokens.look(path)
        self.forward()
        shares, best = self.shares[-1, 0], FIRST_CHOICE
        for token in range(FIRST_CHOICE, self.tokens.count):
            if shares[token, CURRENT] > shares[best, CURRENT]:
                best = token
        return self.tokens.nearest[best]  # type: ignore[no-any-return]

    @kernel
    def build(self, points: Floats, route: Words) -> None:
        """Choose the order of a route's inner stops, in place."""
        path = self.path[: len(route)]
        for place in range(len(route)):
            path[place, 0], path[place, 1] = points[route[place], 0], points[route[place], 1]
        for stop in range(1, len(route) - 2):
            chosen = stop - 1 + self.choose(path[stop - 1 :])
            city = route[chosen]
            # The others keep their order, so ties fall as they do for a single move.
            for place in range(chosen, stop, -1):
                route[place] = route[place - 1]
                path[place, 0], path[place, 1] = path[place - 1, 0], path[place - 1, 1]
            route[stop], path[stop, 0], path[stop, 1] = city, points[city, 0], points[city, 1]
            if stop % _STEPS_BETWEEN_SIGNALS == 0:
                check_signals()


def new_weights(width: int, depth: int, rng: np.random.Generator) -> Weights:
    """Each layer starts by changing nothing, with heads that look from near to far."""
    heads = width // HEAD
    embedding, slopes = floats(FEATURES, width), floats(depth + 1, heads, CHANNELS)
    matrices = floats(depth * MATRICES + VALUE, width, width)
    embedding[:] = rng.normal(0, FEATURES**-0.5, embedding.shape)
    matrices[:] = rng.normal(0, 0.7 * width**-0.5, matrices.shape)
    for part, scale in ((QUERY, 0.3), (MERGE, 0), (DOWN, 0), (DOWN + 1, 0)):
        matrices[part::MATRICES] *= scale
    slopes[:, :, GAP], slopes[:, :, SAME] = -np.geomspace(1.2, 0.1, heads), -0.4
    slopes[-1, :, SAME] = -1.6
    return Weights(embedding, matrices, slopes)


def make_network(weights: Weights, cities: int) -> Network:
    """It reads the arrays of `weights` themselves, so it follows a trainer's steps."""
    (layers, heads, _), width = weights.slopes.shape, weights.embedding.shape[1]
    return Network(
        **weights._asdict(),
        tokens=make_tokens(cities),
        hidden=floats(TOKENS, width),
        kept=floats(layers, KEPT, TOKENS, width),
        shares=floats(layers, heads, TOKENS, TOKENS),
        scales=floats(layers, 2, TOKENS),
        turned=floats(width, TOKENS),
        by_query=floats(TOKENS),
        path=np.zeros((cities + 1, 2)),
    )


@kernel(inline=True)
def clear(array: Array) -> None:
    zeros = lanes.repeat(0, lanes.load(array, 0, HEAD))
    for at in range(0, array.size, HEAD):
        lanes.store(array, at, zeros)


@kernel
def multiply(left: Array, right: Array, product: Array, rows: int) -> None:
    clear(product)
    add_product(left, right, product, rows)


@kernel
def transpose(rows: Array, columns: Array, count: int, scale: np.float32) -> None:
    """The columns of tokens that are not in use are zero."""
    clear(columns)
    for token in range(count):
        for column in range(rows.shape[1]):
            columns[column, token] = scale * rows[token, column]


@kernel(inline=True)
def weighted_rows(shares: Array, terms: Array, count: int) -> lanes.Lanes:
    """`(shares * terms)[:count].sum(axis=0)`."""
    total = lanes.load(shares, 0, TOKENS) * lanes.load(terms, 0, TOKENS)
    for at in range(TOKENS, count * TOKENS, TOKENS):
        total += lanes.load(shares, at, TOKENS) * lanes.load(terms, at, TOKENS)
    return total


@kernel(inline=True)
def mean_product(left: Array, right: Array, row: int) -> float:
    width = left.shape[1]
    total = lanes.repeat(0, lanes.load(left, 0, HEAD))
    for at in range(row * width, (row + 1) * width, HEAD):
        total += lanes.load(left, at, HEAD) * lanes.load(right, at, HEAD)
    return lanes.float_sum(total) / np.float32(width)  # type: ignore[no-any-return]


@kernel
def _normalise(hidden: Array, normed: Array, scales: Array, count: int) -> None:
    width = hidden.shape[1]
    for token in range(count):
        scales[token] = np.float32(1) / math.sqrt(
            mean_product(hidden, hidden, token) + np.float32(1e-6)
        )
    for token in range(count):
        for at in range(token * width, (token + 1) * width, HEAD):
            terms = lanes.load(hidden, at, HEAD)
            lanes.store(normed, at, terms * lanes.repeat(scales[token], terms))


@kernel
def _softmax(scores: Array, count: int, by_query: Array) -> None:
    """Down each column."""
    top = lanes.load(scores, 0, TOKENS)
    for at in range(TOKENS, count * TOKENS, TOKENS):
        top += lanes.positive_part(lanes.load(scores, at, TOKENS) - top)
    total = lanes.repeat(0, top)
    for at in range(0, count * TOKENS, TOKENS):
        share = small_exp(lanes.load(scores, at, TOKENS) - top)
        lanes.store(scores, at, share)
        total += share
    lanes.store(by_query, 0, total)
    for query in range(TOKENS):
        by_query[query] = np.float32(1) / by_query[query]
    inverse = lanes.load(by_query, 0, TOKENS)
    for at in range(0, count * TOKENS, TOKENS):
        lanes.store(scores, at, lanes.load(scores, at, TOKENS) * inverse)
