"""RLlib's PPO with action masks, against a random player at tic-tac-toe."""

import gymnasium
import numpy as np
import ray
from gymnasium import spaces
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import nn

import plyground  # noqa: F401 (registers the ids)

ITERATIONS, STEPS, WIDTH = 8, 1000, 64


class MaskedEnv(gymnasium.ObservationWrapper):
    """RLlib shows a network nothing but the observation, so the mask has to be part of it."""

    def __init__(self, config):
        super().__init__(gymnasium.make("plyground/TicTacToe-v0", **config))
        # Flat, because RLlib takes a Box of three axes for an image.
        board = spaces.Box(0, 1, (spaces.flatdim(self.env.observation_space),), np.float32)
        mask = spaces.Box(0, 1, (self.action_space.n,), np.float32)
        self.observation_space = spaces.Dict(observations=board, action_mask=mask)

    def observation(self, observation):
        return {
            "observations": observation.ravel().astype(np.float32),
            "action_mask": self.unwrapped.action_masks().astype(np.float32),
        }


class MaskedNetwork(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        (inputs,) = self.observation_space["observations"].shape
        self.body = nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU())
        self.logits, self.value = nn.Linear(WIDTH, self.action_space.n), nn.Linear(WIDTH, 1)

    def _forward(self, batch, **kwargs):
        seen = batch[Columns.OBS]
        logits = self.logits(self.body(seen["observations"]))
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch, embeddings=None):
        return self.value(self.body(batch[Columns.OBS]["observations"])).squeeze(-1)


if __name__ == "__main__":
    # This joins the cluster at $RAY_ADDRESS, or starts one.
    ray.init()
    algorithm = (
        PPOConfig()
        # With illegal="raise", a mask that is not applied stops the run.
        .environment(MaskedEnv, env_config={"opponent": "random", "illegal": "raise"})
        .env_runners(num_env_runners=0, num_envs_per_env_runner=8)
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedNetwork))
        .training(train_batch_size_per_learner=STEPS, minibatch_size=250, num_epochs=4, lr=1e-2)
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(ITERATIONS):
        played = algorithm.train()["env_runners"]
    steps, mean = played["num_env_steps_sampled_lifetime"], played["episode_return_mean"]
    print(f"{steps:.0f} steps; mean return {mean:+.2f}")
    algorithm.stop()
