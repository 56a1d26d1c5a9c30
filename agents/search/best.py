"""`best`: the strongest search that a game's traits and profile allow, given seconds a move."""

import math
from typing import ClassVar

import numpy as np

from plyground.agents.evaluators.evaluator import MOVER, Evaluator
from plyground.agents.profile import profile_of
from plyground.agents.search.alphabeta import AlphaBeta, make_alphabeta
from plyground.agents.search.budget import make_budget
from plyground.agents.search.mcts import Mcts, make_tree_search
from plyground.agents.search.negamax import negamax, negamax_fields
from plyground.agents.search.searcher import Search, Searcher, search_fields
from plyground.agents.search.team import MOST_THREADS
from plyground.agents.search.uct_tree import PROVEN, ROOT
from plyground.agents.spaces.space import Space
from plyground.agents.spaces.traits import NO_CHANCE, ZERO_SUM, is_searchable
from plyground.envs.arrays import Floats, Words
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.support.errors import check_integer, check_number

DEFAULT_SECONDS = 0.1

_UNKNOWN = 1e30
# The shares of the time after which the search for a win, and then the tree search, must end.
_WIN_SHARE, _TREE_SHARE = 0.2, 0.8
# The search for a forced loss goes this much deeper than that for a win got.
_MORE_PLIES = 3
_MOST_PLIES = 12


class Horizon(Evaluator):
    """The worst or the best for the searcher, so that a search finds only what is forced."""

    orders_moves: ClassVar[bool] = False

    value: float = 0.0

    @kernel(inline=True)
    def leaf_value(self, space: Space, position: Position, ply: int) -> float:
        return self.value if space.searcher(ply) == MOVER else -self.value


class GuardedMcts(Search):
    """A tree search between two alpha-beta searches, which see the short lines that it may miss.

    The first finds what the mover can force. The second tests the tree's choice, and the next
    best if the opponent can force something worse.

    Attributes:
        tactics: Shares this search's space and budget with `sampler`.
        worth: By the root's child, its estimate, or less once that is refuted.
        plies: By the root's child, how deep it has been tested.
    """

    tactics: AlphaBeta
    horizon: Horizon
    sampler: Mcts
    worth: Floats
    plies: Words

    @kernel
    def search(self, position: Position, allowed: int) -> None:
        budget, result = self.budget, self.result
        budget.allow(_WIN_SHARE)
        forced, forcing, plies = self._force(position, allowed)
        if not result.proven:
            budget.allow(_TREE_SHARE)
            self.sampler.search(position, allowed)
            if not result.proven:
                budget.allow(1.0)
                self._avoid_losses(position, plies + _MORE_PLIES)
            if forced > result.value or (forced == result.value and forced > 0):
                result.choose(forcing, forced)
        result.depth = result.length

    @kernel(inline=True)
    def _force(self, position: Position, allowed: int) -> tuple[float, int, int]:
        """The most that the mover is sure of, the move that gets it soonest, and the depth seen."""
        space, tactics, result = self.space, self.tactics, self.result
        self.horizon.value = -_UNKNOWN
        tactics.begin_search()
        count = space.shuffle(position, allowed, tactics.moves[0])
        best, best_action, depth = -_UNKNOWN / 2, result.line[0], 0
        while depth < _MOST_PLIES and not result.proven and not self.budget.exhausted:
            depth, tactics.guessed = depth + 1, False
            for action in tactics.moves[0, :count]:
                if result.proven or not self.budget.spend():
                    break
                value = negamax(tactics, space.play(position, action), depth - 1, 1, best, math.inf)
                if value > best and not self.budget.exhausted:
                    best, best_action = value, action
                    result.proven = space.as_return(best) >= space.max_return
            result.proven |= not tactics.guessed and not self.budget.exhausted
        if best == -_UNKNOWN / 2:
            return -math.inf, best_action, depth
        result.choose(best_action, space.as_return(best))
        return result.value, best_action, depth

    @kernel(inline=True)
    def _avoid_losses(self, position: Position, most_plies: int) -> None:
        space, tactics, result, tree = self.space, self.tactics, self.result, self.sampler.tree
        first, count = tree.nodes[ROOT]["first_child"], tree.nodes[ROOT]["children"]
        nodes, worth, plies = tree.nodes[first:], self.worth, self.plies
        chosen = 0
        for index in range(count):
            chosen = index if nodes[index]["action"] == result.line[0] else chosen
            # A mean of few visits is likely too high, and no move may pass the tree's choice.
            doubt = self.sampler.scale / math.sqrt(1 + nodes[index]["visits"])
            doubt *= nodes[index]["proof"] != PROVEN
            worth[index], plies[index] = min(nodes[index]["mean"] - doubt, result.value), 0
        worth[chosen], tested, survived = result.value, chosen, 0
        self.horizon.value = _UNKNOWN
        tactics.begin_search()
        while plies[tested] < most_plies and self.budget.spend():
            action, depth = int(np.int64(nodes[tested]["action"])), plies[tested]
            estimate = max(nodes[tested]["mean"], worth[tested])
            value = negamax(tactics, space.play(position, action), depth, 1, -math.inf, estimate)
            if self.budget.exhausted:
                break
            plies[tested] += 1
            if value < estimate:
                worth[tested] = min(worth[tested], space.as_return(value))
            elif plies[tested] > survived:
                survived = plies[tested]
                if tested != chosen:
                    chosen = tested
                    result.choose(action, nodes[tested]["mean"])
            for index in range(count):
                tested = index if worth[index] > worth[tested] else tested
        if tested != chosen and plies[tested] >= plies[chosen]:
            result.choose(nodes[tested]["action"], worth[tested])


def _make_guarded_mcts(game: Game, time: float) -> Searcher:
    fields, horizon = search_fields(game, make_budget(None, None, time)), Horizon()
    search = GuardedMcts(
        **fields,
        tactics=AlphaBeta(**negamax_fields(fields, horizon)),
        horizon=horizon,
        sampler=make_tree_search(game, fields, None, {}),
        worth=np.zeros(fields["space"].width),
        plies=np.zeros(fields["space"].width, np.int64),
    )
    return Searcher(game, search)


def make_best(game: Game, *, time: float = DEFAULT_SECONDS, threads: int = 1) -> Searcher:
    """The strongest search for the game: alpha-beta if it has an evaluator, and else mcts."""
    profile, exact = profile_of(game), 0
    evaluator = profile.learned_evaluator or profile.default_evaluator
    check_number("time", time, 0, above=True)
    check_integer("threads", threads, 1, MOST_THREADS)
    if not is_searchable(game, NO_CHANCE, ZERO_SUM):
        fields = search_fields(game, make_budget(None, None, time))
        search = make_tree_search(game, fields, None if evaluator == "none" else evaluator, {})
        return Searcher(game, search)
    if profile.solver_reach is not None:
        in_a_second, growth = profile.solver_reach
        empties = in_a_second + math.log(time, growth)
        exact = min(max(round(empties), 1), math.prod(game.observation_shape[:2]))
    elif evaluator == "none":
        # Random playouts say more about a position than no evaluator at all.
        return _make_guarded_mcts(game, time)
    return make_alphabeta(game, time=time, eval=evaluator, exact=exact, threads=threads)
