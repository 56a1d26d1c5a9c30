"""Tiny games whose best play and values are known."""

import numpy as np
from torch import nn

import plyground


class Treadmill(plyground.PythonGame):
    """It never ends. Action 1 pays 1 a step, so a position is worth 1 / (1 - gamma)."""

    name, players, action_count, observation_shape, endless_after = "treadmill", 1, 2, (1,), 2

    def start(self, rng):
        return 0

    def legal_actions(self, state):
        return [0, 1]

    def play(self, state, action, rng):
        return 0, [action]

    def observe(self, state, player):
        return [1]


class Corridor(Treadmill):
    """Only the move in the last of 40 cells matters."""

    name, observation_shape, endless_after = "corridor", (2,), 100

    def legal_actions(self, state):
        return [0, 1] if state < 40 else []

    def play(self, state, action, rng):
        return state + 1, [action * (state == 39)]

    def observe(self, state, player):
        return [state < 39, state == 39]


class Secrets(plyground.PythonGame):
    """Three seats each name their own hidden card. All are paid at the end: 10 times the seat's
    number plus 10 for the right card. A seat may never name card 3."""

    name, players, action_count, observation_shape, chance = "secrets", 3, 4, (2, 3), True

    def start(self, rng):
        return tuple(rng.integers(3, size=3).tolist()), ()

    def player(self, state):
        return len(state[1])

    def legal_actions(self, state):
        return [0, 1, 2] if len(state[1]) < 3 else []

    def play(self, state, action, rng):
        cards, named = state[0], (*state[1], action)
        paid = [len(named) == 3 and 10 * (s + 1) * (cards[s] == named[s]) for s in range(3)]
        return (cards, named), paid

    def observe(self, state, player):
        return np.eye(3)[[state[0][player], player]]


class Pennies(plyground.PythonGame):
    """Both move at once. The first wins 3 for two heads, wins 1 for two tails, and otherwise loses
    1. At the equilibrium, each shows heads a third of the time."""

    name, players, action_count, observation_shape = "pennies", 2, 2, (2,)
    simultaneous = zero_sum = True

    def start(self, rng):
        return True

    def legal_actions(self, state, player):
        return [0, 1] if state else []

    def play(self, state, actions, rng):
        won = {(0, 0): 3, (1, 1): 1}.get(tuple(actions), -1)
        return False, [won, -won]

    def observe(self, state, player):
        return np.eye(2)[player]


class Heads(plyground.Agent):
    """It follows the game, so every env needs a copy."""

    def act(self, observation, action_mask):
        return 0


class Dropping(nn.Module):
    """It has dropout, an unused layer, logits of minus infinity, and a column of values."""

    def __init__(self, game, width=8):
        super().__init__()
        inputs = np.prod(game.observation_shape)
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(inputs, width), nn.Dropout())
        self.heads = nn.ModuleList(nn.Linear(width, size) for size in (game.action_count, 1, 1))

    def forward(self, observations, masks):
        hidden = self.body(observations)
        return self.heads[0](hidden).masked_fill(~masks, -np.inf), self.heads[1](hidden)
