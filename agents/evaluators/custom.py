"""`eval=my_module.my_function`: a user's plain Python function, compiled into the search."""

import functools
import math
import re
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any, ClassVar

import numba
import numpy as np

from plyground.agents.evaluators.evaluator import MOVER, WAITER, Evaluator
from plyground.envs.arrays import Array, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import BoardRules, Position
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.tuples import write_tuple
from plyground.support.errors import PlygroundError
from plyground.support.spec import load_user_object

# A guess must never look like a proven win.
_LARGEST_GUESS = BoardRules.win_bonus - 1


class Leaf(Compiled):
    """The `state` that a user's function is given. The two players are 0 and 1."""

    player: ClassVar[int] = MOVER

    rules: BoardRules
    words: Words
    boards: Array

    @kernel(allocates=True)
    def observation(self, player: int) -> Array:
        """The board as `player` sees it."""
        board: Array = self.boards[player & 1]
        self.rules.encode(self._seen_by(player), board.reshape(-1))
        return board

    @kernel(inline=True)
    def mobility(self, player: int) -> int:
        """How many moves `player` has, or would have if it were their turn."""
        return count_bits(self.rules.legal(self._seen_by(player)))

    @kernel(inline=True)
    def _seen_by(self, player: int) -> Position:
        if player != MOVER and player != WAITER:
            raise IndexError("a player is 0 or 1")
        position = self.rules.position(self.words)
        return position if player == MOVER else self.rules.swap_sides(position)


class Custom(Evaluator):
    """Each function gets a subclass."""

    source: ClassVar[tuple[str, float]]
    leaf: Leaf

    def __reduce__(self) -> Any:
        return _evaluator, (*self.source, self.leaf)


def make_custom(reference: str, game: BoardGame, scale: float) -> Evaluator:
    """`scale` is about the value of a clear lead."""
    leaf = Leaf(
        rules=game.rules,
        words=np.zeros(game.state_size, np.int64),
        boards=np.zeros((2, *game.observation_shape), np.int8),
    )
    return _evaluator(reference, scale, leaf)


def _evaluator(reference: str, scale: float, leaf: Leaf) -> Custom:
    function = _plain(load_user_object(reference))
    if not isinstance(function, FunctionType):
        raise PlygroundError(f"{reference} must be a function of (state, player)")
    compiled = _compile(function)
    try:
        signature = numba.typeof(compiled).get_call_type(
            compiled.typingctx, (numba.typeof(leaf), numba.int64), {}
        )
    except Exception as error:
        raise PlygroundError(f"cannot compile {reference}: {_one_line(error)}") from error
    if not isinstance(signature.return_type, _NUMBER_TYPES):
        raise PlygroundError(
            f"{reference} must always return a number, not {signature.return_type}"
        )
    return _subclass(reference, compiled, scale)(leaf=leaf)


_NUMBER_TYPES = (numba.types.Integer, numba.types.Float, numba.types.Boolean)


@functools.cache
def _subclass(reference: str, function: Callable[[Leaf, int], float], scale: float) -> type[Custom]:
    raised = f"{reference} raised an exception, such as an index out of bounds"
    returned_nan = f"{reference} returned NaN"

    @kernel(allocates=True)
    def evaluate(self: Custom, position: Position, player: int) -> float:
        write_tuple(self.leaf.words, position)
        value, failed = 0.0, False
        try:
            value = np.float64(function(self.leaf, player))
        except Exception:
            failed = True
        if failed:
            raise PlygroundError(raised)
        if math.isnan(value):
            raise PlygroundError(returned_nan)
        return min(max(value, -_LARGEST_GUESS), _LARGEST_GUESS)

    members = {"evaluate": evaluate, "scale": scale, "grain": scale / 16}
    members |= {"source": (reference, scale), "made_at_run_time": True, "__module__": __name__}
    return type("Custom", (Custom,), members)


def _plain(function: object) -> object:
    """The Python function behind one that the user has already given to numba."""
    return getattr(function, "py_func", function)


_COMPILED: dict[FunctionType, Any] = {}


def _compile(function: FunctionType) -> Any:
    """A bounds-checked kernel of a function, which calls kernels of the user's other functions."""
    if function not in _COMPILED:
        names = dict(function.__globals__)
        twin = FunctionType(
            function.__code__, names, None, function.__defaults__, function.__closure__
        )
        twin.__module__, twin.__qualname__ = function.__module__, function.__qualname__
        _COMPILED[function] = kernel(allocates=True, checked=True)(twin)
        for name in _names_used(function.__code__) & names.keys():
            helper = _plain(names[name])
            if isinstance(helper, FunctionType) and not _is_library(helper):
                names[name] = _compile(helper)
    return _COMPILED[function]


def _is_library(function: FunctionType) -> bool:
    """numba has its own versions of these."""
    return str(function.__module__).split(".")[0] in ("numpy", "numba", "plyground", "heapq")


def _names_used(code: CodeType) -> set[str]:
    inner = (_names_used(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _one_line(error: Exception) -> str:
    """The cause and the place, out of the pages that numba writes."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    lines = (line.strip() for line in text.splitlines())
    cause = next((line for line in lines if line and not line.startswith("Failed in")), "")
    cause = re.sub(r"plyground\.\S+\.Leaf\(.*\)\)", "state", cause)
    place = re.search(r'File "([^"]+)", line (\d+)', text)
    return f"{cause} ({place[1]}, line {place[2]})" if place else cause
