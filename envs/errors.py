"""The checks that a game of your own can use for its options."""

from plyground.support.errors import PlygroundError, check_integer

__all__ = ["PlygroundError", "check_integer"]
