"""Turning and mirroring observations together with what is indexed by action."""

import itertools
import math
import operator
from typing import Any

import numpy as np

from plyground.envs.arrays import Words
from plyground.support.errors import PlygroundError
from plyground.support.tensors import library_of, to_array


def read_images(name: str, given: Any) -> Words:
    """A game's `symmetries` or `action_symmetries`, which its author may have written as lists."""
    images = to_array(name, given)
    is_table = images.ndim == 2 and images.size > 0 and images.dtype.kind in "iu"
    if not is_table or (np.sort(images) != np.arange(images.shape[1])).any():
        raise PlygroundError(f"{name} must be rows that each hold the numbers from 0 up once")
    return images.astype(np.int64)


def _has_planes_last(shape: tuple[int, ...], squares: int) -> bool:
    return squares in itertools.accumulate(shape, operator.mul)


def follow_squares(symmetries: Words, shape: tuple[int, ...], action_count: int) -> Words | None:
    """The symmetries of actions that are squares or columns. None for actions of another kind."""
    count, squares = symmetries.shape
    images = np.tile(np.arange(action_count), (count, 1))
    if count == 1:
        return images
    if action_count in (squares, squares + 1):
        # One more action than squares is a pass or a swap, which no symmetry changes.
        images[:, :squares] = symmetries
        return images
    if len(shape) > 1 and action_count == shape[1 if _has_planes_last(shape, squares) else -1]:
        columns = symmetries[:, :action_count] % action_count
        if np.array_equal(np.sort(columns), images):
            return columns
    return None


def read_symmetry(symmetry: Any, count: int) -> Words:
    chosen = to_array("symmetry", symmetry)
    if chosen.dtype.kind not in "iu" or ((chosen < 0) | (chosen >= count)).any():
        given = repr(symmetry) if chosen.ndim == 0 else f"these {chosen.size} {chosen.dtype} values"
        raise PlygroundError(
            f"symmetry must be a whole number from 0 to {count - 1}, or one for each row, "
            f"not {given}"
        )
    return chosen.astype(np.int64)


def permute(name: str, given: Any, shape: tuple[int, ...], images: Words, chosen: Words) -> Any:
    """A copy of `given`, whose last axes have `shape`, with each row's entries reordered."""
    library = library_of(given)
    rows = to_array(name, given) if library is np else given
    leading = tuple(rows.shape[: -len(shape)])
    if tuple(rows.shape[-len(shape) :]) != shape:
        raise PlygroundError(f"the shape of {name} must end in {shape}, not be {tuple(rows.shape)}")
    if chosen.ndim and chosen.shape != leading:
        raise PlygroundError(
            f"symmetry has shape {chosen.shape}, but the rows of {name} have shape {leading}"
        )
    sources = _sources(name, shape, images)
    flat: Any = rows.reshape(math.prod(leading), math.prod(shape))
    if library is not np:
        table, picks = (library.tensor(each, device=rows.device) for each in (sources, chosen))
        return flat.gather(1, table[picks.reshape(-1)].expand_as(flat)).reshape(rows.shape)
    if not chosen.ndim:
        return flat.take(sources[chosen], axis=1).reshape(rows.shape)
    turned = np.empty(flat.shape, flat.dtype)
    for index, order in enumerate(sources):
        picked = np.flatnonzero(chosen == index)
        turned[picked] = flat[picked].take(order, axis=1)
    return turned.reshape(rows.shape)


def _sources(name: str, shape: tuple[int, ...], images: Words) -> Words:
    """For each symmetry, where each entry comes from. A square's planes move together."""
    (count, squares), entries = images.shape, np.arange(math.prod(shape))
    if _has_planes_last(shape, squares):
        return entries.reshape(squares, -1)[images].reshape(count, -1)
    if _has_planes_last(shape[::-1], squares):
        return entries.reshape(-1, squares)[:, images].swapaxes(0, 1).reshape(count, -1)
    raise PlygroundError(
        f"the game's symmetries have rows of {squares}, which do not fit {name} of shape {shape}"
    )
