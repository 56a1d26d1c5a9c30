"""`ppo`: the agent that plays a learnt policy, and the file that holds one."""

import math
from pathlib import Path
from typing import NamedTuple

from plyground.agents.alphazero.model import Design, as_stored, read_network
from plyground.agents.alphazero.network_calls import Network, calling, read_answer
from plyground.agents.alphazero.spec import network_for_play
from plyground.agents.sb3.scoring import ScoringAgent
from plyground.envs.arrays import Array
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, check_number
from plyground.support.tensor_files import TensorFormat, model_file
from plyground.support.threads import lock_of

FORMAT = TensorFormat("ppo network", 1)


class PolicyAgent(ScoringAgent):
    """`value_scale` turns the network's values into returns."""

    def __init__(
        self, game: Game, network: Network, temperature: float, value_scale: float
    ) -> None:
        super().__init__(game)
        self.network, self.temperature, self.value_scale = network, temperature, value_scale

    def run_network(self, observations: Array, masks: Array) -> Array:
        with lock_of(self), calling(self.network) as call:
            return read_answer(call(observations, masks), *masks.shape)[0]


class Policy(NamedTuple):
    """A network as it is stored, with the temperature that it is meant to play at."""

    design: Design
    weights: dict[str, Array]
    temperature: float
    value_scale: float

    def save(self, path: Path, game: Game) -> None:
        notes = {"temperature": self.temperature, "value_scale": self.value_scale}
        weights = as_stored(self.design, self.weights)
        FORMAT.save(path, weights, game=str(game.identity), **self.design._asdict(), **notes)

    def agent(self, game: Game) -> PolicyAgent:
        """Only for a design that the user chose, since it may import their class."""
        named = self.design.network if self.design.is_users else None
        weights = as_stored(self.design, self.weights)
        network = network_for_play(game, self.design, weights, "the policy", named)
        agent = PolicyAgent(game, network, self.temperature, self.value_scale)
        agent.name = "ppo"
        return agent


def make_ppo(
    game: Game,
    *,
    path: str | None = None,
    temperature: float | None = None,
    network: str | None = None,
) -> PolicyAgent:
    """A policy that `train ppo` has learnt. It does not search.

    Args:
        path: A run's folder, or its `model.safetensors`.
        temperature: 0 plays the likeliest action, and 1 draws as in training. By default the run's.
        network: The `module.Class` of a run that trained a class of yours.
    """
    if path is None:
        raise PlygroundError(
            "no ppo policy ships: make one with `plyground train ppo --game`, "
            "and give its folder as path="
        )
    file = model_file(path)
    design, weights, numbers = read_network(
        FORMAT, file, game, temperature=math.inf, value_scale=math.inf
    )
    if temperature is not None:
        numbers["temperature"] = check_number("temperature", temperature, 0)
    return PolicyAgent(game, network_for_play(game, design, weights, file, network), **numbers)
