"""The tree of Monte Carlo tree search: statistics, proofs, and the choices made from them."""

import math

import numpy as np

from plyground.agents.search.result import SearchResult
from plyground.agents.search.scratch import Scratch
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.kernel import kernel

ROOT = 0
LOST, DRAWN, WON, UNPROVEN = -1, 0, 1, 2
MOST_VISITS = 2**31 - 1
_UNTRIED = 1e30
# With priors, an untried move is taken to be this much worse than its parent's mean.
_FIRST_PLAY_DISCOUNT = 0.1

# `mean` and `proof` are for the player who moves into the node. `doubt` is 1 / sqrt(visits):
# one node changes at each ply of a simulation, but all of its siblings are compared.
_NODE = np.dtype(
    [
        ("mean", np.float64),
        ("doubt", np.float32),
        ("visits", np.int32),
        ("first_child", np.int32),
        ("children", np.uint8),
        ("action", np.uint8),
        ("proof", np.int8),
    ],
    align=True,
)


class UctTree(Scratch):
    """A node's children are side by side."""

    nodes: Array
    size: int = 0

    @kernel(inline=True)
    def add(self, action: int) -> None:
        node = self.nodes[self.size]
        node["mean"], node["doubt"], node["visits"] = 0.0, _UNTRIED, 0
        node["children"], node["action"], node["proof"] = 0, action, UNPROVEN
        self.size += 1

    @kernel(inline=True)
    def expand(self, parent: int, actions: Words) -> None:
        self.nodes[parent]["first_child"] = self.size
        self.nodes[parent]["children"] = len(actions)
        for action in actions:
            self.add(action)

    @kernel(inline=True)
    def children(self, parent: int) -> range:
        first = np.int64(self.nodes[parent]["first_child"])
        return range(first, first + self.nodes[parent]["children"])

    @kernel(inline=True)
    def select(self, parent: int, exploration: float) -> tuple[int, bool]:
        """The unproven child with the highest upper bound, and whether a proven draw beats it."""
        weight = exploration * math.sqrt(math.log(self.nodes[parent]["visits"]))
        best, best_bound, can_draw = ROOT, -math.inf, False
        for child in self.children(parent):
            node = self.nodes[child]
            bound = node["mean"] + weight * node["doubt"]
            can_draw |= node["proof"] == DRAWN
            if node["proof"] == UNPROVEN and bound > best_bound:
                best, best_bound = child, bound
        return best, can_draw and best_bound < 0

    @kernel(inline=True)
    def record(self, index: int, result: float) -> None:
        node = self.nodes[index]
        node["visits"] += 1
        share = 1.0 / node["visits"]
        node["mean"] += share * (result - node["mean"])
        node["doubt"] = math.sqrt(share)

    @kernel
    def prove(self, parent: int) -> None:
        """A node is proven once one of its moves wins, or all of them are proven."""
        best = LOST
        for child in self.children(parent):
            proof = self.nodes[child]["proof"]
            if proof == WON:
                best = WON
                break
            best = max(best, proof)
        self.nodes[parent]["proof"] = UNPROVEN if best == UNPROVEN else -best

    @kernel(inline=True)
    def value(self, index: int) -> float:
        node = self.nodes[index]
        return np.float64(node["mean"] if node["proof"] == UNPROVEN else node["proof"])

    @kernel
    def best_child(self, parent: int) -> int:
        """A win; else the most visited move not known to lose, unless a sure draw is better."""
        best, draw = ROOT, ROOT
        best_rank = (False, -1, 0.0)
        for child in self.children(parent):
            node = self.nodes[child]
            if node["proof"] == WON:
                return child
            if node["proof"] == DRAWN:
                draw = child
            rank = (node["proof"] != LOST, int(np.int64(node["visits"])), node["mean"])
            if node["proof"] != DRAWN and rank > best_rank:
                best, best_rank = child, rank
        return draw if draw != ROOT and (best == ROOT or self.value(best) <= 0) else best

    @kernel
    def report(self, result: SearchResult) -> None:
        node = self.best_child(ROOT)
        result.choose(self.nodes[node]["action"], self.value(node))
        while self.nodes[node]["children"]:
            node = self.best_child(node)
            result.extend(self.nodes[node]["action"])
        result.depth = result.length


class PuctTree(UctTree):
    """Explores each move in proportion to its prior chance, which `chances` holds by node."""

    chances: Array

    @kernel(inline=True)
    def select(self, parent: int, exploration: float) -> tuple[int, bool]:
        weight = exploration * math.sqrt(self.nodes[parent]["visits"])
        untried = -self.nodes[parent]["mean"] - _FIRST_PLAY_DISCOUNT
        best, best_bound, can_draw = ROOT, -math.inf, False
        for child in self.children(parent):
            visits, proof = self.nodes[child]["visits"], self.nodes[child]["proof"]
            bound = self.nodes[child]["mean"] if visits else untried
            bound += weight * self.chances[child] / (1 + visits)
            can_draw |= proof == DRAWN
            if proof == UNPROVEN and bound > best_bound:
                best, best_bound = child, bound
        return best, can_draw and best_bound < 0


def make_uct_tree(capacity: int) -> UctTree:
    return UctTree(nodes=np.zeros(capacity, _NODE))


def make_puct_tree(capacity: int) -> PuctTree:
    return PuctTree(nodes=np.zeros(capacity, _NODE), chances=np.zeros(capacity, np.float32))
