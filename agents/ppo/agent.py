"""`ppo`: the agent that plays a learnt policy, and the file that holds one."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plyground.agents.alphazero.layers import BLOCK
from plyground.agents.alphazero.model import Design, as_stored, find_network, read_network
from plyground.agents.alphazero.network_calls import Network, calling, read_answer
from plyground.agents.alphazero.spec import network_for_play
from plyground.agents.sb3.scoring import ScoringAgent
from plyground.envs.arrays import Array
from plyground.envs.game import Game
from plyground.support.errors import check_number
from plyground.support.tensor_files import TensorFormat
from plyground.support.threads import lock_of

FORMAT = TensorFormat("ppo network", 1)
SHIPPED = Path(__file__).parent


class PolicyAgent(ScoringAgent):
    """`value_scale` turns the network's values into returns."""

    def __init__(
        self, game: Game, load: Callable[[], Network], temperature: float, value_scale: float
    ) -> None:
        super().__init__(game)
        self._load, self.temperature, self.value_scale = load, temperature, value_scale

    @functools.cached_property
    def network(self) -> Network:
        """Made when it is needed, since a list of agents should not wait for torch."""
        return self._load()

    def prepare(self) -> None:
        start = self.game.initial_state(0)
        seat = 0 if self.game.simultaneous else start.player
        # Enough rows to reach the compiled layers.
        views, masks = [start.observation(seat)] * BLOCK, [start.action_mask(seat)] * BLOCK
        self.action_probabilities(np.array(views), np.array(masks))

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
        load = functools.partial(network_for_play, game, self.design, weights, "the policy", named)
        agent = PolicyAgent(game, load, self.temperature, self.value_scale)
        agent.name, agent.network = "ppo", load()
        return agent


def make_ppo(
    game: Game,
    *,
    path: str | None = None,
    temperature: float | None = None,
    network: str | None = None,
) -> PolicyAgent:
    """A policy that PPO has learnt from raw observations. It does not search.

    Args:
        path: A run's folder, or its `model.safetensors`. By default the shipped policy.
        temperature: 0 plays the likeliest action, and 1 draws as in training. By default the run's.
        network: The `module.Class` of a run that trained a class of yours.
    """
    file = find_network("ppo", SHIPPED, path, game)
    design, weights, numbers = read_network(
        FORMAT, file, game, temperature=math.inf, value_scale=math.inf
    )
    if temperature is not None:
        numbers["temperature"] = check_number("temperature", temperature, 0)
    load = functools.partial(network_for_play, game, design, weights, file, network)
    agent = PolicyAgent(game, load, **numbers)
    if path is not None or network is not None:
        # What the user gave is refused now, if it is faulty.
        agent.network = load()
    return agent
