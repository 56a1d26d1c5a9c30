"""A game's Gymnasium spaces."""

import copy
from typing import Any

import numpy as np
from gymnasium import spaces

from plyground.envs.game import Game


def observation_space(game: Game) -> spaces.Box:
    dtype: Any = game.observation_dtype
    return spaces.Box(game.observation_low, game.observation_high, game.observation_shape, dtype)


def stacked(space: spaces.Box, count: int) -> spaces.Box:
    """Equal to Gymnasium's `batch_space`, which would keep four arrays the size of the batch."""
    batch = copy.deepcopy(space)
    batch._shape = (count, *space.shape)
    for bounds in ("low", "high", "bounded_below", "bounded_above"):
        setattr(batch, bounds, np.broadcast_to(getattr(space, bounds), batch.shape))
    return batch


class QuickDiscrete(spaces.Discrete):
    """`Discrete`, with the same masked samples. Gymnasium's take far longer than a step does."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if probability is None and type(mask) is np.ndarray and mask.dtype == np.int8:
            allowed = mask.nonzero()[0]
            if mask.shape == (self.n,) and mask.tobytes().count(1) == len(allowed) > 0:
                return allowed[self.np_random.integers(len(allowed))]
        return super().sample(mask, probability)
