import numpy as np

from plyground.envs.compiled.streams import (
    derive_seed,
    new_stream,
    random_allowed,
    random_index,
    random_word,
)


def test_the_stream_is_splitmix64():
    stream = np.array([1234567], np.int64)
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [random_word(stream) % 2**64 for _ in published] == published


def test_choices_are_uniform_among_the_allowed():
    stream, allowed = new_stream(0), [0, 5, 63]
    mask = np.isin(np.arange(64), allowed).astype(np.int8)
    bits = 1 | 1 << 5 | -(1 << 63)
    for draw in (lambda: random_index(stream, bits), lambda: random_allowed(stream, mask)):
        values, counts = np.unique([draw() for _ in range(6000)], return_counts=True)
        assert values.tolist() == allowed
        assert np.abs(counts - 2000).max() < 150


def test_derived_seeds_differ_by_seed_and_purpose():
    assert len({derive_seed(seed, purpose) for seed in range(20) for purpose in range(20)}) == 400
