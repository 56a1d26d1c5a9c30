"""Tabular Q-learning on single envs in spawned processes, under Gymnasium's `AsyncVectorEnv`."""

from collections import defaultdict

import gymnasium
import numpy as np

import plyground  # noqa: F401 (registers the ids, in each process)

ENVS, STEPS = 2, 1000

if __name__ == "__main__":
    envs = gymnasium.make_vec(
        "plyground/TicTacToe-v0",
        ENVS,
        vectorization_mode="async",
        vector_kwargs={"context": "spawn", "autoreset_mode": "SameStep"},
    )
    rng, returns = np.random.default_rng(0), []
    table = defaultdict(lambda: np.zeros(envs.single_action_space.n))

    def legal_values(observations, infos):
        rows = [table[observation.tobytes()] for observation in observations]
        return rows, np.where(infos["action_mask"], rows, -np.inf)

    rows, values = legal_values(*envs.reset(seed=0))
    for _ in range(STEPS):
        actions = (values + 0.05 * rng.gumbel(size=values.shape)).argmax(axis=1)
        observations, rewards, ended, _, infos = envs.step(actions)
        next_rows, values = legal_values(observations, infos)
        targets = rewards + np.where(ended, 0, values.max(axis=1))
        for row, action, target in zip(rows, actions, targets, strict=True):
            row[action] += 0.3 * (target - row[action])
        rows = next_rows
        returns.extend(rewards[ended])
    envs.close()

    print(f"{ENVS * STEPS} steps; mean return {np.mean(returns[-200:]):+.2f}")
