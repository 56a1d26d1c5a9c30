"""A learner's games, against itself or against agents, as one kind of stream of turns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from plyground.agents.agent import Agent
from plyground.agents.opponents import AgentFactory
from plyground.envs.device.batch import build_tensor_batch
from plyground.envs.engine.batch import Step
from plyground.envs.engine.runner import Runner
from plyground.envs.engine.versus import Versus
from plyground.envs.game import Game


class Turn(NamedTuple):
    """One row a stream. `seats` counts among those that the learner holds in that stream."""

    observations: Tensor
    masks: Tensor
    seats: Tensor


class Outcome(NamedTuple):
    """
    Attributes:
        rewards: Shape (seats, streams).
        final_observations: Where a game was truncated, what `final_seats` saw of its last position.
    """

    rewards: Tensor
    done: Tensor
    truncated: Tensor
    final_observations: Tensor
    final_seats: Tensor


class SelfPlay:
    """The learner holds every seat. Where all move at once, each seat is a stream of its own."""

    def __init__(self, game: Game, envs: int, plies: int, seed: int, device: torch.device) -> None:
        runner = Runner(game, envs, opening_plies=plies, workers=1)
        self._batch = build_tensor_batch(runner, seed, True, device)
        self.streams_a_game = runner.movers
        self.seats = game.players // runner.movers
        self._axes = (envs, runner.movers) if game.simultaneous else (envs,)
        self.turn = self._turn_of(self._batch.reset())

    def step(self, actions: Tensor) -> Outcome:
        step: Any = self._batch.step(actions.view(self._axes))
        self.turn = self._turn_of(step)
        return Outcome(
            step.rewards.float().view(-1, self.seats).T,
            self._by_stream(step.terminated | step.truncated),
            self._by_stream(step.truncated),
            step.final_observation.flatten(0, len(self._axes) - 1),
            self._by_stream(step.final_player) * (self.seats > 1),
        )

    def _turn_of(self, step: Step) -> Turn:
        views: Any = step.observation, step.action_mask
        observations, masks = (each.flatten(0, len(self._axes) - 1) for each in views)
        return Turn(observations, masks != 0, self._by_stream(step.player))

    def _by_stream(self, by_game: Any) -> Tensor:
        count = self.streams_a_game
        return by_game if count == 1 else by_game.repeat_interleave(count)  # type: ignore[no-any-return]


class AgainstAgents:
    """Each game draws the learner's seat, and one of the agents for all the other seats."""

    seats = streams_a_game = 1

    def __init__(
        self,
        game: Game,
        envs: int,
        plies: int,
        seed: int,
        device: torch.device,
        agents: Sequence[Agent],
    ) -> None:
        runner = Runner(game, envs, opening_plies=plies, workers=1, records_openings=True)
        self._versus = Versus(runner, AgentFactory(game, 1), list(agents), "random")
        self._versus.reset(seed, None)
        self._device = device
        self._returns, self._games = np.zeros((2, len(agents)))
        self._seats = torch.zeros(envs, dtype=torch.int64, device=device)
        self.turn = self._observe()

    def step(self, actions: Tensor) -> Outcome:
        versus, episodes = self._versus, self._versus.episodes
        rewards, terminated, truncated, *_ = versus.step(actions.cpu().numpy()[:, None])
        finals = self._observe() if truncated.any() else self.turn
        if len(rows := np.flatnonzero(done := terminated | truncated)):
            np.add.at(self._returns, episodes.opponents[rows], episodes.returns[rows])
            np.add.at(self._games, episodes.opponents[rows], 1)
            versus.begin(rows)
        self.turn = self._observe()
        paid, ended, cut = map(self._tensor, (rewards[None].astype(np.float32), done, truncated))
        return Outcome(paid, ended, cut, finals.observations, self._seats)

    def mean_returns(self) -> list[float]:
        """The learner's, against each agent. NaN where no game has finished."""
        means: list[float] = (self._returns / np.where(self._games, self._games, np.nan)).tolist()
        return means

    def close(self) -> None:
        """The agents stay open, and their copies are closed."""
        self._versus.close()

    def _observe(self) -> Turn:
        observations, masks = self._versus.observe()
        return Turn(self._tensor(observations), self._tensor(masks != 0), self._seats)

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self._device)
