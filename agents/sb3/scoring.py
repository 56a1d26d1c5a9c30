"""An agent that plays by the scores which a network gives the actions."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from plyground.agents.agent import SEED_MASK, Agent
from plyground.agents.sb3.player import chances, pick_each
from plyground.envs.arrays import Array, Floats, Words
from plyground.support.errors import PlygroundError


class ScoringAgent(Agent):
    """Plays the best allowed action, or draws from the softmax of the scores over `temperature`."""

    stateless: ClassVar[bool] = True
    temperature: float

    def run_network(self, observations: Array, masks: Array) -> Array:
        """(rows, actions) the scores, for at least one row."""
        raise NotImplementedError

    def act(self, observation: Array, action_mask: Array) -> int:
        return int(self.act_batch(np.asarray(observation)[None], np.asarray(action_mask)[None])[0])

    def act_batch(
        self, observations: Array, action_masks: Array, seeds: Sequence[int] | Array | None = None
    ) -> Words:
        scores = self._scores(observations, action_masks)
        given = np.asarray([self._draw_seed() for _ in scores] if seeds is None else seeds)
        if given.shape != (len(scores),) or (given.size and given.dtype.kind not in "iu"):
            raise PlygroundError(f"{len(scores)} observations need as many whole numbers as seeds")
        return pick_each(scores, self.temperature, given.astype(np.int64) & SEED_MASK)

    def action_probabilities(self, observations: Array, action_masks: Array) -> Array:
        return chances(self._scores(observations, action_masks), self.temperature)

    def _draw_seed(self) -> int:
        """The first is `seed` itself, as in a row of a batch."""
        seed = self.seed
        self._seed = int(self.rng.integers(1 << 63))
        return seed

    def _scores(self, observations: Array, action_masks: Array) -> Floats:
        game, rows, masks = self.game, np.asarray(observations), np.asarray(action_masks) != 0
        wanted = (*rows.shape[:1], *game.observation_shape), (*rows.shape[:1], game.action_count)
        if (rows.shape, masks.shape) != wanted or rows.dtype.kind not in "biuf":
            raise PlygroundError(
                f"observations and masks must be numbers of shapes {wanted[0]} and {wanted[1]}, "
                f"not {rows.shape} and {masks.shape}"
            )
        if not len(rows):
            return np.zeros(masks.shape)
        if not masks.any(axis=1).all():
            raise PlygroundError(f"{self.name} cannot move: the mask allows no legal action")
        scores = self.run_network(rows, masks)
        if np.isnan(scores).any():
            raise PlygroundError(f"{self.name} cannot move: its network gives NaN")
        return np.where(masks, np.nan_to_num(scores).astype(float), -np.inf)
