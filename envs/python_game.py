"""Games in plain Python, and their states."""

import functools
import inspect
import math
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.forward_model import stream_start
from plyground.envs.game import Game
from plyground.envs.python_calls import CheckedCalls, Rewards, SimultaneousCalls, Turn
from plyground.envs.state import State
from plyground.support.errors import check_integer

MOST_ACTIONS, MOST_PLAYERS = 1 << 20, 127

_NO_STREAM = np.zeros(1, np.int64)


class PythonGame(Game):
    """A game in plain Python. A state is any immutable value, such as a tuple.

    A subclass sets `name`, `players`, `action_count` and `observation_shape`, and defines the five
    methods below. It sets `zero_sum` if it is, and `chance` if it draws from `rng`. Its options
    are the arguments of its `__init__`.

    If it sets `simultaneous`, it has `legal_actions(state, player)` and no `player`, and `play`
    gets a tuple with an action for each seat.
    """

    compiled: ClassVar[bool] = False
    endless_after = 10_000
    state_size = 1
    observation_dtype: type[np.generic] = np.float32

    _arguments: dict[str, object]

    def __init__(self) -> None:
        pass

    def start(self, rng: np.random.Generator) -> Any:
        """The first state."""
        raise self.fault("start", "is not defined")

    def player(self, state: Any) -> int:
        """The seat to move in an unfinished game. It may be the one that has just moved."""
        if self.players == 1:
            return 0
        raise self.fault("player", "is not defined")

    def legal_actions(self, state: Any) -> Sequence[int]:
        """Empty once the game is over."""
        raise self.fault("legal_actions", "is not defined")

    def play(self, state: Any, action: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        """The state after a legal action, and a reward for each player."""
        raise self.fault("play", "is not defined")

    def observe(self, state: Any, player: int) -> Any:
        """What `player` sees: numbers in the shape `observation_shape`."""
        raise self.fault("observe", "is not defined")

    def is_truncated(self, state: Any) -> bool:
        """Whether a finished game was stopped by a limit of length, and not by its rules."""
        return False

    @functools.cached_property
    def observation_low(self) -> float:  # type: ignore[override]
        """Gymnasium has no unbounded space for a type without a sign."""
        return 0 if np.dtype(self.observation_dtype).kind in "bu" else -math.inf

    @functools.cached_property
    def observation_high(self) -> float:  # type: ignore[override]
        dtype = np.dtype(self.observation_dtype)
        highest: dict[str, float] = {"b": 1, "u": 256**dtype.itemsize - 1}
        return highest.get(dtype.kind, math.inf)

    @classmethod
    def option_parameters(cls) -> dict[str, inspect.Parameter]:
        _, *parameters = inspect.signature(cls.__init__).parameters.values()
        packed = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
        return {each.name: each for each in parameters if each.kind not in packed}

    def __new__(cls, /, *arguments: object, **keywords: object) -> Self:
        """Notes the options, so that a subclass need not keep them in attributes."""
        game = super().__new__(cls)
        parameters = cls.option_parameters()
        given = dict(zip(parameters, arguments, strict=False)) | keywords
        order = [name for name in parameters if name in given] + sorted(given.keys() - parameters)
        defaults = {name: repr(each.default) for name, each in parameters.items()}
        # Not by assignment, which a frozen dataclass refuses.
        vars(game)["_arguments"] = {
            name: given[name] for name in order if repr(given[name]) != defaults.get(name)
        }
        return game

    @property
    def options(self) -> Mapping[str, object]:
        return dict(self._arguments)

    def check_declarations(self) -> None:
        super().check_declarations()
        arguments = ("state", "player") if self.simultaneous else ("state",)
        try:
            inspect.signature(self.legal_actions).bind(*arguments)
        except TypeError:
            wanted = f"({', '.join(arguments)}), as simultaneous is {self.simultaneous}"
            raise self.fault("legal_actions", f"must take {wanted}") from None
        owner = type(self).__name__
        check_integer(f"{owner}.players", self.players, 1, MOST_PLAYERS)
        check_integer(f"{owner}.action_count", self.action_count, 1, MOST_ACTIONS)
        if not isinstance(shape := self.observation_shape, tuple) or not shape:
            raise self.fault("observation_shape", f"must be a tuple such as (14,), not {shape!r}")
        for length in shape:
            check_integer(f"each length in {owner}.observation_shape", length, 1)
        for bound in ("observation_low", "observation_high"):
            if not isinstance(getattr(self, bound), Real):
                raise self.fault(bound, "must be one number, for the whole observation")
        if not isinstance(self, Hashable):
            raise self.fault("__hash__", "is missing: a dataclass needs frozen=True or eq=False")

    def format_state(self, state: State) -> str:
        return str(state.value)

    def draw_start(self, stream: Words) -> "PythonState":
        value, turn, seat = self.calls.start(stream)
        return self.state_of(value, turn, seat)

    def state_of(self, value: Any, turn: Turn, seat: int) -> "PythonState":
        """A state into which no step has paid."""
        kind = _SimultaneousState if self.simultaneous else PythonState
        return kind(self, value, bytes(8 * self.players), turn, seat)

    @functools.cached_property
    def calls(self) -> CheckedCalls:
        self.check_declarations()
        return (SimultaneousCalls if self.simultaneous else CheckedCalls)(self)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "calls"}


class PythonState(State):
    """A `State` whose `value` is the game's own."""

    __slots__ = ("turn",)

    _game: PythonGame

    def __init__(
        self, game: PythonGame, value: Any, rewards: Rewards, turn: Turn, seat: int
    ) -> None:
        self._game, self._value, self._rewards, self._player = game, value, rewards, seat
        self._status, self.turn = turn.status, turn

    @property
    def words(self) -> Words:
        """In place of a row of words, the engine is handed the state itself."""
        return np.array([self], object)

    def observation(self, player: int | None = None) -> Array:
        observations: Array = self._game.calls.observe([self._value], [self._seat(player)])[0]
        return observations

    def action_mask(self, player: int | None = None) -> Bytes:
        mask = self.turn.mask if self._seat(player) == self._player else self._game.action_count
        return np.frombuffer(bytearray(mask), np.int8)

    def legal_actions(self, player: int | None = None) -> list[int]:
        return list(self.turn.legal) if self._seat(player) == self._player else []

    def play(self, action: int | Sequence[int], seed: int | None = None) -> State:
        stream = np.array([stream_start(seed)], np.int64) if self._game.chance else _NO_STREAM
        is_legal = type(action) is int and action in self.turn.legal
        return self.step((action,) if is_legal else self.check_move(action), stream)

    def step(self, actions: Sequence[Any], stream: Words) -> "PythonState":
        game, values = self._game, [self._value]
        [rewards], [turn], [seat] = game.calls.play(values, (0,), actions, (stream,))
        # A terminated game stays with the seat that moved last.
        return type(self)(game, values[0], rewards, turn, self._player if seat < 0 else seat)

    def truncated(self) -> "PythonState":
        game = self._game
        return type(self)(game, self._value, self._rewards, game.calls.truncated, self._player)


class _SimultaneousState(PythonState):
    __slots__ = ()

    def action_mask(self, player: int | None = None) -> Bytes:
        masks = np.frombuffer(self.turn.mask, np.int8).reshape(self._game.players, -1)
        mask: Bytes = masks[self._seat(player)].copy()
        return mask

    def legal_actions(self, player: int | None = None) -> list[int]:
        seat = self._seat(player)
        return [] if self.is_over else list(self.turn.legal[seat])

    def step(self, actions: Sequence[int], stream: Words) -> PythonState:
        return super().step([tuple(actions)], stream)
