"""The one format of checkpoints: some of a trainer's attributes, stored without a pickle."""

import operator
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from plyground.envs.arrays import Array
from plyground.support.errors import PlygroundError
from plyground.support.tensor_files import TensorFormat

if TYPE_CHECKING:
    import torch

FORMAT = TensorFormat("trainer checkpoint", 1)


def _is_torchs(value: object, kind: str = "Tensor") -> bool:
    """`isinstance`, which imports nothing for a trainer that does without torch."""
    library = sys.modules.get("torch")
    return library is not None and isinstance(value, operator.attrgetter(kind)(library))


def pack_state(owner: object, names: Sequence[str]) -> tuple[dict[str, Array], dict[str, Any]]:
    """The named attributes' tensors, and JSON that says how they fit together."""
    tensors: dict[str, Array] = {}
    values = {name: operator.attrgetter(name)(owner) for name in names}

    def pack(value: Any, key: str) -> Any:
        is_learnt = _is_torchs(value) and value.is_leaf and value.requires_grad
        whole = values[key.partition("/")[0]]
        is_loose = value is not whole and not hasattr(whole, "state_dict")
        if is_loose and (is_learnt or hasattr(value, "state_dict")):
            # It would come back as a copy of its numbers, which nothing trains.
            raise PlygroundError(
                f"a checkpoint cannot restore {key} inside a list or a dict: "
                "give it an attribute of its own, or use torch's ModuleList or ParameterList"
            )
        if hasattr(value, "state_dict"):
            return pack(value.state_dict(), key)
        if isinstance(value, np.ndarray) or _is_torchs(value):
            tensors[key] = as_array(value)
            return {"array" if isinstance(value, np.ndarray) else "tensor": key}
        if isinstance(value, Mapping):
            pairs = [(pack(k, key), pack(each, f"{key}/{k}")) for k, each in value.items()]
            return {"dict": pairs}
        if type(value) in (list, tuple):
            items = [pack(each, f"{key}/{index}") for index, each in enumerate(value)]
            return {type(value).__name__: items}
        if value is None or isinstance(value, int | float | str | np.number | np.bool_):
            return value.item() if isinstance(value, np.generic) else value
        raise PlygroundError(
            f"a checkpoint cannot hold {key}, a {type(value).__name__}: it takes numbers, text, "
            "arrays, tensors, lists, tuples, dicts and whatever has a state_dict"
        )

    return tensors, {name: pack(value, name) for name, value in values.items()}


def as_array(value: "torch.Tensor | Array") -> Array:
    if isinstance(value, np.ndarray):
        return value
    import torch

    # NumPy has no bfloat16.
    return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)


def unpack_state(packed: Mapping[str, Any], tensors: Mapping[str, Array]) -> dict[str, Any]:
    def unpack(value: Any) -> Any:
        match value:
            case {"array": key}:
                return tensors[key]
            case {"tensor": key}:
                import torch

                return torch.tensor(tensors[key])
            case {"dict": pairs}:
                return {unpack(key): unpack(each) for key, each in pairs}
            case {"list": items}:
                return [*map(unpack, items)]
            case {"tuple": items}:
                return tuple(map(unpack, items))
        return value

    return {name: unpack(value) for name, value in packed.items()}


def set_state(owner: object, name: str, stored: Any) -> None:
    """An array or a dict is filled in place, as a kernel, an optimiser or an agent may hold it."""
    holder, _, last = name.rpartition(".")
    owner = operator.attrgetter(holder)(owner) if holder else owner
    current = getattr(owner, last)
    is_array = isinstance(current, np.ndarray) or _is_torchs(current)
    if hasattr(current, "load_state_dict"):
        current.load_state_dict(stored)
        _check_moments(current)
    elif is_array and _layout(current) == _layout(stored):
        (current.data if _is_torchs(current) else current)[...] = stored
    elif is_array and holder:
        raise ValueError(f"its {name} is not an array of the same shape and type")
    elif isinstance(current, dict) and isinstance(stored, dict):
        current.clear()
        current.update(stored)
    else:
        setattr(owner, last, stored)


def _layout(value: Any) -> object:
    array = as_array(value) if _is_torchs(value) else np.asarray(value)
    return array.shape, array.dtype


def _check_moments(optimiser: Any) -> None:
    """A fused optimiser checks no bounds."""
    if _is_torchs(optimiser, "optim.Optimizer") and optimiser.defaults.get("fused"):
        for parameter, state in optimiser.state.items():
            if any(each.shape != parameter.shape for key, each in state.items() if key != "step"):
                raise ValueError("its optimiser's state has another shape")


def is_finite(owner: object, names: Sequence[str]) -> bool:
    """Whether all the parameters of the named torch modules are."""
    values = (operator.attrgetter(name)(owner) for name in names)
    modules = (each for each in values if _is_torchs(each, "nn.Module"))
    return all(np.isfinite(as_array(p)).all() for each in modules for p in each.parameters())


def read_checkpoint(
    path: Path, earlier: TensorFormat | None
) -> tuple[dict[str, Array], dict[str, Any]]:
    """Its tensors and header, in today's format or in the one that this trainer once wrote."""
    if earlier is not None:
        try:
            return earlier.load(path)
        except PlygroundError:
            pass
    return FORMAT.load(path)


def fill_by_name(
    module: "torch.nn.Module",
    optimiser: "torch.optim.Optimizer",
    tensors: Mapping[str, Array],
    prefixes: tuple[str, str] = ("", ""),
) -> None:
    """From an earlier checkpoint, which has each parameter and Adam's state under its name."""
    import torch

    for name, parameter in module.named_parameters():
        parameter.data.copy_(torch.tensor(tensors[prefixes[0] + name]))
        start = f"{prefixes[1]}{name}."
        moments = {k.removeprefix(start): v for k, v in tensors.items() if k.startswith(start)}
        if moments:
            optimiser.state[parameter] = {key: torch.tensor(v) for key, v in moments.items()}
    _check_moments(optimiser)
