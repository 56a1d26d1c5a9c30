"""A user's function in plain Python, which a compiled search calls back with a `State`."""

import copy
import math
from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from plyground.agents.evaluators.evaluator import MOVER, WAITER, Evaluator
from plyground.agents.spaces.space import Space
from plyground.envs.board_rules import Position
from plyground.envs.compiled.callback import call_python
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.game import Game
from plyground.envs.state import State
from plyground.support.errors import PlygroundError

# Sums of such values stay finite, in float32 too.
_LARGEST = 1e20


class PlainFunction(Compiled):
    """A subclass defines `answer`. `host` is the address of this very object."""

    space: Space
    host: int = 0

    @classmethod
    def of(cls, function: Callable[..., Any], game: Game, space: Space, **fields: Any) -> Self:
        made = cls(space=space, **fields | {"host": 0})
        vars(made).update(_function=function, _game=game)
        made.host = id(made)
        return made

    @property
    def function(self) -> Any:
        return vars(self)["_function"]

    def answer(self, state: State, number: int) -> float:
        raise NotImplementedError

    @kernel(inline=True)
    def call(self, position: Position, number: int) -> float:
        return call_python(self.host, (self.space.show(position), number))

    def __call__(self, shown: int, number: int) -> float:
        return self.answer(self.space.state(vars(self)["_game"], shown), number)

    def __reduce__(self) -> Any:
        return _rebuild, (type(self), self.function, vars(self)["_game"], self.__getstate__())

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        fields = copy.deepcopy(self.__getstate__(), memo)
        return self.of(self.function, vars(self)["_game"], **fields)


def _rebuild(kind: type[PlainFunction], function: Any, game: Game, fields: Any) -> PlainFunction:
    return kind.of(function, game, **fields)


class _Judge(PlainFunction):
    def answer(self, state: State, number: int) -> float:
        """`number` is `MOVER` or `WAITER`."""
        value = self.function(state, state.player ^ number)
        if not isinstance(value, Real | np.bool_) or math.isnan(value):
            name = getattr(self.function, "__name__", self.function)
            raise PlygroundError(f"the evaluator {name} must return a number, not {value!r}")
        return min(max(float(value), -_LARGEST), _LARGEST)


class PlainEvaluator(Evaluator):
    """`function(state, seat)`. Off a grid, `scale` of its points are worth a reward of 1."""

    orders_moves: ClassVar[bool] = False

    judge: _Judge
    divisor: float
    scale: float  # type: ignore[misc]
    grain: float  # type: ignore[misc]
    other: float = 0.0

    def __setstate__(self, fields: dict[str, Any]) -> None:
        super().__setstate__(fields)
        # In Python, the base class's constants would hide these fields.
        vars(self).update(scale=fields["scale"], grain=fields["grain"])

    @kernel(inline=True)
    def guess(self, space: Space, position: Position, player: int) -> float:
        value = self.judge.call(position, player) / self.divisor
        largest = space.decisive() - 1 if space.is_board else _LARGEST
        return min(max(value, -largest), largest)

    @kernel(inline=True)
    def guess_both(self, space: Space, position: Position) -> float:
        self.other = space.temper(self.guess(space, position, WAITER))
        return space.temper(self.guess(space, position, MOVER))

    @kernel(inline=True)
    def waiters_value(self, movers: float) -> float:
        return self.other


def make_plain(function: Callable[..., Any], game: Game, space: Space, scale: float) -> Evaluator:
    divisor = 1.0 if space.has_scores else scale
    judge, scale = _Judge.of(function, game, space), scale / divisor
    return PlainEvaluator(judge=judge, divisor=divisor, scale=scale, grain=scale / 16)
