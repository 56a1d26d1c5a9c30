"""Our own kernels skip some of numba's work. Plain numba and NumPy say what they must give."""

import ast
import gc
import itertools
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core import postproc, typeinfer, types

from benchmarks.waits import WAITS
from plyground.envs.compiled import sources
from plyground.envs.compiled.kernel import kernel


def as_ours(function, **options):
    """A kernel that is compiled as those of the package are, and never cached."""
    function.__module__, function.__qualname__ = "plyground.registration", function.__name__
    return kernel(**options)(function)


def shuffle(cube, row, column):
    cube[row, column, -1] += cube[np.uint8(1), np.int8(-2)][column]
    plane = cube[row]
    plane[column][0] = plane.size + plane.strides[0] + len(plane[0]) + plane[-1, 1]
    for place in range(cube.shape[2]):
        cube[0, 0, place] = cube[1, 1:][0, place] * 1.5
    return cube[np.uint64(1), 0, 2]


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_indexing_is_numpys(dtype):
    compiled = as_ours(shuffle)
    for row, column in itertools.product((-2, 0, 1), (-3, -1, 2)):
        cube = np.arange(24, dtype=dtype).reshape(2, 3, 4)
        expected = cube.copy()
        assert compiled(cube, row, column) == shuffle(expected, row, column)
        assert (cube == expected).all()


def widen(small, count, flag, nan):
    """The types of `total` and `last` change in the second and third rounds of inference."""
    total, last = small, flag
    for step in range(count):
        last = total
        total = total + (0.5 if step else small)
    extremes = min(small, count), max(flag, small, 2), min(1.5, nan), max(nan, np.float32(2))
    return total, last, extremes, max(flag, False), int(small), int(flag), int(-2.5)


def test_types_and_values_are_plain_numbas():
    ours, plain = as_ours(widen), numba.njit(widen)  # noqa: TID251
    arguments = np.uint8(200), 3, True, np.nan
    assert repr(ours(*arguments)) == repr(plain(*arguments))
    assert ours.nopython_signatures == plain.nopython_signatures


def halve(unused, depth):
    if depth == 0:
        return 1
    return halve(unused, depth - 1) + halve(unused, depth - 1) / 4


halve = as_ours(halve)


def test_a_recursive_call_returns_the_type_that_inference_ends_with():
    assert halve(0, 2) == 1.25**2


def test_a_kernel_that_python_has_called_still_serves_other_kernels():
    assert halve(0, 3) == as_ours(lambda depth: halve(0, depth))(3) == 1.25**3


def check(number, most=3):
    if number > most:
        raise OverflowError("too large")


def test_an_exception_passes_through_callers():
    inner = as_ours(check)
    outer = as_ours(lambda number: (inner(number), inner(most=1, number=number), number)[2])
    assert outer(1) == 1
    with pytest.raises(OverflowError, match="too large"):
        outer(2)


def test_a_fault_is_named_and_numba_is_left_as_it_was():
    def stand_ins():
        hooks = types.BaseFunction.get_call_type, typeinfer.ConstraintNetwork.propagate
        return *hooks, postproc.PostProcessor.run, gc.isenabled()

    before = stand_ins()
    with pytest.raises(numba.TypingError, match="Unknown attribute 'missing'"):
        as_ours(lambda number: number.missing)(1)
    assert stand_ins() == before
    assert before[0].__module__.startswith("numba.")


@pytest.mark.filterwarnings("ignore:Code running in object mode")
def test_a_users_kernel_has_all_of_numba():
    @kernel(allocates=True)
    def count(limit):
        for number in range(limit):  # noqa: UP028
            yield number

    @kernel(allocates=True)
    def total(limit):
        with numba.objmode(digits="int64"):
            digits = len(str(limit))
        if digits > 1:
            raise ValueError("too many", limit)
        squares = [each * each for each in count(limit)]
        return sum(squares) + digits

    assert list(count(2)) == [0, 1]
    assert numba.njit(lambda limit: total(limit))(4) == 15  # noqa: TID251
    with pytest.raises(ValueError, match=r"too many.*12"):
        total(12)


def test_the_cache_finds_every_import_that_pythons_parser_does():
    for module, path in sources._PATHS.items():
        names = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names.update([node.module, *(f"{node.module}.{each.name}" for each in node.names)])
        assert names & sources._PATHS.keys() <= sources._read(module)[1]


def test_a_warm_start_imports_nothing_that_it_can_do_without():
    program = (
        WAITS["the README's env, one step"] + "import gc, sys; print(gc.isenabled(), *sys.modules)"
    )
    for _ in range(2):
        loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert loaded[0] == "True"
    assert not {"filelock", "numba.np.arrayobj", "rich", "scipy.linalg", "torch"} & set(loaded)
