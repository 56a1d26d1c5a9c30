"""MaskablePPO learns Connect Four against a random player, on the native `VecEnv`."""

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy

import plyground

env = plyground.make_sb3("connect_four", num_envs=64, opponent="random", seed=0)
model = MaskablePPO("MlpPolicy", env, n_steps=16, batch_size=256, n_epochs=2, seed=0)
model.learn(total_timesteps=8192)

mean, _ = evaluate_policy(model, plyground.make_sb3("connect_four", 64, seed=1000), 256)
print(f"{model.num_timesteps} steps; mean return {mean:+.2f}")
