"""Every position of tic-tac-toe, and a policy's exact results against random play."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from plyground.agents.exploit.tree import Tree, grow
from plyground.envs.arrays import Bytes, Floats, Words
from plyground.envs.tic_tac_toe.game import TicTacToe
from plyground.envs.tic_tac_toe.rules import SQUARES


class Rates(NamedTuple):
    win: float
    draw: float
    loss: float


@functools.cache
def whole_tree() -> Tree:
    """All 5,478 positions."""
    tree = grow(TicTacToe())
    assert tree is not None
    return tree


@functools.cache
def open_positions() -> tuple[Bytes, Bytes]:
    """The observation and the mask of each position in which the game goes on."""
    tree = whole_tree()
    observations = np.array([state.observation() for state in tree.states if not state.is_over])
    return observations, tree.masks[tree.movers >= 0]


def with_policy(chances: Floats) -> list[Tree]:
    """The whole tree for each seat, which plays these chances in the `open_positions`."""
    tree = whole_tree()
    policy = np.zeros(tree.masks.shape)
    policy[tree.movers >= 0] = chances
    return [dataclasses.replace(tree, seat=seat, policy=policy) for seat in (0, 1)]


def against_random(tree: Tree) -> Rates:
    uniform = tree.masks / np.maximum(tree.masks.sum(axis=1, keepdims=True), 1)
    win, loss = (tree.expect(tree.gains == end, tree.policy, uniform)[0] for end in (-1, 1))
    return Rates(float(win), max(float(1 - win - loss), 0.0), float(loss))


def certain(actions: Words) -> Floats:
    """The policy that always plays these actions."""
    return np.eye(SQUARES)[actions]
