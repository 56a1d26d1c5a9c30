"""Helpers for the tests of envs."""

import copy
import pickle

import numpy as np
import pytest

import plyground

COPIERS = [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]


def refused(match):
    return pytest.raises(plyground.PlygroundError, match=match)


def legal_choices(rng, masks):
    return (rng.random(masks.shape) + masks).argmax(axis=-1)


class First(plyground.Agent):
    """Plays the first legal action, and keeps the moves of its game."""

    def __init__(self):
        self.moves, self.closed = [], False

    def reset(self, seed=None):
        self.moves = []

    def observe(self, player, action):
        self.moves.append((player, action))

    def act(self, observation, action_mask):
        return np.flatnonzero(action_mask)[0]

    def close(self):
        self.closed = True


class Last(plyground.Agent):
    """Plays the last legal action, and keeps the size of each batch."""

    stateless = True

    def __init__(self):
        self.batches = []

    def act_batch(self, observations, action_masks, seeds=None):
        self.batches.append(len(observations))
        return action_masks.shape[1] - 1 - action_masks[:, ::-1].argmax(axis=1)
