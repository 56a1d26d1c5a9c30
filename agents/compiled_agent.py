"""Agents whose whole choice is a kernel, so that a batch of moves is one compiled call."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from plyground.agents.agent import SEED_MASK, Agent
from plyground.agents.spaces.space import Space
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.board_rules import PASS, Position
from plyground.envs.compiled.bits import wrapping_add, wrapping_multiply
from plyground.envs.compiled.host import check_signals, nanoseconds
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.masks import allows_any
from plyground.envs.compiled.objects import Compiled
from plyground.envs.game import Game
from plyground.envs.state import State, check_state
from plyground.support.errors import PlygroundError
from plyground.support.threads import lock_of

# What `KernelPolicy.choose` returns in place of an action.
GAME_OVER, IMPOSSIBLE_POSITION, NOTHING_ALLOWED = -1, -2, -3
REFUSALS = {
    GAME_OVER: "the game is over",
    IMPOSSIBLE_POSITION: "the position is impossible",
    NOTHING_ALLOWED: "the mask allows no legal action (the game is over, or it is not this turn)",
}
_SEED_STRIDE = 0x2545F4914F6CDD1D
# Policies that do not search never look for Ctrl-C themselves.
_ROWS_BETWEEN_SIGNALS = 1 << 13
UNMETERED = np.zeros((0, 2), np.int64)


class KernelPolicy(Compiled):
    """The compiled heart of an agent. It may keep scratch space, but no memory."""

    @kernel
    def choose(self, observation: Array, mask: Bytes, seed: int) -> int:
        """An allowed action, or a refusal. `observation` is flattened; `mask` is not all zeros."""
        raise NotImplementedError

    @kernel(inline=True)
    def nodes_spent(self) -> int:
        """How many nodes the last choice searched."""
        return 0


class CompiledAgent(Agent):
    """The `Agent` for a `KernelPolicy`. Whoever uses that holds the agent's lock."""

    stateless: ClassVar[bool] = True
    pays_by_row: ClassVar[bool] = True

    def __init__(self, game: Game, policy: KernelPolicy) -> None:
        super().__init__(game)
        self.policy = policy

    def act(self, observation: Array | State, action_mask: Array | None = None) -> int:
        """A `State` may stand for both the observation and the mask."""
        if isinstance(observation, State):
            return self._act_in_state(check_state(self.game, observation), action_mask)
        observations, masks = np.asarray(observation)[None], np.asarray(action_mask)[None]
        return int(self.act_batch(observations, masks)[0])

    def _act_in_state(self, state: State, action_mask: Array | None) -> int:
        if state.is_over:
            raise PlygroundError(f"{self.name} cannot move: {REFUSALS[GAME_OVER]}")
        mask = state.action_mask() if action_mask is None else action_mask
        return self.act(state.observation(), mask)

    def act_batch(
        self, observations: Array, action_masks: Array, seeds: Sequence[int] | Array | None = None
    ) -> Words:
        return self.act_metered(observations, action_masks, seeds, UNMETERED)

    def act_metered(
        self,
        observations: Array,
        action_masks: Array,
        seeds: Sequence[int] | Array | None,
        costs: Words,
    ) -> Words:
        """`act_batch`, which also writes each row's nanoseconds and nodes to a row of `costs`."""
        game = self.game
        boards = as_rows(
            "observation", observations, game.observation_shape, game.observation_dtype
        )
        masks = as_rows("action mask", action_masks, (game.action_count,), np.int8)
        count = len(boards)
        with lock_of(self):
            row_seeds = self._next_seeds(count) if seeds is None else as_seeds(seeds)
        if len(masks) != count or row_seeds.shape != (count,):
            raise PlygroundError(f"{count} observations need as many action masks and seeds")
        return self.act_unchecked(boards, masks, row_seeds, costs)

    def act_unchecked(self, boards: Array, masks: Bytes, seeds: Words, costs: Words) -> Words:
        """`act_metered` for arrays as the engine makes them, with each observation flattened."""
        actions = np.empty(count := len(boards), np.int64)
        with lock_of(self):
            refused = self._choose(boards, masks, seeds, actions, costs)
        if refused >= 0:
            where = f" in row {refused}" if count > 1 else ""
            raise PlygroundError(f"{self.name} cannot move{where}: {REFUSALS[actions[refused]]}")
        return actions

    def _choose(
        self, boards: Array, masks: Bytes, seeds: Words, actions: Words, costs: Words
    ) -> int:
        return choose_all(self.policy, boards, masks, seeds, actions, costs)

    def prepare(self) -> None:
        shape = self.game.observation_shape
        self.act_batch(np.zeros((0, *shape)), np.zeros((0, self.game.action_count)))

    def _next_seeds(self, count: int) -> Words:
        """Seeds for the next moves. The first is `seed` itself, as in a row of a batch."""
        first = self.seed
        self._seed = (first + count * _SEED_STRIDE) & SEED_MASK
        seeds = np.empty(count, np.int64)
        _fill_seeds(seeds, first)
        return seeds


def as_rows(kind: str, batch: Array, shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    """A batch as the one array type that kernels are compiled for, each row flattened."""
    given = np.asarray(batch)
    if given.shape[1:] != shape or given.dtype.kind not in "biuf":
        raise PlygroundError(
            f"an {kind} must be numbers of shape {shape}, not {given.dtype} of {given.shape[1:]}"
        )
    rows = np.ascontiguousarray(given, dtype)
    rows = rows if rows.flags.writeable else rows.copy()
    return rows.reshape(len(rows), -1 if len(rows) else 0)


def as_seeds(seeds: Sequence[int] | Array) -> Words:
    given = np.asarray(seeds)
    # On a few numbers, `min` takes several times as long as `argmin`.
    if given.size and (given.dtype.kind not in "iu" or given.item(given.argmin()) < 0):
        raise PlygroundError("seeds must be whole numbers from 0 to 2**64 - 1")
    words = given.astype(np.int64)
    return words & SEED_MASK if given.dtype.kind == "u" else words


@kernel
def _fill_seeds(seeds: Words, first: int) -> None:
    for row in range(len(seeds)):
        seeds[row] = wrapping_add(first, wrapping_multiply(row, _SEED_STRIDE)) & SEED_MASK


@kernel
def choose_all(
    policy: KernelPolicy,
    observations: Array,
    masks: Bytes,
    seeds: Words,
    actions: Words,
    costs: Words,
) -> int:
    """Fill `actions`. Returns the first row that was refused, or -1."""
    # The clock costs a good part of a quick move, so one look ends a row and starts the next.
    started = nanoseconds() if len(costs) else 0
    for row in range(len(actions)):
        if (row + 1) % _ROWS_BETWEEN_SIGNALS == 0:
            check_signals()
        if allows_any(masks[row]):
            actions[row] = policy.choose(observations[row], masks[row], seeds[row])
        else:
            actions[row] = NOTHING_ALLOWED
        if actions[row] < 0:
            return row
        if row < len(costs):
            now = nanoseconds()
            costs[row, 0], started = now - started, now
            costs[row, 1] = policy.nodes_spent()
    return -1


class PositionPolicy(KernelPolicy):
    """A policy that looks ahead. A subclass defines `think`."""

    space: Space

    @kernel
    def think(self, position: Position, allowed: int, seed: int) -> int:
        """Decide among the `allowed` moves (none: a pass), in a game that is not over."""
        raise NotImplementedError

    @kernel(inline=True)
    def choose(self, observation: Array, mask: Bytes, seed: int) -> int:
        space = self.space
        position, is_possible = space.root(observation)
        if not is_possible:
            return IMPOSSIBLE_POSITION
        if space.is_over(position):
            return GAME_OVER
        allowed = space.allowed(position, mask)
        if allowed == 0 and (space.legal(position) != 0 or mask[PASS] == 0):
            return NOTHING_ALLOWED
        return self.think(position, allowed, seed)
