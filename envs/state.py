"""Immutable, hashable states for planning in plain Python."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.forward_model import REFUSED, stream_start
from plyground.envs.rules import RUNNING, TRUNCATED
from plyground.support.errors import PlygroundError, check_integer

if TYPE_CHECKING:
    from plyground.envs.game import Game

_new = object.__new__


class State:
    """A moment of a game. States are equal when their futures are, however they were reached."""

    __slots__ = ("_game", "_player", "_rewards", "_status", "_value")

    def __init__(self, game: "Game", value: Any, rewards: bytes, status: int, player: int) -> None:
        self._game, self._value, self._rewards = game, value, rewards
        self._status, self._player = status, player

    @staticmethod
    def from_words(game: "Game", words: Words, rewards: Sequence[float] = ()) -> "State":
        packed = words.tobytes()
        paid = np.array(rewards, np.float64) if len(rewards) else np.zeros(game.players)
        return State(game, packed, paid.tobytes(), *game.forward_model.turn(packed))

    @property
    def game(self) -> "Game":
        return self._game

    @property
    def value(self) -> Any:
        """What identifies the state: the bytes of `words`, or a `PythonGame`'s own state."""
        return self._value

    @property
    def words(self) -> Words:
        """A copy of the row that the compiled rules work on."""
        return np.frombuffer(self._value, np.int64).copy()

    @property
    def rewards(self) -> tuple[float, ...]:
        """What the step into this state paid each player."""
        return tuple(memoryview(self._rewards).cast("d"))

    @property
    def player(self) -> int:
        """The seat to move."""
        return self._player

    @property
    def is_over(self) -> bool:
        return self._status != RUNNING

    @property
    def is_truncated(self) -> bool:
        """Whether a limit of length, and not the rules, ended the game."""
        return self._status == TRUNCATED

    def observation(self, player: int | None = None) -> Array:
        """What `player` sees; by default, the player to move."""
        game = self._game
        observation = np.empty(game.observation_shape, game.observation_dtype)
        game.rules.observe(self.words, self._seat(player), observation.reshape(-1))
        return observation

    def action_mask(self, player: int | None = None) -> Bytes:
        mask = np.empty(self._game.action_count, np.int8)
        self._game.rules.mask(self.words, self._seat(player), mask)
        return mask

    def legal_actions(self, player: int | None = None) -> list[int]:
        listed = self._game.forward_model.legal(self._value, self._seat(player))
        return memoryview(listed).cast("q").tolist()

    def play(self, action: int | Sequence[int], seed: int | None = None) -> "State":
        """The next state. A simultaneous game takes one action a player; `seed` decides chance."""
        game = self._game
        if type(action) is int and 0 <= action < game.action_count and game.is_deterministic:
            # A user's search spends its time here, and `__init__` would add a quarter to it.
            child = _new(State)
            child._game, played = game, game.forward_model.play(self._value, action)
            child._value, child._rewards, child._status, child._player = played
            if child._status != REFUSED:
                return child
        return self._play_checked(action, seed)

    def _play_checked(self, action: int | Sequence[int], seed: int | None) -> "State":
        game = self._game
        chance, actions = stream_start(seed) if game.chance else 0, self._read_move(action)
        child = State(
            game, *game.forward_model.play_any(self._value, np.array(actions, np.int64), chance)
        )
        if child._status == REFUSED:
            self.check_move(actions)
            raise game.fault("rules.allows", f"refuses {actions}, which rules.mask allows")
        return child

    def check_move(self, action: int | Sequence[int]) -> list[int]:
        """The action of each player who is to move, if all are legal."""
        game, actions = self._game, self._read_move(action)
        for seat, chosen in enumerate(actions, 0 if game.simultaneous else self._player):
            if not self.action_mask(seat)[chosen]:
                legal = " ".join(map(game.format_action, self.legal_actions(seat)))
                raise PlygroundError(f"{game.format_action(chosen)} is illegal; legal: {legal}")
        return actions

    def _read_move(self, action: int | Sequence[int]) -> list[int]:
        """An action in range for each player who is to move."""
        game = self._game
        if self._status != RUNNING:
            raise PlygroundError("the game is over, so no action can be played")
        movers = game.players if game.simultaneous else 1
        actions = np.array(action, object, ndmin=1).tolist()
        if len(actions) != movers:
            raise PlygroundError(f"a step of {game.name} takes {movers} action(s): {action!r}")
        return [check_integer("an action", each, 0, game.action_count - 1) for each in actions]

    def step(self, actions: Sequence[int], stream: Words) -> "State":
        """`play` for actions that are known to be legal, with chance drawn from `stream`."""
        words, rewards = self.words, np.zeros(self._game.players)
        self._game.rules.step(words, np.array(actions, np.int64), rewards, stream)
        return State.from_words(self._game, words, rewards.tolist())

    def truncated(self) -> "State":
        """This moment as the end of a game that has reached `endless_after`."""
        return _TruncatedState(self._game, self._value, self._rewards, TRUNCATED, self._player)

    def _seat(self, player: int | None) -> int:
        if player is None:
            return self._player
        return check_integer("player", player, 0, self._game.players - 1)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, State):
            return NotImplemented
        is_alike = self._status == other._status and self._game == other._game
        return is_alike and bool(self._value == other._value)

    def __hash__(self) -> int:
        return hash(self._value)

    def __str__(self) -> str:
        return self.game.format_state(self)

    def __repr__(self) -> str:
        return f"<state of {self.game.spec}\n{self}\n>"

    def _repr_svg_(self) -> str:
        """What Jupyter shows."""
        from plyground.envs.drawing.svg import to_svg

        return to_svg(self.game.picture(self))


class _TruncatedState(State):
    """The rules would go on from here, so they are not asked for moves."""

    __slots__ = ()

    def action_mask(self, player: int | None = None) -> Bytes:
        return np.zeros_like(super().action_mask(player))

    def legal_actions(self, player: int | None = None) -> list[int]:
        return []

    def play(self, action: int | Sequence[int], seed: int | None = None) -> State:
        return self._play_checked(action, seed)


def check_state(game: "Game", state: object) -> State:
    """Kernels check no bounds, so another game's state must never reach them."""
    if not isinstance(state, State):
        raise PlygroundError(f"expected a State, not {type(state).__name__}")
    if state.game != game or (game.compiled and len(state.words) != game.state_size):
        raise PlygroundError(f"that is a state of {state.game.spec}, not of {game.spec}")
    return state
