"""The part of the imitation model that judges a position alone: `eval=imitation`."""

from typing import ClassVar

import numpy as np

from plyground.agents.othello.evaluators import OthelloEvaluator
from plyground.agents.othello.nn.patterns import INPUTS, PatternReader, layout, make_reader
from plyground.envs.arrays import Array
from plyground.envs.compiled import lanes
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel

PATTERN_WIDTH = 32
PHASES, EMPTIES_PER_PHASE = 15, 4
_FEATURES = 2 * PATTERN_WIDTH


@kernel(inline=True)
def phase_of(own: int, other: int) -> int:
    return min((64 - count_bits(own | other)) // EMPTIES_PER_PHASE, PHASES - 1)


class ImitationValue(OthelloEvaluator):
    """Predicts the final difference in discs.

    Attributes:
        rows: The row of `patterns` for each code.
        features: The sum of the last position's rows, and then the square of its ReLU.
    """

    grain: ClassVar[float] = 0.25

    reader: PatternReader
    rows: Array
    patterns: Array
    heads: Array
    biases: Array
    features: Array

    @kernel
    def advantage(self, own: int, other: int) -> float:
        return min(max(self.judge(own, other), -64.0), 64.0)

    @kernel
    def judge(self, own: int, other: int) -> float:
        """The unclipped value. It leaves the position's `features`."""
        reader, features = self.reader, self.features
        reader.read(own, other)
        total = lanes.load(self.patterns, PATTERN_WIDTH * self.rows[reader.code(0)], PATTERN_WIDTH)
        for index in range(1, INPUTS):
            start = PATTERN_WIDTH * self.rows[reader.code(index)]
            total += lanes.load(self.patterns, start, PATTERN_WIDTH)
        lanes.store(features, 0, total)
        for index in range(PATTERN_WIDTH):
            features[PATTERN_WIDTH + index] = max(features[index], np.float32(0)) * features[index]
        phase = phase_of(own, other)
        head = lanes.load(self.heads, _FEATURES * phase, _FEATURES)
        value = lanes.float_sum(head * lanes.load(features, 0, _FEATURES)) + self.biases[phase]
        return np.float64(value)


def make_value(patterns: Array, heads: Array, biases: Array) -> ImitationValue:
    return ImitationValue(
        reader=make_reader(),
        rows=layout().rows,
        patterns=patterns,
        heads=heads,
        biases=biases,
        features=np.zeros(_FEATURES, np.float32),
    )
