"""AlphaZero's Dirichlet noise, which makes a PUCT root explore."""

import math

from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_fraction

_NOISE_SHARE, _NOISE_CONCENTRATION = 0.25, 10.0


@kernel
def add_dirichlet_noise(priors: Array, stream: Words) -> None:
    shape, start = min(_NOISE_CONCENTRATION / len(priors), 1.0), stream[0]
    total = 0.0
    for _ in range(len(priors)):
        total += _random_gamma(stream, shape)
    # The same draws again, now that their sum is known.
    stream[0] = start
    for index in range(len(priors)):
        priors[index] += _NOISE_SHARE * (_random_gamma(stream, shape) / total - priors[index])


@kernel
def _random_gamma(stream: Words, shape: float) -> float:
    """Ahrens and Dieter's rejection method, for a shape of at most 1."""
    bound = 1 + shape / math.e
    while True:
        point, test = bound * random_fraction(stream), random_fraction(stream)
        draw: float = point ** (1 / shape) if point <= 1 else -math.log((bound - point) / shape)
        if test <= (math.exp(-draw) if point <= 1 else draw ** (shape - 1)):
            return draw
