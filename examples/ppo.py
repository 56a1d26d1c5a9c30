"""Plain PPO on a plain Gymnasium env. It sees no mask, so its illegal moves forfeit."""

import gymnasium
from stable_baselines3 import PPO

import plyground  # noqa: F401 (registers the ids)

env = gymnasium.make("plyground/TicTacToe-v0", opponent="random")
model = PPO("MlpPolicy", env, n_steps=256, n_epochs=2, seed=0).learn(total_timesteps=1024)

returns = [episode["r"] for episode in model.ep_info_buffer]
print(f"{model.num_timesteps} steps; mean return {sum(returns) / len(returns):+.2f}")
