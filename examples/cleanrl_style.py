"""A masked actor-critic in one file, in the style of CleanRL, on `gymnasium.make_vec`."""

import gymnasium
import numpy as np
import torch
from gymnasium.vector import AutoresetMode

import plyground  # noqa: F401 (registers the ids)

ENVS, ROLLOUT, UPDATES = 256, 5, 60

envs = gymnasium.make_vec("plyground/TicTacToe-v0", ENVS, autoreset_mode=AutoresetMode.SAME_STEP)
envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs, buffer_length=1000)

torch.manual_seed(0)
network = torch.nn.Sequential(
    torch.nn.Flatten(),
    torch.nn.Linear(int(np.prod(envs.single_observation_space.shape)), 128),
    torch.nn.ReLU(),
    torch.nn.Linear(128, int(envs.single_action_space.n) + 1),  # logits, and a value
)
optimizer = torch.optim.Adam(network.parameters(), lr=1e-2)

observations, infos = envs.reset(seed=0)
for _ in range(UPDATES):
    rollout = []
    for _ in range(ROLLOUT):
        outputs = network(torch.from_numpy(observations).float())
        logits = outputs[:, :-1].masked_fill(torch.from_numpy(infos["action_mask"] == 0), -1e8)
        policy = torch.distributions.Categorical(logits=logits)
        actions = policy.sample()
        observations, rewards, terminated, truncated, infos = envs.step(actions.numpy())
        rollout.append((policy.log_prob(actions), outputs[:, -1], rewards, terminated | truncated))

    returns, loss = network(torch.from_numpy(observations).float())[:, -1].detach(), 0
    for log_probs, values, rewards, ended in reversed(rollout):
        returns = torch.from_numpy(rewards).float() + returns * torch.from_numpy(~ended)
        advantages = returns - values
        loss += (0.5 * advantages**2 - advantages.detach() * log_probs).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

print(f"{ENVS * ROLLOUT * UPDATES} steps; mean return {np.mean(envs.return_queue):+.2f}")
