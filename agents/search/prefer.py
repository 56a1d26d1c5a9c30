"""`prefer`: prefer tree search, which grows the tree where play is likeliest.

A move's chance is the softmax of its score among its siblings, or else comes from priors. A node's
priority is the product of the chances that lead to it. Priorities are kept as logarithms, which
cannot underflow.
"""

import math
from functools import partial

import numpy as np

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.agents.evaluators.registry import make_evaluator
from plyground.agents.search.budget import make_budget
from plyground.agents.search.ordering import shuffle_moves
from plyground.agents.search.priors import Priors, make_priors
from plyground.agents.search.scratch import Scratch
from plyground.agents.search.searcher import Search, Searcher, search_fields
from plyground.envs.arrays import Array, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import EXTRA_WORDS, PASS, Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_word
from plyground.envs.compiled.tuples import write_tuple
from plyground.support.errors import check_integer, check_number

DEFAULT_NODES = 10_000
MOST_NODES = 1 << 23
_TEMPERATURE_PER_SCALE = 1 / 8
_ROOT = 0

# `value` is minimax's over the tree so far, for the player who moves into the node.
_NODE = np.dtype(
    [
        ("value", np.float32),
        ("parent", np.int32),
        ("first_child", np.int32),
        ("children", np.uint8),
        ("action", np.uint8),
        ("ply", np.uint8),
        ("is_over", np.bool_),
    ],
    align=True,
)


_ITEM = np.dtype([("priority", np.float32), ("node", np.int32)], align=True)


class Heap(Scratch):
    """Item `i` has at least the priority of items `2i + 1` and `2i + 2`."""

    items: Array
    size: int = 0

    @kernel(inline=True)
    def push(self, node: int, priority: float) -> None:
        self.size += 1
        self._rise(self.size - 1, node, priority)

    @kernel
    def pop(self) -> tuple[int, float]:
        """Remove the node of the highest priority, and return it with that priority."""
        items = self.items
        top = int(np.int64(items[0]["node"])), np.float64(items[0]["priority"])
        self.size = size = self.size - 1
        # The hole sinks to the bottom, and the last item, which seldom rises far, fills it.
        hole = 0
        while 2 * hole + 1 < size:
            child = 2 * hole + 1
            child += items[child + 1]["priority"] > items[child]["priority"]
            items[hole] = items[child]
            hole = child
        self._rise(hole, np.int64(items[size]["node"]), np.float64(items[size]["priority"]))
        return top

    @kernel(inline=True)
    def _rise(self, hole: int, node: int | np.int64, priority: float) -> None:
        items = self.items
        while hole > 0 and items[(hole - 1) >> 1]["priority"] < priority:
            items[hole] = items[(hole - 1) >> 1]
            hole = (hole - 1) >> 1
        items[hole]["priority"] = priority
        items[hole]["node"] = node


def make_heap(capacity: int) -> Heap:
    return Heap(items=np.zeros(capacity, _ITEM))


class Tree(Scratch):
    """A node's children are side by side."""

    nodes: Array
    positions: Words
    size: int = 0

    @kernel(inline=True)
    def best_child(self, parent: int) -> int:
        first = best = int(np.int64(self.nodes[parent]["first_child"]))
        for child in range(first + 1, first + self.nodes[parent]["children"]):
            if self.nodes[child]["value"] > self.nodes[best]["value"]:
                best = child
        return best

    @kernel
    def back_up(self, node: int) -> None:
        """Keep minimax up to date, so that no work is left when the clock runs out."""
        while node != _ROOT:
            value = -self.nodes[self.best_child(node)]["value"]
            if value == self.nodes[node]["value"]:
                return
            self.nodes[node]["value"] = value
            node = int(np.int64(self.nodes[node]["parent"]))


class Prefer(Search):
    evaluator: Evaluator
    temperature: float
    tree: Tree
    heap: Heap
    moves: Words

    @kernel
    def search(self, position: Position, allowed: int) -> None:
        tree, heap = self.tree, self.heap
        self.evaluator.begin(random_word(self.stream))
        write_tuple(tree.positions[_ROOT], position)
        tree.size, heap.size = 1, 0
        heap.push(_ROOT, 0.0)
        while heap.size and tree.size + PASS <= len(tree.nodes):
            node, priority = heap.pop()
            position = self.rules.position(tree.positions[node])
            self._expand(node, position, allowed if node == _ROOT else self.rules.legal(position))
            if self.budget.exhausted:
                # Some of a node's moves say nothing of its value, but the root must choose.
                if node != _ROOT:
                    tree.nodes[node]["children"] = 0
                break
            self._queue_children(node, priority)
            tree.back_up(node)
        self._report()

    @kernel(inline=True)
    def _expand(self, parent: int, position: Position, legal: int) -> None:
        rules, tree = self.rules, self.tree
        ply = tree.nodes[parent]["ply"] + 1
        tree.nodes[parent]["first_child"] = tree.size
        tree.nodes[parent]["children"] = 0
        for action in self.moves[: shuffle_moves(self.moves, legal, self.stream)]:
            if not self.budget.spend():
                return
            after = rules.play(position, action)
            child = tree.nodes[tree.size]
            child["is_over"] = rules.is_over(after)
            if child["is_over"]:
                child["value"] = -rules.final_value(after)
            else:
                child["value"] = -self.evaluator.leaf_value(after, ply)
            child["parent"], child["children"] = parent, 0
            child["action"], child["ply"] = action, ply
            write_tuple(tree.positions[tree.size], after)
            tree.size += 1
            tree.nodes[parent]["children"] += 1

    @kernel
    def _queue_children(self, parent: int, priority: float) -> None:
        nodes = self.tree.nodes
        children = range(nodes[parent]["first_child"], self.tree.size)
        best = nodes[self.tree.best_child(parent)]["value"]
        total = 0.0
        for child in children:
            total += math.exp((nodes[child]["value"] - best) / self.temperature)
        priority -= math.log(total)
        for child in children:
            self._queue(child, priority + (nodes[child]["value"] - best) / self.temperature)

    @kernel(inline=True)
    def _queue(self, child: int, priority: float) -> None:
        node = self.tree.nodes[child]
        if not node["is_over"] and node["ply"] < self.budget.max_depth:
            self.heap.push(child, priority)

    @kernel
    def _report(self) -> None:
        tree, result = self.tree, self.result
        if tree.nodes[_ROOT]["children"] == 0:
            return
        node = tree.best_child(_ROOT)
        result.choose(tree.nodes[node]["action"], tree.nodes[node]["value"])
        while tree.nodes[node]["children"]:
            node = tree.best_child(node)
            result.extend(tree.nodes[node]["action"])
        result.depth = result.length


class GuidedPrefer(Prefer):
    """The priors give the chances, and the evaluator only the values."""

    priors: Priors

    @kernel
    def _queue_children(self, parent: int, priority: float) -> None:
        tree, scores = self.tree, self.priors.log_chances
        first = int(np.int64(tree.nodes[parent]["first_child"]))
        count = tree.size - first
        self.priors.weigh(self.rules.position(tree.positions[parent]), self.moves[:count])
        best, total = max(scores[:count]), 0.0
        for index in range(count):
            scores[index] = (scores[index] - best) / self.temperature
            total += math.exp(scores[index])
        for index in range(count):
            self._queue(first + index, priority + scores[index] - math.log(total))


def make_prefer(
    game: BoardGame,
    *,
    depth: int | None = None,
    nodes: int | None = None,
    time: float | None = None,
    eval: str | None = None,
    exact: int = 0,
    temperature: float | None = None,
    priors: str | None = None,
    **evaluator_options: object,
) -> Searcher:
    """A lower `temperature` looks deeper. Without priors, it is in the evaluator's unit."""
    if nodes is not None:
        check_integer("nodes", nodes, 1, MOST_NODES)
    elif depth is None and time is None:
        nodes = DEFAULT_NODES
    budget = make_budget(depth, nodes, time)
    evaluator = make_evaluator(eval, game, evaluator_options)
    guide = make_priors(priors, game, eval, evaluator_options)
    if temperature is None:
        temperature = _TEMPERATURE_PER_SCALE * evaluator.scale if guide is None else 1.0
    capacity = 1 + min(budget.max_nodes, MOST_NODES) + PASS
    search = (Prefer if guide is None else partial(GuidedPrefer, priors=guide))(
        **search_fields(game, budget, exact),
        evaluator=evaluator,
        temperature=check_number("temperature", temperature, 1e-9),
        tree=Tree(
            nodes=np.zeros(capacity, _NODE),
            positions=np.zeros((capacity, game.state_size - EXTRA_WORDS), np.int64),
        ),
        heap=make_heap(capacity),
        moves=np.zeros(PASS, np.int64),
    )
    return Searcher(game, search)
