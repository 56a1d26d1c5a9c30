"""Large working memory that holds nothing between moves."""

from typing import Any, Self

import numpy as np

from plyground.envs.arrays import aligned_array
from plyground.envs.compiled.objects import Compiled


class Scratch(Compiled):
    """A copy gets blank arrays, which take no memory until they are written."""

    def __reduce__(self) -> Any:
        arrays = {
            name: (value.shape, value.dtype)
            for name, value in self.__getstate__().items()
            if isinstance(value, np.ndarray)
        }
        return _blank, (type(self), arrays)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        make, arguments = self.__reduce__()
        twin: Self = make(*arguments)
        return twin


def _blank(owner: type[Scratch], arrays: dict[str, Any]) -> Scratch:
    return owner(**{name: aligned_array(*layout) for name, layout in arrays.items()})
