"""The statistics of SB3's `VecNormalize`: whether a policy needs them, and reading their file."""

import io
import pickle
import re
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from plyground.envs.arrays import Array
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path
from plyground.support.tensor_files import note_load

MAX_BYTES = 1 << 30
_USUAL_NAMES = ("vecnormalize", "vec_normalize")
_DAMAGE = (pickle.UnpicklingError, EOFError, LookupError, TypeError, ValueError, AttributeError)


class Normalize(nn.Module):
    """What `VecNormalize` does to observations, with its statistics frozen."""

    def __init__(self, mean: Array, variance: Array, epsilon: float, clip: float) -> None:
        super().__init__()
        self.mean, self.clip = torch.tensor(mean), float(clip)
        self.deviation = (torch.tensor(variance) + float(epsilon)).sqrt()

    def forward(self, observations: Tensor) -> Tensor:
        return ((observations - self.mean) / self.deviation).clamp(-self.clip, self.clip).float()


def of_wrapper(wrapper: Any) -> Normalize | None:
    """None for a `VecNormalize` that leaves observations alone."""
    if not wrapper.norm_obs:
        return None
    return Normalize(wrapper.obs_rms.mean, wrapper.obs_rms.var, wrapper.epsilon, wrapper.clip_obs)


def saw_normalized(
    shown: Array | None, original: Array | None, is_off_policy: bool, game: Game
) -> bool | None:
    """Judge by the last observations that a model keeps. None where they cannot tell.

    An on-policy model has `original` only behind `VecNormalize`, which may have scaled nothing but
    rewards. An off-policy model always has: behind `VecNormalize` it is what `shown` was made of,
    and otherwise the step before. A model that is given a new env forgets `shown`.
    """
    if original is None:
        return False
    if shown is None or shown.shape != original.shape:
        return None
    # Observations with their mean taken off are floats, and some are negative.
    if shown.dtype != original.dtype or shown.min() < 0 <= game.observation_low:
        return True
    if game.observation_low >= 0 or np.array_equal(shown, original):
        return False
    # Scaling keeps the order of the envs in each entry.
    ordered = np.take_along_axis(shown, original.argsort(axis=0), axis=0)
    return False if is_off_policy and (ordered[1:] < ordered[:-1]).any() else None


def find_statistics(model: Path) -> Path | None:
    """Beside the model, under the name that `CheckpointCallback`, the Zoo or SB3's manual uses."""
    checkpoint = re.sub(r"(_\d+_steps)?$", r"_vecnormalize\1", model.stem, count=1)
    paths = (model.with_name(f"{name}.pkl") for name in (checkpoint, *_USUAL_NAMES))
    return next(filter(Path.is_file, paths), None)


def choose_statistics(
    owner: str | Path, named: str | Path | None, saw: bool | None, game: Game
) -> Normalize | None:
    """Those that the user named, or else those beside the `owner`, if it is a file that needs any.

    Args:
        saw: Whether the policy trained on normalised observations. None if that is not known.
    """
    if named == "none" or (named is None and saw is False):
        return None
    beside = find_statistics(owner) if isinstance(owner, Path) else None
    if (file := beside if named is None else user_path(named)) is None:
        advice = "give the file that VecNormalize.save wrote as vec_normalize=PATH"
        raise PlygroundError(
            f"{owner} trained behind VecNormalize, and cannot play without its statistics: {advice}"
            if saw
            else f"{owner} does not show whether it trained behind VecNormalize: {advice}, or "
            "vec_normalize=none if it saw raw observations"
        )
    normalize = read_statistics(file, game.observation_shape)
    note_load(file)
    if normalize is None and saw and named is None:
        raise PlygroundError(
            f"{owner} saw normalised observations, but {file} has norm_obs=False: "
            "name the right file as vec_normalize=PATH"
        )
    return normalize


def read_statistics(path: Path, shape: tuple[int, ...]) -> Normalize | None:
    """Read what `VecNormalize.save` wrote, without running anything in it."""
    if not path.is_file():
        raise PlygroundError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}")
    if path.stat().st_size > MAX_BYTES:
        raise PlygroundError(f"{path} holds more than 1 GiB")
    try:
        wrapper = _InertUnpickler(io.BytesIO(path.read_bytes())).load().state
        if not wrapper["norm_obs"]:
            return None
        mean, variance = (_array(wrapper["obs_rms"].state[name]) for name in ("mean", "var"))
        normalize = Normalize(mean, variance, wrapper["epsilon"], wrapper["clip_obs"])
    except _DAMAGE:
        raise PlygroundError(f"{path} is not a file of VecNormalize.save, or is damaged") from None
    if not mean.shape == variance.shape == shape:
        raise PlygroundError(f"{path} is for observations of shape {mean.shape}, not {shape}")
    if not (np.isfinite(mean).all() and (normalize.deviation > 0).all() and normalize.clip > 0):
        raise PlygroundError(f"{path} is damaged: its statistics are not usable numbers")
    return normalize


def read_array(pickled: bytes) -> Array | None:
    """A pickled array of numbers, without running the pickle. None if it holds anything else."""
    try:
        return _array(_InertUnpickler(io.BytesIO(pickled)).load())
    except _DAMAGE:
        return None


class _Inert:
    """Stands in for every class and function that a pickle names, and keeps what it is given."""

    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> Self:
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # A class of its own each time, because a pickle can assign to a class that it names.
        return type("Inert", (_Inert,), {})


def _array(stored: _Inert) -> Array:
    if stored.state is None:
        content, dtype, shape, order = stored.arguments
    else:
        _, shape, dtype, is_fortran, content = stored.state
        order = "F" if is_fortran else "C"
    return np.frombuffer(content, dtype.arguments[0]).reshape(shape, order=order)
