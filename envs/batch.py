"""A batch of games in which the caller plays every seat: the fastest way in, for self-play."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.batch_step import step_batch
from plyground.envs.errors import check_choice, check_integer
from plyground.envs.inputs import Seeds, read_actions
from plyground.envs.referee import Referee
from plyground.envs.state import State
from plyground.envs.table import NOBODY
from plyground.envs.tic_tac_toe.game import TicTacToe
from plyground.envs.tic_tac_toe.lookup import look_up_step, make_lookup

# So that batches with neighbouring seeds have no stream in common.
_SEED_STRIDE = 0x5851F42D4C957F2D
_WORD, _BYTE, _FLAG = np.dtype(np.int64), np.dtype(np.int8), np.dtype(np.bool_)


class Step(NamedTuple):
    """New arrays, one row a game. A simultaneous game has a player axis on observations and masks.

    Attributes:
        observation: What the player to move sees. Where a game has finished, it is the next game's.
        action_mask: That player's legal actions.
        player: The seat to move; 0 in a simultaneous game.
        rewards: Shape (games, players): what this step paid each seat.
        terminated: Whether this step ended the game by its rules, or by a forfeit.
        truncated: Whether a limit of length ended it.
        illegal_action: Whether it was a forfeit.
        final_observation: On request: `observation` as it was before finished games restarted.
    """

    observation: Array
    action_mask: Bytes
    player: Words
    rewards: Floats
    terminated: Array
    truncated: Array
    illegal_action: Array
    final_observation: Array | None


class Batch:
    """Games that step together. One that finishes restarts in the same step."""

    def __init__(self, referee: Referee, seed: Seeds, final_observation: bool) -> None:
        self.game, self.num_envs = referee.game, referee.num_envs
        self._referee = referee
        self._keeps_finals = final_observation
        self._no_finals = np.empty((0, referee.cells), self.game.observation_dtype)
        self._axes = (self.num_envs, *([referee.movers] if self.game.simultaneous else []))
        self._shape = self._axes + self.game.observation_shape
        self._is_shared = referee.threads_for(self.num_envs) > 1
        referee.seed(seed, _SEED_STRIDE)

    def reset(self, seed: Seeds = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start every game afresh. Without a seed, the random streams run on."""
        self._referee.reset(seed, options, _SEED_STRIDE)
        return self._step(np.zeros((0, self._referee.movers), np.int64), judged=True)

    def step(self, actions: Any) -> Step:
        """Play one action a game, or in a simultaneous game one a player."""
        self._referee.require_ready()
        return self._step(read_actions(actions, self._axes), judged=False)

    def game_state(self, index: int = 0) -> State:
        """One of the games, as a state of the forward model."""
        return self._referee.game_state(index)

    def _step(self, actions: Words, judged: bool) -> Step:
        referee, game, count = self._referee, self.game, self.num_envs
        views = count * referee.movers, referee.cells
        observations = np.empty(views, game.observation_dtype)
        finals = np.empty_like(observations) if self._keeps_finals else self._no_finals
        masks = np.empty((views[0], game.action_count), np.int8)
        rewards = np.zeros((count, game.players))
        terminated, truncated = np.empty(count, np.bool_), np.empty(count, np.bool_)
        outputs = observations, masks, rewards, terminated, truncated, finals
        offenders = None
        # Threads must all know that every action is good before any of them moves.
        if self._is_shared or not step_batch(
            referee.table, referee.start, actions, judged, *outputs, 0, count
        ):
            offenders = None if judged else referee.judge(referee.rows, actions)
            if offenders is not None:
                referee.forfeit(offenders, rewards)
            referee.run(step_batch, count, referee.start, actions, True, *outputs)
        return Step(
            observations.reshape(self._shape),
            masks.reshape(*self._axes, -1) if game.simultaneous else masks,
            referee.table.turns.copy(),
            rewards,
            terminated,
            truncated,
            np.zeros(count, np.bool_) if offenders is None else offenders != NOBODY,
            finals.reshape(self._shape) if self._keeps_finals else None,
        )


class TicTacToeBatch(Batch):
    """The same steps from look-up tables. Resets and bad actions go the general way."""

    def __init__(self, referee: Referee, seed: Seeds) -> None:
        super().__init__(referee, seed, final_observation=False)
        self._lookup = make_lookup(self.num_envs)

    def reset(self, seed: Seeds = None, options: Mapping[str, Any] | None = None) -> Step:
        step = super().reset(seed, options)
        self._lookup.take_from(self._referee.table)
        return step

    def step(self, actions: Any) -> Step:
        lookup, count = self._lookup, self.num_envs
        is_plain = type(actions) is np.ndarray and actions.dtype is _WORD and actions.flags.carray
        if not is_plain or actions.shape != self._axes:
            self._referee.require_ready()
            actions = read_actions(actions, self._axes).ravel()
        boards, masks = np.empty(self._shape, _BYTE), np.empty((count, 9), _BYTE)
        players, rewards = np.empty(count, _WORD), np.empty((count, 2))
        terminated = np.empty(count, _FLAG)
        if look_up_step(lookup, actions, boards, masks, players, rewards, terminated):
            truncated, illegal = np.zeros(count, _FLAG), np.zeros(count, _FLAG)
            return Step(boards, masks, players, rewards, terminated, truncated, illegal, None)
        lookup.write_to(self._referee.table)
        lookup.holds_games = False
        step = super().step(actions)
        # Play that ignores the masks forfeits at nearly every step, so it stays on the general way.
        if not step.illegal_action.any():
            lookup.take_from(self._referee.table)
        return step

    def game_state(self, index: int = 0) -> State:
        row = check_integer("index", index, 0, self.num_envs - 1)
        self._lookup.write_to(self._referee.table, slice(row, row + 1))
        return super().game_state(row)


def build_batch(referee: Referee, seed: Seeds, final_observation: bool) -> Batch:
    check_choice("value of final_observation", final_observation, (False, True))
    starts_elsewhere = len(referee.start.state) or referee.start.plies
    if type(referee.game) is TicTacToe and not (starts_elsewhere or final_observation):
        return TicTacToeBatch(referee, seed)
    return Batch(referee, seed, final_observation)
