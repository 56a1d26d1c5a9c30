import numpy as np
import pytest

from plyground.envs.compiled.bits import nth_index, word
from plyground.envs.compiled.masks import allows_any, count_allowed, nth_allowed
from plyground.envs.compiled.streams import new_stream, random_allowed, random_below


@pytest.mark.parametrize("density", [0, 0.05, 0.5, 1])
def test_masks_of_every_length_read_as_numpy_reads_them(density):
    rng = np.random.default_rng(0)
    for length in range(1, 200):
        # Ones all round the mask would show any read beyond it.
        mask = np.ones(length + 128, np.int8)[64:-64]
        mask[:] = (rng.random(length) < density) * rng.choice([1, -3], length)
        allowed = np.flatnonzero(mask).tolist()
        assert (count_allowed(mask), allows_any(mask)) == (len(allowed), bool(allowed))
        assert [nth_allowed(mask, skipped) for skipped in range(len(allowed))] == allowed
        drawn = random_below(new_stream(length), len(allowed))
        assert random_allowed(new_stream(length), mask) == (allowed or [0])[drawn]


def test_nth_index_finds_each_set_bit():
    for bits in np.random.default_rng(0).integers(2**64, size=50, dtype=np.uint64).tolist():
        indices = [index for index in range(64) if bits >> index & 1]
        assert [nth_index(word(bits), skipped) for skipped in range(len(indices))] == indices
