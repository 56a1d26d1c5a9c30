"""The loss of the policy's network on a known path, and its gradient.

A path teaches more than its first step. Every token learns which token comes after it, which gives
some twenty labels for the price of one.
"""

import math

import numpy as np

from plyground.agents.alphazero.matrices import add_product, floats
from plyground.agents.tsp.attention.network import (
    DOWN,
    HEAD,
    KEY,
    MATRICES,
    MERGE,
    MIXED,
    MLP_NORMED,
    NORMED,
    QUERY,
    REPORTED,
    SCORE_SCALE,
    SLOPE_UNIT,
    SQUARED,
    UP,
    VALUE,
    Network,
    Weights,
    clear,
    make_network,
    mean_product,
    transpose,
    weighted_rows,
)
from plyground.agents.tsp.attention.tokens import CHANNELS, CURRENT, TOKENS
from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.compiled import lanes
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

# What each later step counts for, beside the first.
_LATER_STEP = 0.15


class Gradient(Compiled):
    """`embedding`, `matrices` and `slopes` sum the gradients of the network's own.

    Attributes:
        transposed: The network's matrices, each transposed.
        hidden: The loss's slope by the network's `hidden`. Likewise `normed`, `mixed`, `scores`
            and `parts`, which is for the queries, keys and values.
    """

    network: Network
    transposed: Array

    embedding: Array
    matrices: Array
    slopes: Array

    hidden: Array
    normed: Array
    mixed: Array
    parts: Array
    scores: Array

    @kernel
    def add_paths(self, stops: Floats, paths: Words) -> float:
        """Start afresh, and return the sum of what `add` returns.

        Args:
            stops: (cities, 2) the cities of many tours, each in its order.
            paths: A row for each: where its tour begins in `stops`, the tour's cities, the stop
                that the path starts from, its cities, and its direction as 1 or -1.
        """
        clear(self.embedding)
        clear(self.matrices)
        self.slopes.fill(0)
        loss, path = 0.0, self.network.path
        for row in range(len(paths)):
            first, cities, start, size, direction = paths[row]
            for place in range(size):
                stop = first + (start + direction * place) % cities
                path[place, 0], path[place, 1] = stops[stop, 0], stops[stop, 1]
            loss += self.add(path[:size])
        return loss

    @kernel
    def add(self, path: Floats) -> float:
        """Returns the cross-entropy of the first step. See `Tokens.look`."""
        network = self.network
        network.tokens.look(path)
        network.forward()
        count, depth = network.tokens.count, len(network.kept) - 1
        self._score_path(len(path))
        clear(self.hidden)
        for layer in range(depth, -1, -1):
            kept, first = network.kept[layer], layer * MATRICES
            clear(self.parts)
            if layer < depth:
                self._through_mlp(layer)
                clear(self.mixed)
                self._through_matrix(first + MERGE, kept[MIXED], self.hidden, self.mixed)
                self._through_mix(layer)
            self._through_scores(layer)
            clear(self.normed)
            for part in range(VALUE + (layer < depth)):
                self._through_matrix(first + part, kept[NORMED], self.parts[part], self.normed)
            self._through_norm(kept[NORMED], network.scales[layer, 0])
        features = network.tokens.features[:count].T
        add_product(features, self.hidden, self.embedding, len(self.embedding))
        return -math.log(network.shares[depth, 0, network.tokens.token_of[1], CURRENT])

    @kernel
    def _score_path(self, size: int) -> None:
        scores, tokens, shares = self.scores[0], self.network.tokens, self.network.shares[-1, 0]
        clear(scores)
        for place in range(size - 1):
            here, there = tokens.token_of[place], tokens.token_of[place + 1]
            if here != there:
                scores[there, here] -= _LATER_STEP if place else 1.0
        total = lanes.load(scores, 0, TOKENS)
        for at in range(TOKENS, tokens.count * TOKENS, TOKENS):
            total += lanes.load(scores, at, TOKENS)
        for at in range(0, tokens.count * TOKENS, TOKENS):
            expected = total * lanes.load(shares, at, TOKENS)
            lanes.store(scores, at, lanes.load(scores, at, TOKENS) - expected)

    @kernel
    def _through_matrix(self, matrix: int, inputs: Array, by_outputs: Array, sums: Array) -> None:
        """Add to the matrix's gradient, and add the slope by its inputs to `sums`."""
        count = self.network.tokens.count
        add_product(inputs[:count].T, by_outputs, self.matrices[matrix], inputs.shape[1])
        add_product(by_outputs, self.transposed[matrix], sums, count)

    @kernel
    def _through_mlp(self, layer: int) -> None:
        kept, first, wide = self.network.kept[layer], layer * MATRICES, self.mixed
        clear(self.normed)
        for half in range(2):
            clear(wide)
            self._through_matrix(first + DOWN + half, kept[SQUARED + half], self.hidden, wide)
            for at in range(0, wide.size, HEAD):
                active = lanes.load(kept[UP + half], at, HEAD)
                lanes.store(wide, at, lanes.load(wide, at, HEAD) * (active + active))
            self._through_matrix(first + UP + half, kept[MLP_NORMED], wide, self.normed)
        self._through_norm(kept[MLP_NORMED], self.network.scales[layer, 1])

    @kernel
    def _through_norm(self, normed: Array, scales: Array) -> None:
        hidden, width = self.hidden, normed.shape[1]
        for token in range(self.network.tokens.count):
            like = lanes.load(hidden, 0, HEAD)
            along = lanes.repeat(mean_product(normed, self.normed, token), like)
            for at in range(token * width, (token + 1) * width, HEAD):
                across = lanes.load(self.normed, at, HEAD) - along * lanes.load(normed, at, HEAD)
                scaled = across * lanes.repeat(scales[token], like)
                lanes.store(hidden, at, lanes.load(hidden, at, HEAD) + scaled)

    @kernel
    def _through_mix(self, layer: int) -> None:
        """From `mixed` to the values, and through the softmax to `scores`."""
        network = self.network
        count, turned = network.tokens.count, network.turned
        transpose(self.mixed, turned, count, np.float32(1))
        for head in range(len(self.scores)):
            shares, scores, start = network.shares[layer, head], self.scores[head], head * HEAD
            own = slice(start, start + HEAD)
            add_product(shares[:, :count], self.mixed[:, own], self.parts[VALUE][:, own], count)
            for at in range(0, count * TOKENS, TOKENS):
                total = lanes.repeat(0, lanes.load(scores, 0, TOKENS))
                for channel in range(REPORTED):
                    distances = lanes.load(network.tokens.pairs[channel], at, TOKENS)
                    total += distances * lanes.load(turned[start + channel], 0, TOKENS)
                lanes.store(scores, at, total)
            add_product(network.kept[layer, VALUE][:, own], turned[own], scores, count)
            mean = weighted_rows(shares, scores, count)
            for at in range(0, count * TOKENS, TOKENS):
                above = lanes.load(scores, at, TOKENS) - mean
                lanes.store(scores, at, above * lanes.load(shares, at, TOKENS))

    @kernel
    def _through_scores(self, layer: int) -> None:
        kept, tokens = self.network.kept[layer], self.network.tokens
        count = tokens.count
        for head in range(self.network.heads(layer)):
            scores, own = self.scores[head], slice(head * HEAD, (head + 1) * HEAD)
            for channel in range(CHANNELS):
                total = weighted_rows(scores, tokens.pairs[channel], count)
                self.slopes[layer, head, channel] += SLOPE_UNIT * lanes.float_sum(total)
            for at in range(0, count * TOKENS, TOKENS):
                row = lanes.load(scores, at, TOKENS)
                lanes.store(scores, at, row * lanes.repeat(SCORE_SCALE, row))
            add_product(scores[:count].T, kept[KEY][:, own], self.parts[QUERY][:, own], count)
            add_product(scores[:, :count], kept[QUERY][:, own], self.parts[KEY][:, own], count)


def make_gradient(weights: Weights, transposed: Array, cities: int) -> Gradient:
    width = weights.embedding.shape[1]
    return Gradient(
        network=make_network(weights, cities),
        transposed=transposed,
        **{name: floats(*each.shape) for name, each in weights._asdict().items()},
        **{name: floats(TOKENS, width) for name in ("hidden", "normed", "mixed")},
        parts=floats(VALUE + 1, TOKENS, width),
        scores=floats(width // HEAD, TOKENS, TOKENS),
    )
