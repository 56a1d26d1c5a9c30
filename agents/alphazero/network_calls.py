"""Calling a user's network, which is a torch module or a function, and reading its answer."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from plyground.agents.alphazero.tree import LARGEST_VALUE
from plyground.envs.arrays import Array
from plyground.support.errors import PlygroundError
from plyground.support.tensors import library_of, to_array

Network = Callable[[Any, Any], Any]


@contextlib.contextmanager
def calling(network: Network) -> Iterator[Network]:
    """The network as a function of arrays, of which it gets copies that it may keep or change."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(network, torch.nn.Module):
        yield lambda observations, masks: network(observations.copy(), masks.copy())
        return
    module: Any = network
    tensors = (each for kind in (module.parameters, module.buffers) for each in kind())
    like = next((each for each in tensors if each.is_floating_point()), torch.zeros(()))
    is_plain = like.is_cpu and like.dtype == torch.float32

    def call(observations: Array, masks: Array) -> Any:
        allowed = torch.from_numpy(masks.astype(np.bool_))
        # The usual case takes as few of torch's operations as it can: each costs microseconds.
        if is_plain:
            return module(torch.from_numpy(observations.astype(np.float32)), allowed)
        boards = torch.tensor(observations, device=like.device).to(like.dtype)
        return module(boards, allowed.to(like.device))

    # Batch norm in training mode would mix the games, and learn from the search.
    training = [each for each in module.modules() if each.training]
    module.eval()
    try:
        with torch.no_grad():
            yield call
    finally:
        for each in training:
            each.training = True


def read_answer(answer: Any, count: int, actions: int) -> tuple[Array, Array]:
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        given = f"{len(answer)} things" if isinstance(answer, tuple) else type(answer).__name__
        raise PlygroundError(f"the network must return (logits, values), not {given}")
    logits, values = _read_output("logits", answer[0]), _read_output("values", answer[1])
    if logits.shape != (count, actions):
        raise PlygroundError(
            f"the network's logits must have shape {(count, actions)}, not {logits.shape}"
        )
    # `squeeze()` leaves a single value with no axis at all.
    if values.size != count or values.shape not in ((count,), (count, 1), ()):
        raise PlygroundError(f"the network's values must have shape {(count,)}, not {values.shape}")
    return np.array(logits, np.float32, order="C"), np.array(values, np.float32).reshape(count)


def _read_output(name: str, output: Any) -> Array:
    torch = library_of(output)
    if torch is np:
        return to_array(f"the network's {name}", output)
    array: Array = (output if output.dtype is torch.float32 else output.float()).numpy(force=True)
    return array


def unsound(logits: Array, value: float) -> PlygroundError:
    """The error for a row that the search has refused."""
    if abs(value) <= LARGEST_VALUE:
        return PlygroundError(f"the network gave a legal action a logit of {_spell(logits.max())}")
    return PlygroundError(f"the network gave a value of {_spell(value)}; values must be in [-1, 1]")


def _spell(number: float) -> str:
    return "NaN" if math.isnan(number) else f"{number:g}"
