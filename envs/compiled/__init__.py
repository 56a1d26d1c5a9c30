"""What every compiled kernel is built from."""

from plyground.support.garbage import collection_paused

with collection_paused():
    import numba  # noqa: F401
