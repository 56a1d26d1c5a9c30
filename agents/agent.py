"""The interface behind which every player stands."""

import copy
import random
import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.threads import lock_of

if TYPE_CHECKING:
    from plyground.envs.game import Game
    from plyground.envs.state import State

SEED_MASK = (1 << 63) - 1


class Agent:
    """A player. A subclass needs only `act`, and may have any `__init__` that it likes.

    Envs in several threads may share an agent, and then take turns at it. To work at the same
    time, each thread needs a `clone`.

    Attributes:
        game: The rules, set by `make_agent`, an env or a match.
        stateless: Declare this if `act` needs no memory of the game so far. One agent can then
            serve a whole batch of envs, where otherwise each env gets a clone.
        needs_states: For a search that cannot rebuild the state from an observation. Envs and
            matches then call `act_on_states`. Such an agent is `stateless`.
    """

    game: "Game"
    stateless: ClassVar[bool] = False
    needs_states: bool = False
    # Whether a batch costs as much as its rows would, one by one. A network's costs less.
    pays_by_row: ClassVar[bool] = False

    # The spec that it was made from, and hashes of the weights that this loaded.
    _made_from: tuple[str, tuple[str, ...]] | None = None
    _name: str | None = None
    _seed: int | None = None
    _rng: Any = None

    def __init__(self, game: "Game | None" = None, seed: int | None = None) -> None:
        if game is not None:
            self.game = game
        if seed is not None:
            self.seed = seed

    def act(self, observation: Array, action_mask: Array) -> int:
        """Choose an action that the mask allows."""
        raise NotImplementedError(f"{type(self).__name__} must define act()")

    def act_batch(
        self, observations: Array, action_masks: Array, seeds: Sequence[int] | Array | None = None
    ) -> Words:
        """One action a row. With `seeds`, each row's chance comes from its own seed alone."""
        rows = len(observations)
        if len(action_masks) != rows or (seeds is not None and len(seeds) != rows):
            raise PlygroundError(f"{rows} observations need as many action masks and seeds")
        actions = np.empty(rows, np.int64)
        for row in range(rows):
            if seeds is not None:
                self.seed = seeds[row]
            action = self.act(observations[row], action_masks[row])
            actions[row] = check_action(self.name, action, len(action_masks[row]))
        return actions

    def act_on_states(self, states: "Sequence[State]", seeds: Words) -> tuple[Words, Words]:
        """An action for each state, and the nodes that each took."""
        raise NotImplementedError(f"{type(self).__name__} must define act_on_states()")

    def action_probabilities(self, observations: Array, action_masks: Array) -> Array | None:
        """(rows, actions) the chance that `act` plays each, if known: a grade is then exact."""
        return None

    def reset(self, seed: int | None = None) -> None:
        """A new game starts. Without a seed, the agent's random stream runs on."""
        if seed is not None:
            self.seed = seed

    def observe(self, player: int, action: int) -> None:
        """A player has moved. The agent's own moves and a game's opening are reported too."""

    def prepare(self) -> None:
        """Compile or load whatever the first move would wait for."""

    def clone(self) -> Self:
        """An independent copy, for another env or thread."""
        with lock_of(self):
            return copy.deepcopy(self)

    def close(self) -> None:
        """Release anything outside this process."""

    @property
    def name(self) -> str:
        """What results call this agent: its spec, or else its class."""
        return self._name or type(self).__name__

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def seed(self) -> int:
        """Where the agent's chance comes from. Setting it restarts the random stream."""
        if self._seed is None:
            self._seed = secrets.randbits(63)
        return self._seed

    @seed.setter
    def seed(self, seed: int | None) -> None:
        self._seed = None if seed is None else check_integer("seed", seed, 0) & SEED_MASK
        # A subclass that set `rng` to another kind of generator counts on that kind's methods.
        if isinstance(self._rng, random.Random):
            self._rng.seed(self.seed)
        elif isinstance(self._rng, np.random.RandomState):
            self._rng.seed(divmod(self.seed, 1 << 32))
        elif isinstance(self._rng, np.random.Generator):
            self._rng = None

    @property
    def rng(self) -> np.random.Generator:
        """A NumPy generator that follows `seed`."""
        if self._rng is None:
            self._rng = np.random.default_rng(self.seed)
        rng: np.random.Generator = self._rng
        return rng

    @rng.setter
    def rng(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def __repr__(self) -> str:
        return f"<agent {self.name}>"


def check_action(agent_name: str, action: object, action_count: int) -> int:
    """What an agent returned, as an int, if it is in the action space."""
    number = action.item() if getattr(action, "shape", None) == () else action  # type: ignore[attr-defined]
    return check_integer(f"the action of {agent_name}", number, 0, action_count - 1)
