"""Random streams for kernels: SplitMix64, whose whole state is one word in an array.

Every env, agent and game owns its stream, so no result depends on threads or on call order.
"""

import math
import secrets

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.bits import (
    count_bits,
    nth_index,
    shift_right,
    word,
    wrapping_add,
    wrapping_multiply,
)
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.masks import count_allowed, mask_bits, nth_allowed
from plyground.support.errors import check_integer

_GOLDEN_STEP = word(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = word(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = word(0x94D049BB133111EB)


def derive_seed(seed: int | None, *purpose: int) -> int:
    """A seed below 2**63 for one purpose. Different seeds or purposes give unrelated ones."""
    entropy = secrets.randbits(64) if seed is None else check_integer("seed", seed, 0)
    sequence = np.random.SeedSequence(entropy, spawn_key=purpose)
    return int(sequence.generate_state(1, np.uint64)[0]) >> 1


def new_stream(seed: int | None) -> Words:
    """A stream, shape (1,). With no seed it is different every time."""
    return np.array([derive_seed(seed)], np.int64)


@kernel(inline=True)
def scramble(bits: int) -> int:
    """A one-to-one hash of a word, in which every input bit affects every output bit."""
    bits = wrapping_multiply(bits ^ shift_right(bits, 30), _FIRST_MULTIPLIER)
    bits = wrapping_multiply(bits ^ shift_right(bits, 27), _SECOND_MULTIPLIER)
    return bits ^ shift_right(bits, 31)


@kernel(inline=True)
def combine(first: int, second: int) -> int:
    """A hash of two words: for position keys, and to derive a seed inside a kernel."""
    return scramble(scramble(wrapping_add(first, _GOLDEN_STEP)) ^ second)


@kernel(inline=True)
def random_word(stream: Words) -> int:
    stream[0] = wrapping_add(stream[0], _GOLDEN_STEP)
    return scramble(stream[0])


@kernel(inline=True)
def random_seed(stream: Words) -> int:
    return shift_right(random_word(stream), 1)


@kernel(inline=True)
def random_below(stream: Words, limit: int) -> int:
    """Uniform from 0 to `limit` - 1, for limits below 2**31. Scaling avoids a division."""
    return (shift_right(random_word(stream), 32) * limit) >> 32


@kernel(inline=True)
def random_fraction(stream: Words) -> float:
    """Uniform in [0, 1)."""
    return shift_right(random_word(stream), 11) * 2.0**-53


@kernel(inline=True)
def random_gumbel(stream: Words) -> float:
    """Noise which, added to scores, makes their maximum a draw from their softmax."""
    return -math.log(-math.log(random_fraction(stream) + 2.0**-54))


@kernel(inline=True)
def random_index(stream: Words, bits: int) -> int:
    """The index of one of the set bits, each equally likely."""
    return nth_index(bits, random_below(stream, count_bits(bits)))


@kernel(inline=True)
def random_allowed(stream: Words, mask: Array) -> int:
    """The index of one of a C-contiguous mask's nonzero entries, each equally likely."""
    bits = mask_bits(mask, 0)
    # A 65th entry is usually a pass, and usually 0.
    if bits and (len(mask) <= 64 or (len(mask) == 65 and mask[64] == 0)):
        return random_index(stream, bits)
    return nth_allowed(mask, random_below(stream, count_allowed(mask)))
