"""What PettingZoo's two kinds of env share: agents, spaces, observations and rendering."""

from typing import Any

import numpy as np
from gymnasium import spaces

from plyground.envs.adapters.display import Display, render_metadata
from plyground.envs.adapters.spaces import QuickDiscrete, observation_space
from plyground.envs.arrays import Array
from plyground.envs.engine.rows import NOBODY
from plyground.envs.engine.runner import Runner
from plyground.envs.state import State
from plyground.support.errors import unknown


class MultiAgent:
    def __init__(self, runner: Runner, render_mode: str | None = None) -> None:
        game = self.game = runner.game
        self.render_mode = render_mode
        self.metadata = render_metadata() | {
            "name": f"{game.name}_v{game.version}",
            "is_parallelizable": game.simultaneous,
        }
        self.possible_agents = [f"player_{seat}" for seat in range(game.players)]
        self.agents: list[str] = []
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_space(game),
                action_mask=spaces.Box(0, 1, (game.action_count,), np.int8),
            )
            for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: QuickDiscrete(game.action_count) for agent in self.possible_agents
        }
        state_size = game.players * (runner.cells + 1)
        dtype: Any = game.observation_dtype
        self.state_space = spaces.Box(
            min(game.observation_low, 0), max(game.observation_high, 1), (state_size,), dtype
        )
        self._runner = runner
        self._display = Display(runner, render_mode)
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}

    def observation_space(self, agent: str) -> spaces.Dict:
        if agent not in self._seats:
            raise unknown("agent", agent, self._seats)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> QuickDiscrete:
        if agent not in self._seats:
            raise unknown("agent", agent, self._seats)
        return self.action_spaces[agent]

    def state(self) -> Array:
        """Every player's observation, flattened, and then a 1 for the seat whose turn it is."""
        state, seats = self.game_state(), range(self.game.players)
        turn = np.equal(seats, self._runner.games.turns[0])
        return np.concatenate([*(state.observation(seat).ravel() for seat in seats), turn])

    def game_state(self) -> State:
        """The game as a state of the forward model."""
        return self._runner.game_state()

    def render(self) -> str | Array | None:
        return self._display.render()

    def close(self) -> None:
        self._display.close()

    def _view(self, seat: int, may_move: bool) -> dict[str, Array]:
        observation, mask = self._runner.observe_one(seat, may_move)
        return {"observation": observation, "action_mask": mask}

    def _infos(self, offender: int = NOBODY) -> dict[str, dict[str, bool]]:
        return {agent: {"illegal_action": seat == offender} for agent, seat in self._seats.items()}
