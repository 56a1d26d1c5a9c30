import copy
import pickle
from typing import ClassVar

import numpy as np
import pytest
from numba.core.errors import TypingError

from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled


class Counter(Compiled):
    stride: ClassVar[int] = 1
    grid: np.ndarray
    total: float = 0.0
    used: bool = False

    @kernel
    def add(self, row, column):
        self.total += self.stride * self.grid[row, column]
        self.used = True


class DoubleCounter(Counter):
    stride: ClassVar[int] = 2


class Pair(Compiled):
    first: Counter
    second: Counter


@kernel
def add_to_both(pair):
    pair.first.add(1, 2)
    pair.second.add(1, 0)


def make_pair():
    grid = np.arange(6, dtype=np.int16).reshape(2, 3)
    return Pair(first=Counter(grid=grid), second=DoubleCounter(grid=grid, total=0.5))


def test_fields_are_shared_with_kernels_and_methods_follow_the_class():
    pair = make_pair()
    pair.first.total = 10
    add_to_both(pair)
    assert (pair.first.total, pair.second.total, pair.first.used) == (15.0, 6.5, True)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_independent(duplicate):
    pair = make_pair()
    twin = duplicate(pair)
    twin.first.grid[1, 2] = 100
    add_to_both(twin)
    assert (pair.first.total, twin.first.total) == (0.0, 100.0)


def test_what_would_leave_a_dangling_pointer_is_refused():
    with pytest.raises(AttributeError, match="only number fields"):
        make_pair().first.grid = np.zeros((2, 3))
    with pytest.raises(TypeError, match="C-contiguous"):
        Counter(grid=np.zeros((4, 4))[:, ::2])

    @kernel
    def same(array):
        return array

    with pytest.raises(TypingError, match="allocates=True"):
        kernel(allocates=True)(lambda: same(np.zeros(3)))()


def test_no_two_objects_share_a_cache_line():
    grid = np.zeros((1, 1))
    counters = [Counter(grid=grid) for _ in range(200)]
    assert np.diff(sorted(each._address for each in counters)).min() > 128
