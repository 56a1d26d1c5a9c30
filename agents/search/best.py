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
from plyground.agents.spaces.space import AS_PAID, AT_ANY_COST, FOR_GAIN, Space
from plyground.envs.arrays import Floats, Words
from plyground.envs.board_game import GridGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.host import nanoseconds
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, check_integer, check_number

DEFAULT_SECONDS = 0.1

_UNKNOWN, _LEAST_LOSS = 1e30, 1e-30
# The search for a win may take a large share of the time for its first few plies, and then little.
_SHORT_PLIES, _SHORT_SHARE, _LONG_SHARE = 3, 0.25, 0.03
# The search for a forced loss gets this share even where a long playout has overrun the clock.
_LOSS_SHARE = 0.1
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
    best if the opponent can force something worse. Where the game is not zero-sum, that must also
    pay the opponent more than the tree expects.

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
        space, budget, result = self.space, self.budget, self.result
        space.oppose(AT_ANY_COST)
        forced, forcing, plies = self._force(position, allowed)
        if not space.has_scores and result.proven and forced < 0:
            self._delay_loss(position, allowed, forcing, forced)
        if not result.proven:
            # A forced loss is about as costly to find as a forced win.
            reserve = min(max(budget.share_spent(), _LONG_SHARE), _SHORT_SHARE)
            budget.allow(1 - reserve)
            space.oppose(AS_PAID)
            self.sampler.search(position, allowed)
            if not result.proven:
                budget.allow(1.0)
                at_least = nanoseconds() + int(min(reserve, _LOSS_SHARE) * budget.max_nanoseconds)
                budget.deadline = max(budget.deadline, at_least)
                space.oppose(FOR_GAIN)
                self._avoid_losses(position, plies + _MORE_PLIES)
            is_as_good = forced == result.value > 0 and (space.is_zero_sum or not result.proven)
            if forced > result.value or is_as_good:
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
            self.budget.allow(_SHORT_SHARE if depth <= _SHORT_PLIES else _LONG_SHARE)
            for action in tactics.moves[0, :count]:
                if result.proven or not self.budget.spend():
                    break
                value = negamax(tactics, space.play(position, action), depth - 1, 1, best, math.inf)
                if value > best and not self.budget.exhausted:
                    best, best_action = value, action
                    result.proven = space.as_return(best) >= space.max_return
            if not tactics.guessed and not self.budget.exhausted:
                # An opponent who is out for its own return may leave the mover more.
                result.proven |= space.is_zero_sum
                break
        if best == -_UNKNOWN / 2:
            return -math.inf, best_action, depth
        result.choose(best_action, space.as_return(best))
        return result.value, best_action, depth

    @kernel(inline=True)
    def _delay_loss(self, position: Position, allowed: int, action: int, value: float) -> None:
        """`action` takes the loss soonest, where deepening without a horizon takes it latest."""
        result = self.result
        self.horizon.value, result.proven = 0.0, False
        self.budget.allow(1.0)
        self.tactics.deepen(position, allowed)
        if not result.proven:
            result.choose(action, value)
        result.proven = True

    @kernel(inline=True)
    def _sure_worth(self, value: float, least: float) -> float:
        """A sure loss goes behind every move that is not expected to lose more, whatever doubt."""
        return value - 2 * self.sampler.scale if value <= least else value

    @kernel(inline=True)
    def _avoid_losses(self, position: Position, most_plies: int) -> None:
        space, tactics, result, tree = self.space, self.tactics, self.result, self.sampler.tree
        first, count = tree.nodes[ROOT]["first_child"], tree.nodes[ROOT]["children"]
        nodes, worth, plies = tree.nodes[first:], self.worth, self.plies
        chosen, least = 0, -_LEAST_LOSS
        for index in range(count):
            chosen = index if nodes[index]["action"] == result.line[0] else chosen
            least = min(least, nodes[index]["mean"])
        for index in range(count):
            mean = nodes[index]["mean"]
            # A mean of few visits is likely too high, and no move may pass the tree's choice.
            guess = mean - self.sampler.scale / math.sqrt(1 + nodes[index]["visits"])
            guess = self._sure_worth(mean, least) if nodes[index]["proof"] == PROVEN else guess
            worth[index], plies[index] = min(guess, result.value), 0
        worth[chosen], tested, survived = result.value, chosen, 0
        self.horizon.value = _UNKNOWN
        tactics.begin_search()
        while plies[tested] < most_plies and self.budget.spend():
            node, depth = nodes[tested], plies[tested]
            child = space.play(position, int(np.int64(node["action"])))
            # A move that lost every playout is still not lost by force.
            estimate = max(node["mean"], np.nextafter(least, 0.0))
            if not space.is_zero_sum:
                theirs = tree.others[first + tested] if node["visits"] else 0.0
                estimate = min(estimate, np.nextafter(-theirs, 0.0))
            value = negamax(tactics, child, depth, 1, -math.inf, estimate)
            if self.budget.exhausted:
                break
            plies[tested] += 1
            if value < estimate:
                node["mean"] = min(node["mean"], space.as_return(value))
                worth[tested] = min(worth[tested], self._sure_worth(node["mean"], least))
            elif plies[tested] > survived:
                chosen, survived = tested, plies[tested]
            # Of two losses, the one that took more plies to find comes later.
            for index in range(count):
                if (worth[index], plies[index]) > (worth[tested], plies[tested]):
                    tested = index
        chosen = tested if plies[tested] >= survived else chosen
        if nodes[chosen]["action"] != result.line[0] or nodes[chosen]["mean"] != result.value:
            result.choose(nodes[chosen]["action"], nodes[chosen]["mean"])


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


def seconds_a_move(game: Game, time: float, clock: float | None) -> float:
    """From `time=` or `clock=`, a usual move's seconds, which tables and solvers are sized for."""
    check_number("time", time, 0, above=True)
    if clock is None:
        return time
    if time != DEFAULT_SECONDS:
        raise PlygroundError("give either time, for a move, or clock, for a whole game")
    if not isinstance(game, GridGame):
        raise PlygroundError(f"clock= needs a game on a grid, and {game.name} is not: give time=")
    return check_number("clock", clock, 0, 10**7, above=True) / game.usual_moves()


def make_best(
    game: Game,
    *,
    time: float = DEFAULT_SECONDS,
    clock: float | None = None,
    book: str | bool | None = None,
    threads: int = 1,
) -> Searcher:
    """The strongest search for the game: alpha-beta if it has an evaluator, and else mcts."""
    searcher = _make_strongest(game, seconds_a_move(game, time, clock), threads)
    return searcher.with_book(book).with_clock(clock)


def _make_strongest(game: Game, time: float, threads: int) -> Searcher:
    profile, exact = profile_of(game), 0
    evaluator = profile.learned_evaluator or profile.default_evaluator
    check_integer("threads", threads, 1, MOST_THREADS)
    if game.chance or (not game.zero_sum and evaluator != "none"):
        fields = search_fields(game, make_budget(None, None, time))
        search = make_tree_search(game, fields, None if evaluator == "none" else evaluator, {})
        return Searcher(game, search)
    if profile.solver_reach is not None and game.zero_sum:
        in_a_second, growth = profile.solver_reach
        empties = in_a_second + math.log(time, growth)
        exact = min(max(round(empties), 1), math.prod(game.observation_shape[:2]))
    elif evaluator == "none":
        # Random playouts say more about a position than no evaluator at all.
        return _make_guarded_mcts(game, time)
    return make_alphabeta(game, time=time, eval=evaluator, exact=exact, threads=threads)
