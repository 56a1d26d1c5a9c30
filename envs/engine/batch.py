"""A batch of games in which the caller plays every seat: the fastest way in, for self-play."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.masks import mask_bits
from plyground.envs.engine.inputs import Seeds, read_actions
from plyground.envs.engine.rows import NOBODY, GameRows, Start, unsigned
from plyground.envs.engine.runner import Runner
from plyground.envs.rules import RUNNING, TERMINATED, TRUNCATED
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

    def _step(self, actions: Words, judged: bool) -> Step:
        runner, game, count = self._runner, self.game, self.num_envs
        views = count * runner.movers, runner.cells
        observations = np.empty(views, game.observation_dtype)
        finals = np.empty_like(observations) if self._keeps_finals else self._no_finals
        masks = np.empty((views[0], game.action_count), np.int8)
        rewards = np.zeros((count, game.players))
        terminated, truncated = np.empty(count, np.bool_), np.empty(count, np.bool_)
        outputs = observations, masks, rewards, terminated, truncated, finals
        offenders = None
        # Threads must all know that every action is good before any of them moves.
        if self._is_shared or not step_batch(
            runner.table, runner.start, actions, judged, *outputs, 0, count
        ):
            offenders = None if judged else runner.judge(runner.rows, actions)
            if offenders is not None:
                runner.forfeit(offenders, rewards)
            runner.run(step_batch, count, runner.start, actions, True, *outputs)
        return Step(
            observations.reshape(self._shape),
            masks.reshape(*self._axes, -1) if game.simultaneous else masks,
            runner.table.turns.copy(),
            rewards,
            terminated,
            truncated,
            np.zeros(count, np.bool_) if offenders is None else offenders != NOBODY,
            finals.reshape(self._shape) if self._keeps_finals else None,
        )


def build_batch(runner: Runner, seed: Seeds, final_observation: bool) -> Batch:
    check_choice("value of final_observation", final_observation, (False, True))
    starts_elsewhere = len(runner.start.state) or runner.start.plies
    if runner.game.fast_batch and not (starts_elsewhere or final_observation):
        fast: Batch = load_object(runner.game.fast_batch)(runner, seed)
        return fast
    return Batch(runner, seed, final_observation)


# Short loops keep their arrays in registers, and a block of games stays in the cache between them.
_BLOCK = 64


@kernel(inline=True)
def _are_legal(table: GameRows, actions: Words, first: int, last: int) -> bool:
    rules, spare_mask = table.rules, table.spare_masks[first]
    for row in range(unsigned(first), unsigned(last)):
        state = table.states[row]
        for mover in range(table.movers()):
            action = actions[row, mover]
            if unsigned(action) >= unsigned(len(spare_mask)):
                return False
            if not rules.allows(state, rules.player(state) + mover, action, spare_mask):
                return False
    return True


@kernel
def step_batch(
    table: GameRows,
    start: Start,
    actions: Words,
    judged: bool,
    observations: Array,
    masks: Bytes,
    rewards: Floats,
    terminated: Array,
    truncated: Array,
    finals: Array,
    first: int,
    last: int,
) -> bool:
    """`observations`, `masks` and `finals` have a flat row for each mover of each game.

    With no rows of `actions` it only observes, and with no rows of `finals` it skips those.
    Unless the actions are `judged`, a bad one makes it return False with nothing changed.
    """
    if not judged and not _are_legal(table, actions, first, last):
        return False
    rules, movers = table.rules, table.movers()
    spare_mask = table.spare_masks[first]
    for low in range(first, last, _BLOCK):
        high = min(low + _BLOCK, last)
        rows = range(unsigned(low), unsigned(high))
        if len(actions):
            for row in rows:
                if table.statuses[row] == RUNNING:
                    table.advance(row, actions[row], rewards[row])
        for row in rows:
            terminated[row] = table.statuses[row] == TERMINATED
            truncated[row] = table.statuses[row] == TRUNCATED
        if len(finals):
            for row in rows:
                state = table.states[row]
                for mover in range(movers):
                    place = row * unsigned(movers) + unsigned(mover)
                    rules.observe(state, rules.player(state) + mover, finals[place])
        # `RUNNING` is 0. A walk over bits has no branch a game for the processor to guess.
        finished = mask_bits(table.statuses[:high], low)
        while finished:
            table.begin(unsigned(low + lowest_index(finished)), start, spare_mask)
            finished = without_lowest(finished)
        for row in rows:
            state = table.states[row]
            for mover in range(movers):
                seat, place = rules.player(state) + mover, row * unsigned(movers) + unsigned(mover)
                rules.mask(state, seat, masks[place])
                rules.observe(state, seat, observations[place])
    return True
