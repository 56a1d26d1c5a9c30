"""Calling a game in plain Python, and checking all that it returns."""

import itertools
import math
import reprlib
import struct
import threading
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.streams import random_seed
from plyground.envs.rules import RUNNING, TERMINATED, TRUNCATED
from plyground.support.errors import PlygroundError, blame_game

if TYPE_CHECKING:
    from plyground.envs.python_game import PythonGame

# Each player's reward, as the bytes of float64s, which are quick to join into an array.
Rewards = bytes

_REMEMBERED_BYTES, _BYTES_AN_ACTION, _BYTES_AN_ANSWER = 8 << 20, 16, 300
_TOLERANCE = 1e-6
_GENERATORS = threading.local()


class Turn(NamedTuple):
    """The legal actions in rising order, and as a mask. A finished game has none.

    Where players move at once, `legal` holds each seat's actions, and `mask` their masks in a row.
    """

    legal: tuple[Any, ...]
    mask: bytes
    status: int


class _Checked(dict[Any, Any]):
    """Answers recur, so each is checked once and then looked up."""

    def __init__(self, check: Callable[[Any], Any], room: int) -> None:
        self._check, self._room = check, room

    def __missing__(self, answer: Any) -> Any:
        checked = self._check(answer)
        if len(self) < self._room:
            self[answer] = checked
        return checked


class CheckedCalls:
    def __init__(self, game: "PythonGame") -> None:
        self._game, self._no_chance = game, _NoChance(game, "play")
        self._blaming = _Blaming(game)
        room = _REMEMBERED_BYTES // (_BYTES_AN_ACTION * game.action_count + _BYTES_AN_ANSWER)
        self.turns = _Checked(self._check_legal, room)
        self._rewards = _Checked(self._check_rewards, room)
        movers = game.players if game.simultaneous else 1
        self.truncated = Turn((), bytes(movers * game.action_count), TRUNCATED)
        self._seats = {seat: seat for seat in range(game.players)}
        self._pack = struct.Struct(f"{math.prod(game.observation_shape)}d").pack

    def _questions(self) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
        """What gives a state's legal actions, and what gives its seat to move."""
        return self._game.legal_actions, self._game.player

    def start(self, stream: Words) -> tuple[Any, Turn, int]:
        game, (legal_actions, player) = self._game, self._questions()
        with self._blaming:
            rng: Any = _seeded(stream) if game.chance else _NoChance(game, "start")
            self._check_immutable("start", value := game.start(rng))
            if not (turn := self._turn(legal_actions(value))).legal:
                raise game.fault("legal_actions", "is empty at the start, so there is no game")
            return value, turn, self._seat(player(value))

    def play(
        self, values: Any, rows: Sequence[int], actions: Sequence[Any], streams: Any
    ) -> tuple[list[Rewards], list[Turn], list[int]]:
        """Advance `values[row]` in each of the rows. The seat of a terminated game is -1.

        One loop that keeps no temporary is faster than a pass for each method: the garbage
        collector then never wakes.
        """
        game, known_rewards, known_turns = self._game, self._rewards, self.turns
        play, (legal_actions, player) = game.play, self._questions()
        rng: Any = self._no_chance
        has_chance, all_rewards, turns, seats = game.chance, [], [], []
        try:
            for row, action in zip(rows, actions):  # noqa: B905
                before = values[row]
                answer = play(before, action, _seeded(streams[row]) if has_chance else rng)
                try:
                    value, paid = answer
                    each_paid = None if isinstance(paid, dict) else tuple(paid)
                    all_rewards.append(known_rewards[each_paid])
                except PlygroundError:
                    raise
                except (TypeError, ValueError):
                    raise self._wrong_outcome(answer) from None
                values[row] = value
                listed = legal_actions(value)
                try:
                    turn = known_turns[tuple(listed)] if type(listed) is list else None
                except TypeError:
                    turn = None
                if (turn := turn or self._turn(listed)).status and game.is_truncated(value):
                    turn = self.truncated
                turns.append(turn)
                seats.append(-1 if turn.status == TERMINATED else self._seat(player(value)))
        except Exception as error:
            blame_game(error, type(game).__name__)
            raise
        self._check_immutable("play", value)
        # An object of a plain class has a hash, however it changes.
        if value is before and hash(value) == object.__hash__(value):
            raise game.fault("play", "must return a new state, and leave the one it gets as it is")
        return all_rewards, turns, seats

    def forfeit_rewards(self, value: Any, offender: int) -> Sequence[float]:
        game = self._game
        with self._blaming:
            paid = game.forfeit_rewards(value, offender)
        if not (isinstance(paid, Sequence | np.ndarray) and self._pays_everyone(paid)):
            wanted = f"a list of {game.players} finite reward(s)"
            raise game.fault("forfeit_rewards", f"must return {wanted}, not {reprlib.repr(paid)}")
        return paid

    def observe(self, values: Sequence[Any], seats: Sequence[int]) -> Array:
        game = self._game
        with self._blaming:
            views = list(map(game.observe, values, seats))
        given, low, high = self._stack(views), game.observation_low, game.observation_high
        # On a few numbers, `min` takes several times as long as `argmin`.
        for extreme in (given.flat[given.argmin()], given.flat[given.argmax()]) if views else ():
            if not (low <= extreme <= high and math.isfinite(extreme)):
                limits = f"a number from observation_low={low} to observation_high={high}"
                raise game.fault("observe", f"returned {extreme}, which is not {limits}")
        observations = given.astype(game.observation_dtype, copy=False)
        may_differ = observations is not given and observations.dtype.kind != "f"
        if may_differ and (observations != given).any():
            raise game.fault("observe", f"returned a number that {observations.dtype} cannot hold")
        return observations

    def _stack(self, views: list[Any]) -> Array:
        wanted = self._game.observation_shape
        # NumPy reads a list of tuples several times more slowly than `struct` does.
        if not views or (len(wanted) == 1 and type(views[0]) in (list, tuple)):
            try:
                packed = bytearray().join(itertools.starmap(self._pack, views))
                return np.frombuffer(packed).reshape(len(views), *wanted)
            except (struct.error, TypeError):
                pass
        try:
            given = np.array(views)
        except ValueError:
            given = np.array(None)
        if given.dtype.kind in "biuf" and given.shape[1:] == wanted:
            return given
        for view in views if len(views) > 1 else ():
            self._stack([view])
        is_array = given.ndim > 1 and given.dtype.kind in "biuf"
        found = f"shape {given.shape[1:]}" if is_array else reprlib.repr(views[0])
        raise self._game.fault("observe", f"must return numbers of shape {wanted}, not {found}")

    def _pays_everyone(self, paid: Any) -> bool:
        are_numbers = all(isinstance(each, Real | np.bool_) for each in paid)
        return are_numbers and len(paid) == self._game.players and all(map(math.isfinite, paid))

    def _check_rewards(self, paid: Any) -> Rewards:
        game = self._game
        if not self._pays_everyone(paid):
            raise self._wrong_outcome((..., paid))
        rewards = tuple(map(float, paid))
        if game.zero_sum and abs(sum(rewards)) > _TOLERANCE * max(1, *map(abs, rewards)):
            raise game.fault("play", f"paid {rewards}, which breaks zero_sum")
        return np.array(rewards).tobytes()

    def _wrong_outcome(self, answer: object) -> PlygroundError:
        wanted = f"the next state and a list of {self._game.players} finite reward(s)"
        found = reprlib.repr(answer).replace("Ellipsis", "...")
        return self._game.fault("play", f"must return {wanted}, not {found}")

    def _check_immutable(self, method: str, value: object) -> None:
        try:
            hash(value)
        except TypeError as error:
            problem = f"must return an immutable state, such as a tuple: {error}"
            raise self._game.fault(method, problem) from None

    def _turn(self, listed: Any) -> Turn:
        if not isinstance(listed, Iterable):
            problem = f"must return a list of actions, not {reprlib.repr(listed)}"
            raise self._game.fault("legal_actions", problem)
        actions = tuple(listed)
        try:
            turn: Turn = self.turns[actions]
        except TypeError:
            turn = self._check_legal(actions)
        return turn

    def _check_legal(self, actions: tuple[Any, ...]) -> Turn:
        game, mask = self._game, bytearray(self._game.action_count)
        for action in actions:
            is_whole = type(action) is int or (
                isinstance(action, Integral) and not isinstance(action, bool)
            )
            if not (is_whole and 0 <= action < len(mask)):
                wanted = f"an action from 0 to {len(mask) - 1}"
                raise game.fault("legal_actions", f"returned {reprlib.repr(action)}, not {wanted}")
            if mask[action]:
                raise game.fault("legal_actions", f"lists {action} twice: give actions, not a mask")
            mask[action] = 1
        return Turn(
            tuple(sorted(map(int, actions))), bytes(mask), RUNNING if actions else TERMINATED
        )

    def _seat(self, mover: Any) -> int:
        try:
            return self._seats[mover]
        except (KeyError, TypeError):
            wanted = f"a seat from 0 to {self._game.players - 1}"
            raise self._game.fault("player", f"returned {mover!r}, not {wanted}") from None


class SimultaneousCalls(CheckedCalls):
    """An action is a tuple with one for each seat, and the seat to move is always 0."""

    def _questions(self) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
        ask: Any = self._game.legal_actions
        return lambda value: tuple(ask(value, seat) for seat in self._seats), lambda value: 0

    def _turn(self, listed: Any) -> Turn:
        legal, masks, statuses = zip(*map(super()._turn, listed), strict=True)
        if any(legal) != all(legal):
            problem = "while others move: give a player who sits out one action, such as a pass"
            raise self._game.fault(
                "legal_actions", f"is empty for seat {legal.index(())} {problem}"
            )
        return Turn(legal if all(legal) else (), b"".join(masks), statuses[0])


class _Blaming:
    """Marks an exception as the game's. A generator would cost more than most games' methods."""

    def __init__(self, game: "PythonGame") -> None:
        self._name = type(game).__name__

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            blame_game(error, self._name)


class _NoChance:
    """The `rng` of a game that declares no chance: searches and statistics count on that."""

    def __init__(self, game: "PythonGame", method: str) -> None:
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
