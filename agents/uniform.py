"""`random`: the weakest baseline."""

import numpy as np

from plyground.agents.policy import Policy, PolicyAgent
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import new_stream, random_allowed
from plyground.envs.game import Game


class Uniform(Policy):
    stream: Words

    @kernel(inline=True)
    def choose(self, observation: Array, mask: Bytes, seed: int) -> int:
        self.stream[0] = seed
        return random_allowed(self.stream, mask)


class UniformAgent(PolicyAgent):
    def action_probabilities(self, observations: Array, action_masks: Array) -> Array:
        allowed = np.asarray(action_masks) != 0
        return np.asarray(allowed / allowed.sum(axis=1, keepdims=True))


def make_random(game: Game) -> PolicyAgent:
    """Plays every legal action equally often."""
    return UniformAgent(game, Uniform(stream=new_stream(0)))
