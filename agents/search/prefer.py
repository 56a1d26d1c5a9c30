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
from plyground.agents.search.budget import MAX_DEPTH, make_budget
from plyground.agents.search.priors import Priors, make_priors
from plyground.agents.search.scratch import Scratch
from plyground.agents.search.searcher import Search, Searcher, search_fields
from plyground.envs.arrays import Array, Words
from plyground.envs.board_rules import EXTRA_WORDS, Position
from plyground.envs.compiled.bits import prefetch
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_word
from plyground.envs.game import Game
from plyground.support.errors import check_integer, check_number

DEFAULT_NODES = 10_000
MOST_NODES = 1 << 23
_TEMPERATURE_PER_SCALE = 1 / 8
_ROOT = 0


def _node(value: type, small: type) -> np.dtype[np.void]:
    """`value` is minimax's over the tree so far, for the player who moves into the node."""
    links = [("parent", np.int32), ("first_child", np.int32), ("children", small)]
    place = [("action", small), ("ply", np.uint8), ("is_over", np.bool_)]
    return np.dtype([("value", value), *links, *place], align=True)


_NODE, _WIDE_NODE = _node(np.float32, np.uint8), _node(np.float64, np.int32)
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
    """A node's children are side by side. `positions` has those of the expanded nodes."""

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


class Prefer(Search):
    """
    Attributes:
        path: By ply, the moves that lead to the node being expanded.
        is_whole: Whether every unfinished node has been expanded, or waits in the heap.
        favourite: Without scores, the root's child that has been a best one for longest. So a
            win is not put off for ever, and a loss is delayed.
    """

    evaluator: Evaluator
    temperature: float
    tree: Tree
    heap: Heap
    moves: Words
    path: Words
    is_whole: bool = True
    favourite: int = _ROOT

    @kernel
    def search(self, root: Position, allowed: int) -> None:
        space, tree, heap = self.space, self.tree, self.heap
        self.evaluator.begin(random_word(space.stream))
        tree.size, heap.size, self.is_whole, self.favourite = 1, 0, True, _ROOT
        heap.push(_ROOT, 0.0)
        while heap.size and tree.size + len(self.moves) <= len(tree.nodes):
            node, priority = heap.pop()
            prefetch(tree.nodes, int(np.int64(heap.items[0]["node"])))
            position = self._replay(root, node)
            self._expand(node, position, allowed if node == _ROOT else space.legal(position))
            if self.budget.exhausted:
                # Some of a node's moves say nothing of its value, but the root must choose.
                if node == _ROOT:
                    self._report()
                    return
                tree.nodes[node]["children"], self.is_whole = 0, False
                break
            self._queue_children(node, position, priority)
            self._back_up(node)
        self._report()
        is_whole = self.is_whole and heap.size == 0
        self.result.proven = is_whole or abs(self.result.value) >= space.decisive()

    @kernel(inline=True)
    def _replay(self, root: Position, node: int) -> Position:
        """A node's position, from the nearest one above it that the space could keep."""
        space, tree, plies = self.space, self.tree, int(np.int64(self.tree.nodes[node]["ply"]))
        position, above, first = root, node, max(plies - 1, 0) if space.is_board else 0
        for ply in range(plies - 1, first - 1, -1):
            self.path[ply] = tree.nodes[above]["action"]
            above = int(np.int64(tree.nodes[above]["parent"]))
        if above != _ROOT:
            position = space.recall(tree.positions[above])
        for ply in range(first, plies):
            position = space.play(position, self.path[ply])
        space.keep(position, tree.positions[node])
        return position

    @kernel(inline=True)
    def _expand(self, parent: int, position: Position, legal: int) -> None:
        space, tree = self.space, self.tree
        ply = int(np.int64(tree.nodes[parent]["ply"])) + 1
        tree.nodes[parent]["first_child"] = tree.size
        tree.nodes[parent]["children"] = 0
        for action in self.moves[: space.shuffle(position, legal, self.moves)]:
            if not self.budget.spend():
                return
            after = space.play(position, action)
            child = tree.nodes[tree.size]
            child["is_over"] = space.is_over(after)
            if child["is_over"]:
                child["value"] = space.lift(ply, space.final_value(after))
            else:
                child["value"] = space.lift(ply, self.evaluator.leaf_value(space, after, ply))
            child["parent"], child["children"] = parent, 0
            child["action"], child["ply"] = action, ply
            tree.size += 1
            tree.nodes[parent]["children"] += 1

    @kernel
    def _back_up(self, node: int) -> None:
        """Keep minimax up to date, so that no work is left when the clock runs out."""
        nodes = self.tree.nodes
        for ply in range(nodes[node]["ply"], 0, -1):
            value = self.space.lift(ply, np.float64(nodes[self.tree.best_child(node)]["value"]))
            if value == nodes[node]["value"]:
                return
            nodes[node]["value"] = value
            node = int(np.int64(nodes[node]["parent"]))
        if not self.space.has_scores:
            self.favourite = self._choice()

    @kernel
    def _choice(self) -> int:
        nodes, best, favourite = self.tree.nodes, self.tree.best_child(_ROOT), self.favourite
        stays = favourite != _ROOT and nodes[favourite]["value"] == nodes[best]["value"]
        return favourite if stays else best

    @kernel
    def _queue_children(self, parent: int, position: Position, priority: float) -> None:
        nodes = self.tree.nodes
        children = range(nodes[parent]["first_child"], self.tree.size)
        best = nodes[self.tree.best_child(parent)]["value"]
        total, sharpness = 0.0, 1 / self.temperature
        for child in children:
            total += math.exp((nodes[child]["value"] - best) * sharpness)
        priority -= math.log(total)
        for child in children:
            self._queue(child, priority + (nodes[child]["value"] - best) * sharpness)

    @kernel(inline=True)
    def _queue(self, child: int, priority: float) -> None:
        node = self.tree.nodes[child]
        if node["is_over"]:
            return
        if node["ply"] < self.budget.max_depth:
            self.heap.push(child, priority)
        else:
            self.is_whole = False

    @kernel
    def _report(self) -> None:
        tree, result = self.tree, self.result
        if tree.nodes[_ROOT]["children"] == 0:
            return
        node = self._choice()
        result.choose(tree.nodes[node]["action"], tree.nodes[node]["value"])
        while tree.nodes[node]["children"]:
            node = tree.best_child(node)
            result.extend(tree.nodes[node]["action"])
        result.depth = result.length


class GuidedPrefer(Prefer):
    """The priors give the chances, and the evaluator only the values."""

    priors: Priors

    @kernel
    def _queue_children(self, parent: int, position: Position, priority: float) -> None:
        tree, scores = self.tree, self.priors.log_chances
        first = int(np.int64(tree.nodes[parent]["first_child"]))
        count = tree.size - first
        self.priors.weigh(position, self.moves[:count])
        best, total = max(scores[:count]), 0.0
        for index in range(count):
            scores[index] = (scores[index] - best) / self.temperature
            total += math.exp(scores[index])
        for index in range(count):
            self._queue(first + index, priority + scores[index] - math.log(total))


def make_prefer(
    game: Game,
    *,
    depth: int | None = None,
    nodes: int | None = None,
    time: float | None = None,
    eval: str | None = None,
    exact: int = 0,
    book: str | bool = False,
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
    fields = search_fields(game, budget, exact)
    space = fields["space"]
    evaluator = make_evaluator(eval, game, evaluator_options, space)
    guide = make_priors(priors, game, space, eval, evaluator_options)
    if temperature is None:
        temperature = _TEMPERATURE_PER_SCALE * evaluator.scale if guide is None else 1.0
    capacity = 1 + min(budget.max_nodes, MOST_NODES) + space.width
    words = game.state_size - EXTRA_WORDS if space.is_board else 0
    search = (Prefer if guide is None else partial(GuidedPrefer, priors=guide))(
        **fields,
        evaluator=evaluator,
        temperature=check_number("temperature", temperature, 1e-9),
        tree=Tree(
            nodes=np.zeros(capacity, _NODE if space.is_board else _WIDE_NODE),
            positions=np.zeros((capacity, words), np.int64),
        ),
        heap=make_heap(capacity),
        moves=np.zeros(space.width, np.int64),
        path=np.zeros(MAX_DEPTH, np.int64),
    )
    return Searcher(game, search).with_book(book)
