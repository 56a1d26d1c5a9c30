"""Playing a wrapped game with a policy that was stored for its twin, which it sees differently."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, cast

import numpy as np

from plyground.agents.agent import Agent
from plyground.agents.calling import ask, ask_in_state
from plyground.envs.arrays import Array, Words
from plyground.envs.engine.opponents import Turns
from plyground.envs.game import Game
from plyground.envs.state import State
from plyground.envs.wrapped.wrapped_game import WrappedGame
from plyground.support.errors import PlygroundError


def build_for(game: Game, build: Callable[[Game], Agent]) -> Agent:
    """`build(game)`. If only the game's twin is accepted, that agent, which is shown the twin."""
    try:
        return build(game)
    except PlygroundError:
        if isinstance(game, WrappedGame) and (twin := game.twin()):
            with contextlib.suppress(PlygroundError):
                if (agent := build(twin)).stateless:
                    agent.game = twin
                    return TwinAgent(game, agent)
                agent.close()
        raise


class TwinAgent(Agent):
    stateless: ClassVar[bool] = True
    needs_states = True

    game: WrappedGame

    def __init__(self, game: WrappedGame, agent: Agent) -> None:
        super().__init__(game)
        self.agent = agent

    def act(self, observation: Array | State, action_mask: Any = None) -> int:
        if isinstance(observation, State):
            seed = int(self.rng.integers(1 << 63))
            return ask_in_state(self.agent, self._adopt(observation), observation.player, seed)
        return int(self.act_batch(np.asarray(observation)[None], np.asarray(action_mask)[None])[0])

    def act_batch(self, observations: Array, action_masks: Array, seeds: Any = None) -> Words:
        if (seen := self.game.twins_view(np.asarray(observations))) is None:
            raise PlygroundError(
                f"{self.name} was trained on the observations of {self.agent.game.spec}: "
                "give it a State, or make the env with that spec"
            )
        seeds = self.rng.integers(1 << 63, size=len(seen)) if seeds is None else seeds
        return self.agent.act_batch(seen, action_masks, seeds)

    def act_on_states(self, states: Sequence[State], seeds: Words) -> tuple[Words, Words]:
        own, costs = list(map(self._adopt, states)), np.zeros((len(states), 2), np.int64)
        observations = np.array([each.observation() for each in own])
        masks = np.array([each.action_mask() for each in own])
        turns = Turns(observations, masks, seeds, own if self.agent.needs_states else None)
        return ask(self.agent, turns, costs), costs[:, 1]

    def prepare(self) -> None:
        self.agent.prepare()

    def close(self) -> None:
        self.agent.close()

    def _adopt(self, state: Any) -> State:
        twin = cast(WrappedGame, self.agent.game)
        return twin.state_of(state.value, state.turn, state.player)
