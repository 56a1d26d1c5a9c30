"""REINFORCE for both seats of tic-tac-toe, through TorchRL's PettingZoo wrapper."""

import torch
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical

import plyground

GAMES = 20

env = PettingZooWrapper(plyground.make("tic_tac_toe"), use_mask=True, seed=0)
players = list(env.group_map)

torch.manual_seed(0)
network = torch.nn.Sequential(torch.nn.Flatten(-3), torch.nn.Linear(18, 9))
optimizer = torch.optim.Adam(network.parameters(), lr=1e-2)


def policy_of(data, player):
    logits = network(data[player, "observation", "observation"].float())
    return MaskedCategorical(logits, mask=data[player, "action_mask"])


def act(tensordict):
    for player in players:
        tensordict[player, "action"] = policy_of(tensordict, player).sample()
    return tensordict


steps, first_seat_returns = 0, []
for _ in range(GAMES):
    game, loss = env.rollout(9, act), 0
    for player in players:
        log_probs = policy_of(game, player).log_prob(game[player, "action"])
        own_turns = game[player, "mask"]
        loss -= game["next", player, "reward"].sum() * log_probs[own_turns].sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    steps += len(game)
    first_seat_returns.append(game["next", players[0], "reward"].sum().item())

print(f"{steps} steps; mean return {sum(first_seat_returns) / GAMES:+.2f}")
