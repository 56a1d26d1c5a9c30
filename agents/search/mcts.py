"""`mcts`: UCT with a solver, which carries proven values up the tree, and with chance."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from plyground.agents.evaluators.evaluator import Evaluator
from plyground.agents.evaluators.registry import make_evaluator
from plyground.agents.search.budget import MAX_DEPTH, Budget, make_budget
from plyground.agents.search.priors import Priors, make_priors
from plyground.agents.search.searcher import Search, Searcher, search_fields
from plyground.agents.search.uct_tree import (
    MOST_VISITS,
    OPEN,
    PROVEN,
    ROOT,
    PuctTree,
    UctTree,
    make_tree,
)
from plyground.envs.arrays import Floats, Words
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_word
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, check_integer, check_number

DEFAULT_SIMULATIONS = 1000
MOST_NODES = 1 << 24
# Until the largest stakes have shown themselves, one simulation in this many goes to the root's
# moves in turn. A move that seldom pays, but pays a lot, would otherwise never be found.
_TURN_TO_SURVEY = 8
_LEAST_SCALE = 1e-12


class Mcts(Search):
    """One simulation is one node of the budget.

    Attributes:
        path: By ply, the moves of the current simulation. `reached` has the node that each led
            to, which is the same one where there is no chance.
        extremes: (player, 2) the least and the most that a simulation has paid.
        scale: How far returns lie from the middle of their range. It sizes the exploration.
    """

    evaluator: Evaluator
    exploration: float
    tree: UctTree
    path: Words
    reached: Words
    moves: Words
    extremes: Floats
    scale: float = 1.0

    @kernel
    def search(self, position: Position, allowed: int) -> None:
        tree = self.tree
        self.evaluator.begin(random_word(self.space.stream))
        self.extremes[:, 0], self.extremes[:, 1], self.scale = math.inf, -math.inf, 1.0
        tree.size = 0
        tree.add(0)
        tree.record(ROOT, 0.0)
        self._expand(ROOT, position, allowed)
        root = tree.nodes[ROOT]
        while root["proof"] != PROVEN and root["visits"] < MOST_VISITS and self.budget.spend():
            self._simulate(position)
        tree.report(self.result)

    @kernel(inline=True)
    def _simulate(self, position: Position) -> None:
        space, tree, node, ply = self.space, self.tree, ROOT, 0
        while tree.nodes[node]["visits"] and ply < self.budget.max_depth:
            if tree.nodes[node]["children"] == 0:
                # A full tree stops growing, and its leaves go on gathering results.
                is_full = tree.size + len(self.moves) > len(tree.nodes)
                if is_full or (space.has_chance and space.is_over(position)):
                    break
                self._expand(node, position, space.legal(position))
            node = self._select(node, ply)
            position = space.play(position, int(np.int64(tree.nodes[node]["action"])))
            ply += 1
            self.path[ply] = node
            if space.has_chance:
                node = self.reached[ply] = tree.outcome(node, space.key(position))
                if node == ROOT:
                    break

        is_over = space.is_over(position)
        if is_over:
            own = space.as_return(space.score(position))
            other = -own
        else:
            own = self.evaluator.expected_return(space, position, ply)
            other = -own if space.is_zero_sum else self.evaluator.waiters_value(own)
        self._back_up(ply, own, other, is_over & (not space.has_chance))

    @kernel(inline=True)
    def _select(self, parent: int, ply: int) -> int:
        space, nodes = self.space, self.tree.nodes
        if not space.has_scores and ply == 0 and self.scale < space.max_return:
            turn, rest = divmod(np.int64(nodes[ROOT]["visits"]), _TURN_TO_SURVEY)
            child = int(nodes[ROOT]["first_child"] + turn % nodes[ROOT]["children"])
            if rest == 0 and nodes[child]["proof"] != PROVEN:
                return child
        so_far = space.lower(ply, nodes[parent]["mean"])
        return self.tree.select(parent, self.exploration, self.scale, so_far)

    @kernel(inline=True)
    def _expand(self, node: int, position: Position, legal: int) -> None:
        self.tree.expand(node, self.moves[: self.space.shuffle(position, legal, self.moves)])

    @kernel(inline=True)
    def _back_up(self, last: int, own: float, other: float, is_exact: bool) -> None:
        """The values are the mover's and the waiter's, at the last ply and then at each above."""
        space, tree, nodes = self.space, self.tree, self.tree.nodes
        for ply in range(last, 0, -1):
            move, parent = self.path[ply], self.path[ply - 1]
            own, other = space.lift_both(ply, own, other)
            tree.record(move, own)
            if not space.is_zero_sum:
                visits = nodes[move]["visits"]
                tree.others[move] = (other + (visits - 1) * tree.others[move]) / visits
            if space.has_chance and self.reached[ply] != ROOT:
                tree.record(self.reached[ply], own)
            if is_exact:
                nodes[move]["mean"], nodes[move]["proof"] = own, PROVEN
                if not space.is_zero_sum:
                    tree.others[move] = other
                # Outside zero-sum, another move may earn as much and pay the player above less.
                if own >= space.max_return and (space.is_zero_sum or ply == 1):
                    continue
                # Nobody takes the greatest loss while another move is left.
                if own > -space.max_return or not space.is_zero_sum:
                    tree.note_proof(parent, move)
                is_exact = tree.are_all_proven(parent)
            if nodes[parent]["proof"] != OPEN:
                # The mover would take the sure value, and tried this move only to learn of it.
                sure = tree.sure_child(parent)
                value = nodes[sure]["mean"]
                if is_exact or value >= nodes[move]["mean"]:
                    own, other = value, -value if space.is_zero_sum else tree.others[sure]
        tree.record(ROOT, other)
        if is_exact:
            nodes[ROOT]["proof"] = PROVEN
        if not space.has_scores:
            self.scale = max(self._widen(0, own), self._widen(1, other), _LEAST_SCALE)

    @kernel(inline=True)
    def _widen(self, player: int, value: float) -> float:
        extremes = self.extremes[player]
        extremes[0], extremes[1] = min(extremes[0], value), max(extremes[1], value)
        return float(extremes[1] - extremes[0]) / 2


class GuidedMcts(Mcts):
    """PUCT: the priors say how much each move is explored."""

    tree: PuctTree
    priors: Priors

    @kernel(inline=True)
    def _expand(self, node: int, position: Position, legal: int) -> None:
        actions = self.moves[: self.space.shuffle(position, legal, self.moves)]
        first = self.tree.size
        self.tree.expand(node, actions)
        self.priors.weigh(position, actions)
        for index in range(len(actions)):
            self.tree.chances[first + index] = math.exp(self.priors.log_chances[index])


def _budget(
    simulations: int | None, depth: int | None, nodes: int | None, time: float | None
) -> Budget:
    if simulations is not None:
        if nodes is not None:
            raise PlygroundError("for mcts, nodes= is another name for simulations=: give only one")
        nodes = check_integer("simulations", simulations, 1, MOST_VISITS - 1)
    if nodes is None and time is None:
        nodes = DEFAULT_SIMULATIONS
    return make_budget(depth, nodes, time)


def make_tree_search(
    game: Game,
    fields: dict[str, Any],
    eval: str | None,
    options: Mapping[str, object],
    exploration: float = 1.0,
    priors: str | None = None,
) -> Mcts:
    """`fields` are those of a `Search`, and `options` the evaluator's."""
    space = fields["space"]
    if eval is None and "weights" not in options:
        eval = "rollout"
    if eval is not None and eval.lower() == "rollout":
        options = {"samples": 1, **options}
    guide = make_priors(priors, game, space, eval, options)
    # A simulation adds at most one position's moves, and one outcome of chance.
    most = min(game.action_count, space.width) + space.has_chance
    capacity = min(1 + most * fields["budget"].max_nodes, MOST_NODES) + space.width
    fields = fields | {
        "evaluator": make_evaluator(eval, game, options, space),
        "exploration": check_number("exploration", exploration, 1e-9, 1e6),
        "tree": make_tree(space, capacity, guide is not None),
        "path": np.zeros(MAX_DEPTH + 1, np.int64),
        "reached": np.zeros(MAX_DEPTH + 1, np.int64),
        "moves": np.zeros(space.width, np.int64),
        "extremes": np.zeros((2, 2)),
    }
    return Mcts(**fields) if guide is None else GuidedMcts(**fields, priors=guide)


def make_mcts(
    game: Game,
    *,
    simulations: int | None = None,
    depth: int | None = None,
    nodes: int | None = None,
    time: float | None = None,
    eval: str | None = None,
    exact: int = 0,
    book: str | bool = False,
    exploration: float = 1.0,
    priors: str | None = None,
    **evaluator_options: object,
) -> Searcher:
    """Monte Carlo tree search. A leaf is judged by one random playout, or else by `eval`."""
    fields = search_fields(game, _budget(simulations, depth, nodes, time), exact)
    search = make_tree_search(game, fields, eval, evaluator_options, exploration, priors)
    return Searcher(game, search).with_book(book)
