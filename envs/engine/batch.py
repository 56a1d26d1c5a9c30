"""A batch of games in which the caller plays every seat: the fastest way in, for self-play."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.engine.inputs import Seeds, read_actions
from plyground.envs.engine.rows import NOBODY
from plyground.envs.engine.runner import Runner
from plyground.envs.state import State
from plyground.support.errors import check_choice
from plyground.support.spec import load_object

# So that batches with neighbouring seeds have no stream in common.
_SEED_STRIDE = 0x5851F42D4C957F2D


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
        final_player: With it, `player` as it was then.
    """

    observation: Array
    action_mask: Bytes
    player: Words
    rewards: Floats
    terminated: Array
    truncated: Array
    illegal_action: Array
    final_observation: Array | None = None
    final_player: Words | None = None


class Batch:
    """Games that step together. One that finishes restarts in the same step."""

    def __init__(self, runner: Runner, seed: Seeds, final_observation: bool) -> None:
        self.game, self.num_envs = runner.game, runner.num_envs
        self._runner = runner
        self._keeps_finals = final_observation
        self._no_finals = np.empty((0, runner.cells), self.game.observation_dtype)
        self._axes = (self.num_envs, *([runner.movers] if self.game.simultaneous else []))
        self._shape = self._axes + self.game.observation_shape
        self._is_shared = runner.threads_for(self.num_envs) > 1
        runner.seed(seed, _SEED_STRIDE)

    def reset(self, seed: Seeds = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start every game afresh. Without a seed, the random streams run on."""
        self._runner.reset(seed, options, _SEED_STRIDE)
        return self._step(np.zeros((0, self._runner.movers), np.int64), judged=True)

    def step(self, actions: Any) -> Step:
        """Play one action a game, or in a simultaneous game one a player."""
        self._runner.require_ready()
        return self._step(read_actions(actions, self._axes), judged=False)

    def game_state(self, index: int = 0) -> State:
        """One of the games, as a state of the forward model."""
        return self._runner.game_state(index)

    def empty_step(self) -> Step:
        """Arrays of the shapes and types that `step` returns."""
        game, count = self.game, self.num_envs
        observation = np.empty(self._shape, game.observation_dtype)
        return Step(
            observation=observation,
            action_mask=np.empty((*self._axes, game.action_count), np.int8),
            player=np.empty(count, np.int64),
            rewards=np.empty((count, game.players)),
            terminated=np.empty(count, np.bool_),
            truncated=np.empty(count, np.bool_),
            illegal_action=np.empty(count, np.bool_),
            final_observation=np.empty_like(observation) if self._keeps_finals else None,
            final_player=np.empty(count, np.int64) if self._keeps_finals else None,
        )

    def state_words(self) -> Words:
        """A copy of every compiled game's `State.words`, for a search of them all."""
        self._runner.require_ready()
        return self._runner.games.states.copy()

    def _step(self, actions: Words, judged: bool) -> Step:
        runner, game, count = self._runner, self.game, self.num_envs
        views = count * runner.movers, runner.cells
        observations = np.empty(views, game.observation_dtype)
        finals = np.empty_like(observations) if self._keeps_finals else self._no_finals
        masks = np.empty((views[0], game.action_count), np.int8)
        rewards = np.zeros((count, game.players))
        terminated, truncated = np.empty(count, np.bool_), np.empty(count, np.bool_)
        outputs = observations, masks, rewards, terminated, truncated, finals
        offenders, step_batch = None, runner.games.step_batch
        # Threads must all know that every action is good before any of them moves.
        if self._is_shared or not step_batch(runner.start, actions, judged, *outputs, 0, count):
            offenders = None if judged else runner.judge(runner.rows, actions)
            if offenders is not None:
                runner.forfeit(offenders, rewards)
            runner.run(step_batch, count, runner.start, actions, True, *outputs)
        return Step(
            observations.reshape(self._shape),
            masks.reshape(*self._axes, -1) if game.simultaneous else masks,
            runner.games.turns.copy(),
            rewards,
            terminated,
            truncated,
            np.zeros(count, np.bool_) if offenders is None else offenders != NOBODY,
            finals.reshape(self._shape) if self._keeps_finals else None,
            runner.games.final_seats.copy() if self._keeps_finals else None,
        )


def build_batch(runner: Runner, seed: Seeds, final_observation: bool) -> Batch:
    check_choice("value of final_observation", final_observation, (False, True))
    game = runner.game
    is_plain = runner.start.is_usual and game.most_steps <= game.endless_after
    if game.fast_batch and is_plain and not final_observation:
        fast: Batch = load_object(game.fast_batch)(runner, seed)
        return fast
    return Batch(runner, seed, final_observation)
