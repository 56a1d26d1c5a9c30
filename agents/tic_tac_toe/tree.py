"""Every position of tic-tac-toe, and what a policy gets against any reply: exact, by summing."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.tic_tac_toe.rules import LINES, SQUARES

ILLEGAL = -1
_LINES = np.array([[line >> square & 1 for square in range(SQUARES)] for line in LINES])
PLACES = 3 ** np.arange(SQUARES)


class Rates(NamedTuple):
    win: float
    draw: float
    loss: float


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in order of ply, from the empty board. Several moves may lead to one node.

    Attributes:
        boards: (nodes, squares) 0 for an empty square, 1 for the mover's mark, 2 for the other's.
        children: (nodes, squares) where each move leads, or `ILLEGAL`.
    """

    boards: Words
    children: Words

    @functools.cached_property
    def plies(self) -> Words:
        return np.asarray(np.count_nonzero(self.boards, axis=1))

    @functools.cached_property
    def masks(self) -> Bytes:
        return np.asarray(self.children != ILLEGAL, np.int8)

    @property
    def observations(self) -> Bytes:
        return np.asarray(self.boards.reshape(-1, 3, 3, 1) == [1, 2], np.int8)

    @property
    def uniform(self) -> Floats:
        """The policy of the random player."""
        return np.asarray(self.masks / np.maximum(self.masks.sum(axis=1, keepdims=True), 1))

    def returns(self, seat: int) -> Floats:
        """What each node pays `seat`: 0 unless someone has just won."""
        return np.asarray(_has_lost(self.boards) * np.where(self.plies % 2 == seat, -1.0, 1.0))

    def expect(self, payoffs: Floats, seat: int, policy: Floats, reply: Floats | None) -> Floats:
        """Each node's expected payoff when `seat` plays `policy`, of shape (nodes, squares).

        The other seat plays `reply`, or without one whatever makes the payoff least.
        """
        values = payoffs.astype(float)
        is_open = self.masks.any(axis=1)
        for ply in reversed(range(SQUARES)):
            nodes = np.flatnonzero((self.plies == ply) & is_open)
            after = values[self.children[nodes]]
            chances = policy if ply % 2 == seat else reply
            if chances is None:
                values[nodes] = np.where(self.masks[nodes], after, np.inf).min(axis=1)
            else:
                values[nodes] = (chances[nodes] * after).sum(axis=1)
        return values

    def against_random(self, seat: int, policy: Floats) -> Rates:
        returns, reply = self.returns(seat), self.uniform
        win, loss = (self.expect(returns == end, seat, policy, reply)[0] for end in (1, -1))
        return Rates(float(win), max(float(1 - win - loss), 0.0), float(loss))

    def exploitability(self, seat: int, policy: Floats) -> float:
        """The best reply's wins minus its losses. The game is a draw, so 0 is perfect."""
        return 0.0 - float(self.expect(self.returns(seat), seat, policy, None)[0])

    def best_reply(self, seat: int, policy: Floats) -> Floats:
        values = self.expect(self.returns(seat), seat, policy, None)
        return certain(np.where(self.masks, values[self.children], np.inf).argmin(axis=1))


def certain(actions: Words) -> Floats:
    """The policy that always plays these actions."""
    return np.eye(SQUARES)[actions]


def _has_lost(boards: Words) -> Array:
    return np.asarray(((boards == 2) @ _LINES.T == 3).any(axis=1))


@functools.cache
def whole_tree() -> Tree:
    """All 5,478 positions."""
    levels, links = [np.zeros((1, SQUARES), np.int64)], []
    for _ in range(SQUARES + 1):
        boards = levels[-1]
        parents, squares = np.nonzero((boards == 0) & ~_has_lost(boards)[:, None])
        # The sides swap, and the new mark is the other player's.
        codes = (-boards[parents] % 3) @ PLACES + 2 * PLACES[squares]
        distinct, inverse = np.unique(codes, return_inverse=True)
        links.append(np.full(boards.shape, ILLEGAL))
        links[-1][parents, squares] = sum(map(len, levels)) + inverse
        levels.append(distinct[:, None] // PLACES % 3)
    return Tree(np.concatenate(levels), np.concatenate(links))
