"""A trainer of your own: REINFORCE by self-play. python examples/reinforce.py --help"""

import math
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import nn

import plyground


class Player(plyground.Agent):
    stateless = True

    def __init__(self, network):
        self.network = network

    def logits(self, observations, masks):
        return self.network(observations.flatten(1).float()).masked_fill(masks == 0, -1e9)

    @torch.no_grad()
    def act(self, observation, action_mask):
        return int(self.logits(torch.tensor(observation[None]), torch.tensor(action_mask)).argmax())


class Reinforce(plyground.Trainer):
    @dataclass(frozen=True)
    class Options(plyground.Trainer.Options):
        """Learn any game of turns from the returns of whole games."""

        game: str = "tic_tac_toe"
        steps: int = 1000
        """Updates of the network."""
        envs: int = 256
        """Games for each update."""
        learning_rate: float = 0.003

        presets: ClassVar = {"smoke": {"steps": 20}, "long": {"steps": 10_000}}

    state = ("network", "optimiser")

    def __init__(self, options):
        super().__init__(options)
        inputs, actions = math.prod(self.game.observation_shape), self.game.action_count
        self.network = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, actions))
        self.optimiser = torch.optim.Adam(self.network.parameters(), options.learning_rate)
        self.steps = options.steps

    def agent(self):
        return Player(self.network)

    def train(self):
        envs, players = self.options.envs, self.game.players
        batch = plyground.make_batch(self.game, envs, seed=self.seed, device="cpu")
        step, playing = batch.reset(), torch.ones(envs, 1, dtype=torch.bool)
        # For each game and seat: the log probability of all its moves, and its return.
        log_chances, returns = torch.zeros(envs, players), torch.zeros(envs, players)
        while playing.any():
            logits = self.agent().logits(step.observation, step.action_mask)
            policy = torch.distributions.Categorical(logits=logits, validate_args=False)
            actions, moving = policy.sample(), step.player[:, None] == torch.arange(players)
            log_chances = log_chances + (playing & moving) * policy.log_prob(actions)[:, None]
            step = batch.step(actions)
            returns += playing * step.rewards
            self.truncated += (playing[:, 0] & step.truncated).sum().item()
            playing = playing & ~(step.terminated | step.truncated)[:, None]
        # A bonus for unlikely games keeps self-play from narrowing to a few lines.
        gains = returns - 0.2 * (1 - self.done) * log_chances.detach()
        loss = -((gains - gains.mean(0)) * log_chances).mean()
        self.optimiser.param_groups[0]["lr"] = self.options.learning_rate * (1 - self.done)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return {"loss": loss, "return/seat_0": returns[:, 0].mean()}


if __name__ == "__main__":
    Reinforce.main()
