"""`mcts`: UCT with a solver, which carries proven wins, draws and losses up the tree."""

import math
from typing import Any

import numpy as np

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.agents.evaluators.registry import make_evaluator
from plyground.agents.search.budget import MAX_DEPTH, Budget, make_budget
from plyground.agents.search.ordering import shuffle_moves
from plyground.agents.search.priors import Priors, make_priors
from plyground.agents.search.searcher import Search, Searcher, search_fields
from plyground.agents.search.uct_tree import (
    MOST_VISITS,
    ROOT,
    UNPROVEN,
    PuctTree,
    UctTree,
    make_puct_tree,
    make_uct_tree,
)
from plyground.envs.arrays import Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import PASS, Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_word
from plyground.support.errors import PlygroundError, check_integer, check_number

DEFAULT_SIMULATIONS = 1000
MOST_NODES = 1 << 24


class Mcts(Search):
    """One simulation is one node of the budget.

    Attributes:
        path: By ply, the nodes of the current simulation.
    """

    evaluator: Evaluator
    exploration: float
    tree: UctTree
    path: Words
    moves: Words

    @kernel
    def search(self, position: Position, allowed: int) -> None:
        tree = self.tree
        self.evaluator.begin(random_word(self.stream))
        tree.size = 0
        tree.add(PASS)
        tree.record(ROOT, 0.0)
        self._expand(ROOT, position, allowed)
        root = tree.nodes[ROOT]
        while root["proof"] == UNPROVEN and root["visits"] < MOST_VISITS and self.budget.spend():
            self._simulate(position)
        tree.report(self.result)

    @kernel(inline=True)
    def _simulate(self, position: Position) -> None:
        rules, tree, path = self.rules, self.tree, self.path
        node, ply, drawn_ply = ROOT, 0, -1
        while tree.nodes[node]["visits"] and ply < self.budget.max_depth:
            if tree.nodes[node]["children"] == 0:
                # A full tree stops growing, and its leaves go on gathering results.
                if tree.size + PASS > len(tree.nodes):
                    break
                self._expand(node, position, rules.legal(position))
            # A proven draw has nothing left to teach, so another move is tried in its place.
            node, prefers_draw = tree.select(node, self.exploration)
            if prefers_draw:
                drawn_ply = ply
            position = rules.play(position, int(np.int64(tree.nodes[node]["action"])))
            ply += 1
            path[ply] = node

        if rules.is_over(position):
            result = tree.nodes[node]["proof"] = -np.sign(rules.score(position))
        else:
            result = -self.evaluator.expected_result(position, ply)
        self._back_up(ply, result, drawn_ply)

    @kernel(inline=True)
    def _expand(self, node: int, position: Position, legal: int) -> None:
        self.tree.expand(node, self.moves[: shuffle_moves(self.moves, legal, self.stream)])

    @kernel(inline=True)
    def _back_up(self, last_ply: int, result: float, drawn_ply: int) -> None:
        """`result` is for the player who moved last. From `drawn_ply` up, it counts as a draw."""
        tree, path = self.tree, self.path
        for ply in range(last_ply, -1, -1):
            if ply < last_ply and tree.nodes[path[ply + 1]]["proof"] != UNPROVEN:
                tree.prove(path[ply])
            tree.record(path[ply], result if ply > drawn_ply else 0.0)
            result = -result


class GuidedMcts(Mcts):
    """PUCT: the priors say how much each move is explored."""

    tree: PuctTree
    priors: Priors

    @kernel(inline=True)
    def _expand(self, node: int, position: Position, legal: int) -> None:
        actions, first = self.moves[: shuffle_moves(self.moves, legal, self.stream)], self.tree.size
        self.tree.expand(node, actions)
        self.priors.weigh(position, actions)
        for index in range(len(actions)):
            self.tree.chances[first + index] = math.exp(self.priors.log_chances[index])


def mcts_budget(
    simulations: int | None, depth: int | None, nodes: int | None, time: float | None
) -> Budget:
    if simulations is not None:
        if nodes is not None:
            raise PlygroundError("for mcts, nodes= is another name for simulations=: give only one")
        nodes = check_integer("simulations", simulations, 1, MOST_VISITS - 1)
    if nodes is None and time is None:
        nodes = DEFAULT_SIMULATIONS
    return make_budget(depth, nodes, time)


def make_mcts(
    game: BoardGame,
    *,
    simulations: int | None = None,
    depth: int | None = None,
    nodes: int | None = None,
    time: float | None = None,
    eval: str | None = None,
    exact: int = 0,
    exploration: float = 1.0,
    priors: str | None = None,
    **evaluator_options: object,
) -> Searcher:
    """Monte Carlo tree search. A leaf is judged by one random playout, or else by `eval`."""
    budget = mcts_budget(simulations, depth, nodes, time)
    if eval is None and "weights" not in evaluator_options:
        eval = "rollout"
    if eval == "rollout":
        evaluator_options.setdefault("samples", 1)
    most_moves = min(game.action_count, PASS)
    capacity = min(1 + most_moves * budget.max_nodes + PASS, MOST_NODES)
    fields: dict[str, Any] = search_fields(game, budget, exact) | {
        "evaluator": make_evaluator(eval, game, evaluator_options),
        "exploration": check_number("exploration", exploration, 1e-9, 1e6),
        "path": np.zeros(MAX_DEPTH + 1, np.int64),
        "moves": np.zeros(PASS, np.int64),
    }
    guide = make_priors(priors, game, eval, evaluator_options)
    if guide is None:
        return Searcher(game, Mcts(**fields, tree=make_uct_tree(capacity)))
    return Searcher(game, GuidedMcts(**fields, tree=make_puct_tree(capacity), priors=guide))
