"""The tree of Monte Carlo tree search: statistics, proofs, and the choices made from them."""

import math
from typing import Any

import numpy as np

from plyground.agents.search.result import SearchResult
from plyground.agents.search.scratch import Scratch
from plyground.agents.spaces.space import Space
from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.compiled.kernel import kernel

ROOT = 0
# Any other `proof` says which of an unproven node's children is the best proven one.
OPEN, PROVEN = -1, -2
MOST_VISITS = 2**31 - 1
_UNTRIED = 1e30
# With priors, an untried move is taken to be this much worse than its parent's mean.
_FIRST_PLAY_DISCOUNT = 0.1


def _node(small: type) -> np.dtype[np.void]:
    """`mean` is for the player who moves into the node, and once that is proven, it is exact.

    `doubt` is 1 / sqrt(visits): one node changes at each ply of a simulation, but all of its
    siblings are compared.
    """
    counts = [("doubt", np.float32), ("visits", np.int32), ("first_child", np.int32)]
    rest = [("children", small), ("action", small), ("proof", small)]
    return np.dtype([("mean", np.float64), *counts, *rest], align=True)


_NODE, _WIDE_NODE = _node(np.int8), _node(np.int32)
# In a game of chance, a move's `first_child` starts a chain of the states that it has led to.
_OUTCOME = np.dtype([("key", np.int64), ("next", np.int64)], align=True)


class UctTree(Scratch):
    """A node's children are side by side.

    Attributes:
        outcomes: By node, in a game of chance.
        others: By node, a move's `mean` for the other player, if the game is not zero-sum.
    """

    nodes: Array
    outcomes: Array
    others: Floats
    size: int = 0

    @kernel(inline=True)
    def add(self, action: int) -> None:
        node = self.nodes[self.size]
        node["mean"], node["doubt"], node["visits"], node["first_child"] = 0.0, _UNTRIED, 0, ROOT
        node["children"], node["action"], node["proof"] = 0, action, OPEN
        self.size += 1

    @kernel(inline=True)
    def expand(self, parent: int, actions: Words) -> None:
        self.nodes[parent]["first_child"] = self.size
        self.nodes[parent]["children"] = len(actions)
        for action in actions:
            self.add(action)

    @kernel
    def outcome(self, move: int, key: int) -> int:
        """The node of one outcome of a move, or `ROOT` if it is new and the tree is full."""
        node = first = int(np.int64(self.nodes[move]["first_child"]))
        while node != ROOT and self.outcomes[node]["key"] != key:
            node = self.outcomes[node]["next"]
        if node == ROOT and self.size < len(self.nodes):
            node = self.nodes[move]["first_child"] = self.size
            self.add(0)
            self.outcomes[node]["key"], self.outcomes[node]["next"] = key, first
        return node

    @kernel(inline=True)
    def children(self, parent: int) -> range:
        first = np.int64(self.nodes[parent]["first_child"])
        return range(first, first + self.nodes[parent]["children"])

    @kernel(inline=True)
    def select(self, parent: int, exploration: float, scale: float, so_far: float) -> int:
        """The unproven child with the highest upper bound. `so_far` is the mover's mean."""
        weight = exploration * scale * math.sqrt(math.log(self.nodes[parent]["visits"]))
        best, best_bound = ROOT, -math.inf
        for child in self.children(parent):
            node = self.nodes[child]
            bound = node["mean"] + weight * node["doubt"]
            if node["proof"] != PROVEN and bound > best_bound:
                best, best_bound = child, bound
        return best

    @kernel(inline=True)
    def record(self, index: int, result: float) -> None:
        node = self.nodes[index]
        node["visits"] += 1
        share = 1.0 / node["visits"]
        node["mean"] += share * (result - node["mean"])
        node["doubt"] = math.sqrt(share)

    @kernel(inline=True)
    def sure_child(self, parent: int) -> int:
        return int(np.int64(self.nodes[parent]["first_child"] + self.nodes[parent]["proof"]))

    @kernel(inline=True)
    def note_proof(self, parent: int, child: int) -> None:
        node = self.nodes[parent]
        if node["proof"] == OPEN or self._is_surer(child, self.sure_child(parent)):
            node["proof"] = child - node["first_child"]

    @kernel(inline=True)
    def are_all_proven(self, parent: int) -> bool:
        are_all = True
        for each in self.children(parent):
            are_all &= self.nodes[each]["proof"] == PROVEN
        return are_all

    @kernel(inline=True)
    def _is_surer(self, child: int, rival: int) -> bool:
        """Of equal moves, the better pays the other less, or else was harder to prove."""
        node, other = self.nodes[child], self.nodes[rival]
        if node["mean"] != other["mean"]:
            return bool(node["mean"] > other["mean"])
        if len(self.others):
            return bool(self.others[child] < self.others[rival])
        return bool(node["mean"] < 0 and node["visits"] > other["visits"])

    @kernel
    def best_child(self, parent: int) -> int:
        """The most visited move, unless a proven one is better."""
        nodes, best, sure, best_rank = self.nodes, ROOT, ROOT, (-1, 0.0)
        for child in self.children(parent):
            rank = (int(np.int64(nodes[child]["visits"])), nodes[child]["mean"])
            if nodes[child]["proof"] == PROVEN:
                sure = child if sure == ROOT or self._is_surer(child, sure) else sure
            elif rank > best_rank:
                best, best_rank = child, rank
        if sure == ROOT or best == ROOT or nodes[parent]["proof"] == PROVEN:
            return sure if sure != ROOT else best
        # A sure win or draw is as good as a likely one, and a sure loss is worse.
        lead = nodes[sure]["mean"] - nodes[best]["mean"]
        return sure if lead > 0 or (lead == 0 and nodes[sure]["mean"] >= 0) else best

    @kernel
    def report(self, result: SearchResult) -> None:
        node = self.best_child(ROOT)
        result.choose(self.nodes[node]["action"], self.nodes[node]["mean"])
        while self.nodes[node]["children"]:
            node = self.best_child(node)
            result.extend(self.nodes[node]["action"])
        result.depth, result.proven = result.length, self.nodes[ROOT]["proof"] == PROVEN


class PuctTree(UctTree):
    """Explores each move in proportion to its prior chance, which `chances` holds by node."""

    chances: Array

    @kernel(inline=True)
    def select(self, parent: int, exploration: float, scale: float, so_far: float) -> int:
        weight = exploration * scale * math.sqrt(self.nodes[parent]["visits"])
        untried = so_far - scale * _FIRST_PLAY_DISCOUNT
        best, best_bound = ROOT, -math.inf
        for child in self.children(parent):
            visits = self.nodes[child]["visits"]
            bound = self.nodes[child]["mean"] if visits else untried
            bound += weight * self.chances[child] / (1 + visits)
            if self.nodes[child]["proof"] != PROVEN and bound > best_bound:
                best, best_bound = child, bound
        return best


def make_tree(space: Space, capacity: int, has_priors: bool) -> UctTree:
    fields: dict[str, Any] = {
        "nodes": np.zeros(capacity, _NODE if space.is_board else _WIDE_NODE),
        "outcomes": np.zeros(capacity if space.has_chance else 0, _OUTCOME),
        "others": np.zeros(0 if space.is_zero_sum else capacity),
    }
    if has_priors:
        return PuctTree(**fields, chances=np.zeros(capacity, np.float32))
    return UctTree(**fields)
