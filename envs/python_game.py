"""Games in plain Python, and their states. Whatever such a game returns is checked here."""

import functools
import inspect
import math
import reprlib
import threading
from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.compiled.streams import random_seed
from plyground.envs.game import Game
from plyground.envs.rules import RUNNING, TERMINATED
from plyground.envs.state import State
from plyground.support.errors import blame_game, check_integer

MOST_ACTIONS, MOST_PLAYERS = 1 << 20, 127

_REMEMBERED_BYTES, _BYTES_AN_ACTION = 8 << 20, 9
_TOLERANCE = 1e-6
_GENERATORS = threading.local()


class PythonGame(Game):
    """A game of turns in plain Python. A state is any immutable value, such as a tuple.

    A subclass sets `name`, `players`, `action_count` and `observation_shape`, and defines the five
    methods below. It sets `zero_sum` if it is, and `chance` if it draws from `rng`. Its options
    are the arguments of its `__init__`.
    """

    compiled: ClassVar[bool] = False
    endless_after = 10_000
    state_size = 1
    observation_dtype: type[np.generic] = np.float32
    observation_low, observation_high = -math.inf, math.inf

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

    def play(self, state: Any, action: int, rng: np.random.Generator) -> tuple[Any, Any]:
        """The state after a legal action, and a reward for each player."""
        raise self.fault("play", "is not defined")

    def observe(self, state: Any, player: int) -> Any:
        """What `player` sees: numbers in the shape `observation_shape`."""
        raise self.fault("observe", "is not defined")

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
        game._arguments = {
            name: given[name] for name in order if repr(given[name]) != defaults.get(name)
        }
        return game

    @property
    def options(self) -> Mapping[str, object]:
        return dict(self._arguments)

    def check_declarations(self) -> None:
        super().check_declarations()
        if self.simultaneous:
            raise self.fault("simultaneous", "must be False: in plain Python, players take turns")
        owner = type(self).__name__
        check_integer(f"{owner}.players", self.players, 1, MOST_PLAYERS)
        check_integer(f"{owner}.action_count", self.action_count, 1, MOST_ACTIONS)
        if not isinstance(shape := self.observation_shape, tuple) or not shape:
            raise self.fault("observation_shape", f"must be a tuple such as (14,), not {shape!r}")
        for length in shape:
            check_integer(f"each length in {owner}.observation_shape", length, 1)

    def format_state(self, state: State) -> str:
        return str(state.value)

    def draw_start(self, stream: Words) -> "PythonState":
        checks = self.checks
        try:
            value = self.start(_seeded(stream) if self.chance else _NoChance(self, "start"))  # type: ignore[arg-type]
            state = checks.state(value, (0.0,) * self.players, 0, 0)
            checks.require_hashable("start", value)
        except Exception as error:
            blame_game(error, type(self).__name__)
            raise
        if state.is_over:
            raise self.fault("legal_actions", "is empty at the start, so there is no game")
        return state

    @functools.cached_property
    def checks(self) -> "Checks":
        self.check_declarations()
        return Checks(self)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "checks"}


class PythonState(State):
    """A `State` whose `value` is the game's own."""

    __slots__ = ("legal", "mask", "plies")

    _game: PythonGame
    legal: tuple[int, ...]
    mask: bytes
    plies: int

    @property
    def words(self) -> Words:
        """A row of the engine holds the state itself."""
        return np.array([self], object)

    @property
    def rewards(self) -> tuple[float, ...]:
        rewards: tuple[float, ...] = self._rewards
        return rewards

    def observation(self, player: int | None = None) -> Array:
        observations: Array = self._game.checks.observe([self], [self._seat(player)])[0]
        return observations

    def action_mask(self, player: int | None = None) -> Bytes:
        return np.frombuffer(self.mask, np.int8) * (self._seat(player) == self._player)

    def legal_actions(self, player: int | None = None) -> list[int]:
        return list(self.legal) if self._seat(player) == self._player else []

    def play(self, action: int | Sequence[int], seed: int | None = None) -> State:
        if type(action) is int and action in self.legal and not self._game.chance:
            return self._game.checks.play(self, action, None)
        return self._play_checked(action, seed)

    def step(self, actions: Sequence[int], stream: Words) -> State:
        return self._game.checks.play(self, actions[0], stream if self._game.chance else None)


class Checks:
    """Calls a game's methods. Answers recur, so each is checked once and then looked up."""

    def __init__(self, game: PythonGame) -> None:
        self._game, self._no_chance = game, _NoChance(game, "play")
        self._most_remembered = _REMEMBERED_BYTES // (_BYTES_AN_ACTION * game.action_count + 200)
        self._legal: dict[Hashable, tuple[tuple[int, ...], bytes]] = {}
        self._rewards: dict[Hashable, tuple[float, ...]] = {}
        self._seats = {seat: seat for seat in range(game.players)}

    def play(self, state: PythonState, action: int, stream: Words | None) -> PythonState:
        game = self._game
        try:
            rng: Any = self._no_chance if stream is None else _seeded(stream)
            answer = game.play(state._value, action, rng)
            try:
                value, paid = answer
                rewards = self._rewards[tuple(paid)]
            except (KeyError, TypeError, ValueError):
                value, rewards = self._check_answer(answer)
            return self.state(value, rewards, state.plies + 1, state._player)
        except Exception as error:
            blame_game(error, type(game).__name__)
            raise

    def state(self, value: Any, rewards: tuple[float, ...], plies: int, seat: int) -> PythonState:
        """A finished game keeps `seat`, that of the last move."""
        game = self._game
        listed: Any = game.legal_actions(value)
        if type(listed) is not list:
            listed = self._as_list(listed)
        try:
            legal, mask = self._legal[tuple(listed)]
        except (KeyError, TypeError):
            legal, mask = self._check_legal(listed)
        if legal:
            mover = game.player(value)
            try:
                seat = self._seats[mover]
            except (KeyError, TypeError):
                seats = f"from 0 to {game.players - 1}"
                raise game.fault("player", f"returned {mover!r}, not a seat {seats}") from None
            if plies >= game.endless_after:
                raise game.endless()
        state = PythonState(game, value, rewards, RUNNING if legal else TERMINATED, seat)
        state.legal, state.mask, state.plies = legal, mask, plies
        return state

    def observe(self, states: Sequence[PythonState], seats: Sequence[int]) -> Array:
        game = self._game
        try:
            observe = game.observe
            views = [observe(each._value, seat) for each, seat in zip(states, seats, strict=True)]
        except Exception as error:
            blame_game(error, type(game).__name__)
            raise
        return self._check_views(views)

    def require_hashable(self, method: str, value: object) -> None:
        try:
            hash(value)
        except TypeError as error:
            problem = f"must return an immutable state, such as a tuple: {error}"
            raise self._game.fault(method, problem) from None

    def _check_views(self, views: list[Any]) -> Array:
        game, wanted = self._game, self._game.observation_shape
        try:
            given = np.array(views) if views else np.zeros((0, *wanted))
        except ValueError:
            given = np.array(None)
        if given.dtype.kind not in "biuf" or given.shape[1:] != wanted:
            for view in views if len(views) > 1 else ():
                self._check_views([view])
            found = f"shape {given.shape[1:]}" if given.ndim > 1 else reprlib.repr(views[0])
            raise game.fault("observe", f"must return numbers of shape {wanted}, not {found}")
        if given.size:
            low, high = game.observation_low, game.observation_high
            for extreme in (given.min(), given.max()):
                if not (low <= extreme <= high and math.isfinite(extreme)):
                    limits = f"a number from observation_low={low} to observation_high={high}"
                    raise game.fault("observe", f"returned {extreme}, which is not {limits}")
        observations = given.astype(game.observation_dtype, copy=False)
        if observations.dtype.kind != "f" and (observations != given).any():
            raise game.fault("observe", f"returned a number that {observations.dtype} cannot hold")
        return observations

    def _as_list(self, listed: Any) -> list[Any]:
        try:
            items = iter(listed)
        except TypeError:
            problem = f"must return a list of actions, not {reprlib.repr(listed)}"
            raise self._game.fault("legal_actions", problem) from None
        return list(items)

    def _check_legal(self, listed: list[Any]) -> tuple[tuple[int, ...], bytes]:
        game, mask = self._game, bytearray(self._game.action_count)
        for action in listed:
            is_whole = type(action) is int or (
                isinstance(action, Integral) and not isinstance(action, bool)
            )
            if not (is_whole and 0 <= action < len(mask)):
                actions = f"an action from 0 to {len(mask) - 1}"
                raise game.fault("legal_actions", f"returned {reprlib.repr(action)}, not {actions}")
            if mask[action]:
                raise game.fault("legal_actions", f"lists {action} twice: give actions, not a mask")
            mask[action] = 1
        checked = tuple(sorted(map(int, listed))), bytes(mask)
        if len(self._legal) < self._most_remembered:
            self._legal[tuple(listed)] = checked
        return checked

    def _check_answer(self, answer: Any) -> tuple[Any, tuple[float, ...]]:
        game = self._game
        try:
            value, paid = answer
            rewards = () if isinstance(paid, Mapping | str) else tuple(map(float, paid))
        except (TypeError, ValueError):
            rewards = ()
        if len(rewards) != game.players or not all(map(math.isfinite, rewards)):
            wanted = f"the next state and a list of {game.players} finite reward(s)"
            raise game.fault("play", f"must return {wanted}, not {reprlib.repr(answer)}")
        if game.zero_sum and abs(sum(rewards)) > _TOLERANCE * max(1, *map(abs, rewards)):
            raise game.fault("play", f"paid {rewards}, which breaks zero_sum")
        self.require_hashable("play", value)
        if len(self._rewards) < self._most_remembered:
            self._rewards[rewards] = rewards
        return value, rewards


class _NoChance:
    """The `rng` of a game that declares no chance: searches and statistics count on that."""

    def __init__(self, game: PythonGame, method: str) -> None:
        self._game, self._method = game, method

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise self._game.fault(self._method, "draws from rng, so its class must set chance = True")


def _seeded(stream: Words) -> np.random.Generator:
    """This thread's generator, restarted from the stream. A new one would cost ten times more."""
    if (rng := getattr(_GENERATORS, "rng", None)) is None:
        rng = _GENERATORS.rng = np.random.default_rng()
    seed = random_seed(stream)
    state = {"state": seed << 64 | seed, "inc": seed << 1 | 1}
    rng.bit_generator.state = {
        "bit_generator": "PCG64",
        "state": state,
        "has_uint32": 0,
        "uinteger": 0,
    }
    return rng
