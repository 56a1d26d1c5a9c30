"""MaskablePPO on single envs in spawned processes. `make_sb3` is faster; this needs no change."""

from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

import plyground  # noqa: F401 (registers the ids, in each process)

if __name__ == "__main__":
    env = make_vec_env(
        "plyground/ConnectFour-v0",
        n_envs=2,
        seed=0,
        vec_env_cls=SubprocVecEnv,
        vec_env_kwargs={"start_method": "spawn"},
    )
    model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=2, seed=0).learn(256)
    env.close()

    returns = [episode["r"] for episode in model.ep_info_buffer]
    print(f"{model.num_timesteps} steps; mean return {sum(returns) / len(returns):+.2f}")
