"""`random`: the weakest baseline."""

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


def make_random(game: Game) -> PolicyAgent:
    """Plays every legal action equally often."""
    return PolicyAgent(game, Uniform(stream=new_stream(0)))
