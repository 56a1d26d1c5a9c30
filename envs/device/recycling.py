"""Using a step's tensors again, once nothing else can see them.

Making seven tensors takes about half as long as stepping 1,024 games. To the caller a recycled
step is as good as new, because any tensor, view or array of it that is still held keeps it out of
use.
"""

import functools
import operator
import sys
from typing import Any

import numba
import torch
from torch import Tensor

from plyground.envs.engine.batch import Batch

_VERSION, _REQUIRES_GRAD = map(operator.attrgetter, ("_version", "requires_grad"))


class RecycledStep:
    """`write(address of the actions)` steps the batch into `tensors`, the fields of a `Step`."""

    def __init__(self, batch: Batch) -> None:
        arrays = batch.empty_step()
        writer = batch.writer(arrays)
        self.write = functools.partial(_entry_point(numba.typeof(writer)), writer)
        # A tensor that is made in inference mode could not be used for training later.
        with torch.inference_mode(False):
            self.tensors = [each if each is None else torch.from_numpy(each) for each in arrays]
        self._tensors = [each for each in self.tensors if each is not None]
        self._floats = [each for each in self._tensors if each.is_floating_point()]
        self._storages = [each.untyped_storage() for each in self._tensors]
        self._storage_ids = [each._cdata for each in self._storages]
        # A tensor that moves to other memory lets go of its array or its storage.
        self._objects = [*self._tensors, *self._storages, *(a for a in arrays if a is not None)]
        del arrays
        self._when_free = self._traces()

    def is_free(self) -> bool:
        return self._traces() == self._when_free

    def _traces(self) -> list[object]:
        tensors = self._tensors
        return [
            # Who holds them: Python, torch itself (as autograd does), and views of their memory.
            *map(sys.getrefcount, self._objects),
            *map(Tensor._use_count, tensors),  # type: ignore[attr-defined]
            *map(torch._C._storage_Use_Count, self._storage_ids),
            # Whether one was changed in place.
            *map(_VERSION, tensors),
            *map(_REQUIRES_GRAD, self._floats),
        ]


@functools.cache
def _entry_point(writer: Any) -> Any:
    """`write` for this type of writer, without numba's look at the arguments."""
    return writer.instance_class.write.compile((writer, numba.int64))
