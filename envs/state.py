"""The forward model: immutable, hashable states for planning in plain Python."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np

from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.compiled.streams import new_stream
from plyground.envs.rules import RUNNING, TRUNCATED
from plyground.support.errors import PlygroundError, check_integer

if TYPE_CHECKING:
    from plyground.envs.game import Game


@dataclass(frozen=True, repr=False)
class State:
    """A moment of a game. States are equal when their futures are, however they were reached.

    Attributes:
        rewards: What the step into this state paid each player.
    """

    game: "Game"
    packed: bytes
    rewards: tuple[float, ...] = field(compare=False)

    @classmethod
    def from_words(cls, game: "Game", words: Words, rewards: Sequence[float] = ()) -> Self:
        return cls(game, words.tobytes(), tuple(rewards) or (0.0,) * game.players)

    @property
    def words(self) -> Words:
        """A copy of the row that the compiled rules work on."""
        return np.frombuffer(self.packed, np.int64).copy()

    @property
    def player(self) -> int:
        """The seat to move."""
        return self.game.rules.player(self.words)

    @property
    def is_over(self) -> bool:
        return self.game.rules.status(self.words) != RUNNING

    @property
    def is_truncated(self) -> bool:
        """Whether a limit of length, and not the rules, ended the game."""
        return self.game.rules.status(self.words) == TRUNCATED

    def observation(self, player: int | None = None) -> Array:
        """What `player` sees; by default, the player to move."""
        observation = np.empty(self.game.observation_shape, self.game.observation_dtype)
        self.game.rules.observe(self.words, self._seat(player), observation.reshape(-1))
        return observation

    def action_mask(self, player: int | None = None) -> Bytes:
        mask = np.empty(self.game.action_count, np.int8)
        self.game.rules.mask(self.words, self._seat(player), mask)
        return mask

    def legal_actions(self, player: int | None = None) -> list[int]:
        return [int(action) for action in np.flatnonzero(self.action_mask(player))]

    def play(self, action: int | Sequence[int], seed: int | None = None) -> "State":
        """The next state. A simultaneous game takes one action a player; `seed` decides chance."""
        game = self.game
        if self.is_over:
            raise PlygroundError("the game is over, so no action can be played")
        seats = range(game.players) if game.simultaneous else [self.player]
        actions = np.atleast_1d(np.asarray(action, dtype=object)).tolist()
        if len(actions) != len(seats):
            raise PlygroundError(f"a step of {game.name} takes {len(seats)} action(s): {action!r}")
        for seat, chosen in zip(seats, actions, strict=True):
            check_integer("an action", chosen, 0, game.action_count - 1)
            if not self.action_mask(seat)[chosen]:
                legal = " ".join(map(game.format_action, self.legal_actions(seat)))
                raise PlygroundError(f"{game.format_action(chosen)} is illegal; legal: {legal}")
        words, rewards = self.words, np.zeros(game.players)
        stream = new_stream(seed) if game.chance else np.zeros(1, np.int64)
        game.rules.step(words, np.array(actions, np.int64), rewards, stream)
        return State.from_words(game, words, rewards.tolist())

    def _seat(self, player: int | None) -> int:
        if player is None:
            return self.player
        return check_integer("player", player, 0, self.game.players - 1)

    def __str__(self) -> str:
        return self.game.format_state(self)

    def __repr__(self) -> str:
        return f"<state of {self.game.spec}\n{self}\n>"

    def _repr_svg_(self) -> str:
        """What Jupyter shows."""
        from plyground.envs.drawing.svg import to_svg

        return to_svg(self.game.picture(self))


def check_state(game: "Game", state: object) -> State:
    """Kernels check no bounds, so another game's state must never reach them."""
    if not isinstance(state, State):
        raise PlygroundError(f"expected a State, not {type(state).__name__}")
    if state.game != game or len(state.packed) != game.state_size * np.int64().itemsize:
        raise PlygroundError(f"that is a state of {state.game.spec}, not of {game.spec}")
    return state
