"""Isolation's evaluators: `reach`, and the heuristics of Udacity's course and Christine Payne.

Each heuristic is a weighted sum whose weights change with the number of blank squares, so all are
one compiled class with a table of weights, and trying another compiles nothing.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from plyground.agents.evaluators.evaluator import MOVER, Evaluator
from plyground.agents.isolation.regions import Jumps, longest_path, make_jumps
from plyground.envs.arrays import Array, Floats
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.isolation.game import Isolation
from plyground.envs.isolation.rules import MAX_SQUARES, UNPLACED, IsolationRules, Knights
from plyground.support.errors import check_number

# Larger weights could add up to more than a win.
_LARGEST_WEIGHT = 8.0


class Terms(NamedTuple):
    """The weights of one stage of the game. Distances are the player's own, from the centre.

    Attributes:
        lead: Of the player's moves less the other's.
        other_moves: Of the other's moves, on top of `lead`.
        distance: Of rows plus columns.
        squared: Of the squared distance.
        off_centre: Of the squared distance from a point half a square down and to the right.
        own_run: If not 0, add the player's longest path less one, from 1 up to this.
        run_lead: The same, less the other's.
    """

    lead: float = 0
    other_moves: float = 0
    distance: float = 0
    squared: float = 0
    off_centre: float = 0
    constant: float = 0
    own_run: int = 0
    run_lead: int = 0


_WEIGHTS = np.dtype(
    [("own", np.float64), ("other", np.float64), ("own_run", np.int64), ("other_run", np.int64)]
)


class Heuristic(Evaluator):
    """
    Attributes:
        weights: By blanks: each side's weight of moves, and the limit of its run.
        placement: (blanks, square) the part that depends only on where the player stands.
    """

    scale: ClassVar[float] = 4.0
    grain: ClassVar[float] = 0.25

    rules: IsolationRules
    weights: Array
    placement: Floats

    @kernel(inline=True)
    def evaluate(self, position: Knights, player: int) -> float:
        rules = self.rules
        own, other, blocked = position if player == MOVER else rules.swap_sides(position)
        blanks = rules.blanks(position)
        weights = self.weights[blanks]
        value = self.placement[blanks, own]
        value += weights["own"] * count_bits(rules.moves(own, blocked))
        value += weights["other"] * count_bits(rules.moves(other, blocked))
        if weights["own_run"]:
            value += _run(rules, own, blocked, weights["own_run"])
            if weights["other_run"]:
                value -= _run(rules, other, blocked, weights["other_run"])
        return float(value)


@kernel(inline=True)
def _run(rules: IsolationRules, square: int, blocked: int, limit: int) -> int:
    return max(1, longest_path(rules, square, blocked, limit + 1) - 1)


def _staged(game: Isolation, stages: Mapping[int, Terms]) -> Heuristic:
    """The first stage whose key is below the number of blanks applies; without one, 1."""
    rows, columns = np.divmod(np.arange(UNPLACED), game.width)
    offsets = np.array([rows - (game.height - 1) / 2, columns - (game.width - 1) / 2])
    weights = np.zeros(MAX_SQUARES + 1, _WEIGHTS)
    placement = np.zeros((MAX_SQUARES + 1, UNPLACED + 1))
    for blanks in range(MAX_SQUARES + 1):
        terms = next((stages[above] for above in stages if blanks > above), Terms(constant=1))
        own_run = terms.own_run or terms.run_lead
        weights[blanks] = terms.lead, terms.other_moves - terms.lead, own_run, terms.run_lead
        placement[blanks, :UNPLACED] = (
            terms.distance * abs(offsets)
            + terms.squared * offsets**2
            + terms.off_centre * (offsets - 0.5) ** 2
        ).sum(axis=0)
        placement[blanks] += terms.constant
    weights.flags.writeable = placement.flags.writeable = False
    return Heuristic(rules=game.rules, weights=weights, placement=placement)


def _weight(name: str, value: float) -> float:
    return check_number(name, value, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)


def make_open(game: Isolation) -> Heuristic:
    """Own moves."""
    return make_weighted(game, k=0)


def make_improved(game: Isolation) -> Heuristic:
    """The lead in moves: own less the other's."""
    return make_weighted(game, k=1)


def make_weighted(game: Isolation, *, k: float = 2.0) -> Heuristic:
    """Own moves less `k` times the other's."""
    return _staged(game, {0: Terms(lead=1, other_moves=1 - _weight("k", k))})


def make_diff_dist_sum(game: Isolation, *, w: float = 0.3) -> Heuristic:
    """The lead in moves, plus `w` times the distance from the centre."""
    return _staged(game, {0: Terms(lead=1, distance=_weight("w", w))})


def make_diff_sqdist(game: Isolation, *, w: float = 0.2) -> Heuristic:
    """The lead in moves, plus `w` times the squared distance from the centre."""
    return _staged(game, {0: Terms(lead=1, squared=_weight("w", w))})


def _fixed(summary: str, stages: dict[int, Terms]) -> Callable[[Isolation], Heuristic]:
    """The factory of a heuristic that has no options."""
    factory = partial(lambda stages, game: _staged(game, stages), stages)
    factory.__doc__ = summary
    return factory


make_center = _fixed("The squared distance from the centre.", {0: Terms(off_centre=1)})
make_diff_dist = _fixed(
    "The lead in moves early on, and then the distance from the centre.",
    {30: Terms(lead=1), 0: Terms(distance=1)},
)
make_dist_diff = _fixed(
    "The distance from the centre early on, and then the lead in moves.",
    {30: Terms(distance=1), 0: Terms(lead=1)},
)
make_custom = _fixed(
    "By stage: the distance from the centre, the lead in moves, and longest paths.",
    {
        40: Terms(distance=1, lead=1 / 8),
        24: Terms(lead=1, distance=1 / 8),
        16: Terms(own_run=4, lead=1 / 5),
        1: Terms(run_lead=6, lead=1 / 5),
    },
)
make_custom_2 = _fixed(
    "By stage: the squared distance, the lead in moves, and its own longest path.",
    {34: Terms(squared=1), 16: Terms(lead=1), 0: Terms(own_run=6, lead=1 / 4)},
)
make_next_step = _fixed(
    "Its longest path and the edges early on; then the lead in paths, and the centre.",
    {20: Terms(own_run=5, distance=1 / 5), 1: Terms(run_lead=5, distance=-1 / 5)},
)
make_stage = _fixed(
    "Five stages, which shift from the distance to the lead in moves and on to paths.",
    {
        40: Terms(distance=1, lead=1 / 2),
        30: Terms(lead=1, distance=1 / 4),
        20: Terms(lead=1, distance=1 / 8),
        16: Terms(own_run=3, lead=1 / 5),
        1: Terms(run_lead=7, lead=1 / 5),
    },
)
make_mod_stages = _fixed(
    "As `stage`, with other bounds and longer paths.",
    {
        40: Terms(distance=1),
        30: Terms(lead=1, distance=1 / 2),
        17: Terms(lead=1),
        16: Terms(own_run=6, lead=1 / 5),
        1: Terms(run_lead=6, lead=1 / 5),
    },
)
make_adv_stages = _fixed(
    "The lead in moves near the centre, and from 16 blank squares on, longest paths.",
    {
        44: Terms(constant=1),
        16: Terms(lead=1, distance=-1 / 2),
        8: Terms(own_run=5, lead=1 / 5),
        1: Terms(run_lead=5, lead=1 / 5),
    },
)
make_diff_late_game = _fixed(
    "The lead in moves near the centre, then in longest paths, and at last in moves.",
    {
        44: Terms(constant=1),
        24: Terms(lead=1, distance=-1 / 2),
        11: Terms(run_lead=5, lead=1 / 5),
        0: Terms(lead=1),
    },
)


class Reach(Evaluator):
    scale: ClassVar[float] = 16.0

    rules: IsolationRules
    jumps: Jumps

    @kernel(inline=True)
    def evaluate(self, position: Knights, player: int) -> float:
        own, other, blocked = position
        lead = self.room(own, blocked) - self.room(other, blocked)
        return float(lead if player == MOVER else -lead)

    @kernel(inline=True)
    def room(self, square: int, blocked: int) -> int:
        second = self.jumps.spread(self.rules.moves(square, blocked)) & ~blocked
        third = self.jumps.spread(second) & ~blocked
        return count_bits(second) + count_bits(third)


def make_reach(game: Isolation) -> Reach:
    """The lead in squares that can be reached in two moves, and in three."""
    return Reach(rules=game.rules, jumps=make_jumps(game.rules))


class _CourseRules(IsolationRules):
    @kernel(inline=True)
    def score(self, position: Knights) -> int:
        return -1


class CourseIsolation(Isolation):
    """The same game, but to a search all losses are alike, and so are all wins.

    So a search that sees a forced loss plays any move, where ours resists for as long as it can.
    That is worth about five points against a random player.
    """

    def __init__(self) -> None:
        super().__init__()
        self.rules = _CourseRules(width=self.width, height=self.height, reach=self.rules.reach)
