"""What every compiled kernel is built from."""

from plyground.support.garbage import quick_imports

with quick_imports():
    import numba  # noqa: F401
