"""`mcts` for any game: UCT with a solver, and with a node for each outcome of chance."""

import math
from functools import partial

import numpy as np

from plyground.agents.profile import profile_of
from plyground.agents.search.best import DEFAULT_SECONDS
from plyground.agents.search.budget import MAX_DEPTH, Budget
from plyground.agents.search.general.searcher import (
    GeneralSearch,
    GeneralSearcher,
    Guess,
    build_search,
    make_guess,
)
from plyground.agents.search.mcts import mcts_budget
from plyground.agents.search.simulator import OVER, payoffs_of
from plyground.agents.search.uct_tree import MOST_VISITS, ROOT, UNPROVEN, UctTree
from plyground.envs.arrays import Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.support.errors import check_number

_MOST_NODES = 1 << 23
# The root is in slot 0, a simulation walks on in this one, and its playout in the next.
_WALKER = 1

# `UctTree`'s node, wide enough for any number of actions. In a game of chance, a move's node
# starts a chain of the outcomes that it has led to, linked by `next` and told apart by `key`.
_NODE = np.dtype(
    [
        ("mean", np.float64),
        ("key", np.int64),
        ("doubt", np.float32),
        *((name, np.int32) for name in ("visits", "first_child", "children", "action", "next")),
        ("proof", np.int8),
    ],
    align=True,
)


class GeneralMcts(GeneralSearch):
    """One simulation is one node of the budget.

    Attributes:
        scale: The value that counts as a sure win, or for an evaluator as a clear lead.
        path: The nodes of the current simulation. `seats` has the player who moved into each.
    """

    tree: UctTree
    exploration: float
    has_chance: bool
    scale: float
    path: Words
    seats: Words
    actions: Words

    @kernel
    def search(self, allowed: Words) -> None:
        tree = self.tree
        tree.size, self.seats[0] = 0, 1 - self.seat
        tree.add(0)
        tree.record(ROOT, 0.0)
        tree.expand(ROOT, allowed)
        root = tree.nodes[ROOT]
        while root["proof"] == UNPROVEN and root["visits"] < MOST_VISITS and self.budget.spend():
            self._simulate()
        tree.report(self.result)

    @kernel(inline=True)
    def _simulate(self) -> None:
        simulator, tree = self.simulator, self.tree
        node, slot, seat, lead, last, drawn = ROOT, 0, self.seat, 0.0, 0, -1
        for _ in range(self.budget.max_depth):
            if seat == OVER or tree.nodes[node]["visits"] == 0:
                break
            if tree.nodes[node]["children"] == 0:
                # A full tree stops growing, and its leaves go on gathering results.
                if tree.size + len(self.actions) > len(tree.nodes):
                    break
                actions = self.actions[: simulator.legal(slot, self.actions)]
                self.shuffle(actions)
                tree.expand(node, actions)
            node, prefers_draw = tree.select(node, self.exploration)
            drawn = last if prefers_draw else drawn
            action = int(np.int64(tree.nodes[node]["action"]))
            lead += simulator.play(slot, _WALKER, action, self.stream)
            slot, last = _WALKER, last + 1
            self.path[last], self.seats[last] = node, seat
            if self.has_chance:
                node, last = self._outcome(node, simulator.key(slot)), last + 1
                self.path[last], self.seats[last] = node, seat
            seat = simulator.mover(slot)
            if node == ROOT:
                last -= 1
                break
        self._back_up(last, self._value(lead, slot, seat == OVER), drawn, seat == OVER)

    @kernel
    def _outcome(self, move: int, key: int) -> int:
        """The node of one outcome of a move, or `ROOT` if it is new and the tree is full."""
        tree = self.tree
        if tree.nodes[move]["visits"] == 0:
            tree.nodes[move]["next"] = ROOT
        node = int(np.int64(tree.nodes[move]["next"]))
        while node != ROOT and tree.nodes[node]["key"] != key:
            node = int(np.int64(tree.nodes[node]["next"]))
        if node == ROOT and tree.size < len(tree.nodes):
            node = tree.size
            tree.add(0)
            tree.nodes[node]["key"], tree.nodes[node]["next"] = key, tree.nodes[move]["next"]
            tree.nodes[move]["next"] = node
        return node

    @kernel(inline=True)
    def _value(self, lead: float, slot: int, is_over: bool) -> float:
        """From -1 to 1, for seat 0."""
        guess = 0.0 if is_over else self.guess(slot)
        if not self.pays_at_end:
            return min(max((lead + guess) / self.scale, -1.0), 1.0)
        if is_over:
            return float(np.sign(lead))
        return math.tanh(guess / self.scale) if self.function else guess

    @kernel(inline=True)
    def _back_up(self, last: int, value: float, drawn: int, is_over: bool) -> None:
        """From place `drawn` of the path up, the result counts as a draw."""
        tree, path, seats = self.tree, self.path, self.seats
        if is_over and self.pays_at_end and not self.has_chance:
            tree.nodes[path[last]]["proof"] = value * (1 - 2 * seats[last])
        for place in range(last, -1, -1):
            node = tree.nodes[path[place]]
            if place < last and tree.nodes[path[place + 1]]["proof"] != UNPROVEN:
                tree.prove(path[place])
                # `prove` assumes that the players alternate.
                if seats[place] == seats[place + 1] and node["proof"] != UNPROVEN:
                    node["proof"] = -node["proof"]
            tree.record(path[place], value * (1 - 2 * seats[place]) if place > drawn else 0.0)


def _make_search(game: Game, budget: Budget, guess: Guess, exploration: float) -> GeneralSearch:
    payoffs, width = payoffs_of(game), game.action_count
    capacity = min((width + 1) * budget.max_nodes, _MOST_NODES) + width + 1
    return build_search(
        GeneralMcts,
        game,
        budget,
        guess,
        _WALKER + 2,
        tree=UctTree(nodes=np.zeros(capacity, _NODE)),
        exploration=exploration,
        has_chance=game.chance,
        scale=guess.scale if payoffs.at_end else payoffs.largest,
        path=np.zeros(2 * MAX_DEPTH + 1, np.int64),
        seats=np.zeros(2 * MAX_DEPTH + 1, np.int64),
        actions=np.zeros(width, np.int64),
    )


def make_mcts(
    game: Game,
    *,
    simulations: int | None = None,
    depth: int | None = None,
    nodes: int | None = None,
    time: float | None = None,
    eval: str = "rollout",
    exploration: float = 1.0,
    **evaluator_options: object,
) -> GeneralSearcher:
    """Monte Carlo tree search. A leaf is judged by one random playout, or else by `eval`."""
    if eval.lower() == "rollout":
        evaluator_options.setdefault("samples", 1)
    budget = mcts_budget(simulations, depth, nodes, time)
    guess = make_guess(eval, game, evaluator_options)
    exploration = check_number("exploration", exploration, 1e-9, 1e6)
    return GeneralSearcher(game, partial(_make_search, game, budget, guess, exploration))


def make_best(game: Game, *, time: float = DEFAULT_SECONDS) -> GeneralSearcher:
    """`mcts` for `time` seconds a move, with the game's evaluator if it has one."""
    evaluator = profile_of(game).default_evaluator
    return make_mcts(game, time=time, eval="rollout" if evaluator == "none" else evaluator)
