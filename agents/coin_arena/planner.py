"""`planner`: routes through several coins, round what the other player is likely to take."""

import statistics

import numpy as np

from plyground.agents.coin_arena.observation import ACTIONS, NOWHERE, make_observation
from plyground.agents.coin_arena.paths import NO_WAY
from plyground.agents.coin_arena.plan_inputs import (
    AFTER_ACTION,
    MOST_COINS,
    OTHER,
    OWN,
    PlanInputs,
    make_plan_inputs,
)
from plyground.agents.coin_arena.player import CoinAgent, CoinPolicy
from plyground.envs.arrays import Bytes, Floats, Words
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.coin_arena.rules import STAY
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import new_stream, random_gumbel
from plyground.support.errors import check_number

NO_COIN = -1
_LONGEST_ROUTE = 5


class Routes(Compiled):
    worths: Floats  # (coins, ticks from now): never rising, and 0 at `horizon`
    horizon: int = 0
    gaps: Words  # (coins + 1, coins): steps between coins; the last row is from the start

    best: float = 0.0
    first_coin: int = NO_COIN
    nodes: int = 0

    @kernel(inline=True)
    def worth(self, coin: int, tick: int) -> float:
        return float(self.worths[coin, min(tick, self.horizon)])

    @kernel(inline=True)
    def beat(self, level: float, coins: int) -> bool:
        """Whether a route, from the start in tick 1, is worth more than `level`. Sets `best`."""
        self.best, self.first_coin = max(level, 0.0), NO_COIN
        _extend(self, len(self.gaps) - 1, 1, (1 << coins) - 1, 0.0, _LONGEST_ROUTE, NO_COIN)
        return self.best > level


@kernel
def _extend(
    routes: Routes, at: int, tick: int, left: int, gathered: float, room: int, first_coin: int
) -> None:
    routes.nodes += 1
    # No coin can be worth more than it is by the direct way from here.
    gaps, bound, useful = routes.gaps[at], gathered, 0
    while left:
        coin, left = lowest_index(left), without_lowest(left)
        worth = routes.worth(coin, tick + gaps[coin])
        bound += worth
        useful |= (worth > 0) << coin
    untried = useful
    while untried and bound > routes.best:
        coin, untried = lowest_index(untried), without_lowest(untried)
        arrival, first = tick + gaps[coin], coin if first_coin == NO_COIN else first_coin
        total = gathered + routes.worth(coin, arrival)
        if total > routes.best:
            routes.best, routes.first_coin = total, first
        if room > 1:
            _extend(routes, coin, arrival, useful ^ (1 << coin), total, room - 1, first)


def make_routes(coins: int, longest_horizon: int) -> Routes:
    worths, gaps = np.zeros((coins, longest_horizon + 1)), np.zeros((coins + 1, coins), np.int64)
    return Routes(worths=worths, gaps=gaps)


# Tuned against `greedy` in the default arena. Lengths are in spans: the width plus the height.
_LOSS_OVER_A_SPAN, _REACH_IN_SPANS = 2.9, 0.36
# The chance, each tick, that the other keeps to its greedy route; that it leaves a coin in reach.
_KEEPS_TO_ROUTE, _LEAVES_A_COIN = 0.96, 0.95
# In coins of the mean value: ground after this move, ground at a coin, and any coin as such.
_GROUND_NOW, _GROUND_AT_COIN, _ANY_COIN = 1.0, 3.0, 0.2
# Coins off the route count a little, which keeps more plans open.
_OFF_ROUTE = 0.05
_LAST_TICKS = 10
# The other's next move is taken to be random this often, so that no cell in its reach seems safe.
_SURPRISE = 0.5
_CAUGHT_IN_A_DEAD_END, _STEPS_TO_SHUT_A_DEAD_END = 0.08, 3
_NOISE_ON_A_SHARED_CELL = 0.1
_UNSEEN_ARRIVALS = 0.6


class Planner(CoinPolicy):
    inputs: PlanInputs
    routes: Routes
    discount: float
    mean_value: float
    max_coins: int
    collision_penalty: float

    @kernel
    def think(self, mask: Bytes) -> int:
        arena, inputs, routes = self.arena, self.inputs, self.routes
        inputs.update()
        # Ground is worth nothing when no coin can appear on it.
        ground_value = self.mean_value * min(arena.ticks_left / _LAST_TICKS, 1.0)
        ground_value *= arena.coin_count < self.max_coins
        # Players who see one cell far would all make for the middle, and meet there unwarned.
        wanders = arena.sight == 1
        ground_value *= not wanders
        self._value_coins(ground_value)
        routes.nodes = 0
        chosen, best = STAY, -np.inf
        for action in range(ACTIONS):
            cell = arena.after(arena.own, action)
            if not mask[action] or (action != STAY and cell == arena.own and mask[STAY]):
                continue
            score = _GROUND_NOW * ground_value * inputs.ground[AFTER_ACTION + action]
            score -= self.collision_penalty * self._collision_chance(cell)
            # Without noise, two equal agents would never separate.
            if arena.own == arena.other or wanders:
                score += _NOISE_ON_A_SHARED_CELL * self.mean_value * random_gumbel(self.stream)
            for coin in range(inputs.count):
                routes.gaps[MOST_COINS, coin] = inputs.steps(coin, cell)
                score += _OFF_ROUTE * routes.worth(coin, 1 + inputs.steps(coin, cell))
            if routes.beat(best - score, inputs.count):
                chosen, best, coin = action, score + routes.best, routes.first_coin
                self.target = NOWHERE if coin == NO_COIN else inputs.cells[coin]
        return chosen

    @kernel(inline=True)
    def claims(self, cell: int) -> bool:
        return self.inputs.steps(OWN, cell) < self.inputs.steps(OTHER, cell)

    @kernel(inline=True)
    def nodes_spent(self) -> int:
        return self.routes.nodes

    @kernel
    def _value_coins(self, ground_value: float) -> None:
        """Tell `routes` what each coin is worth in each tick, and how far it is from the others."""
        arena, inputs, routes = self.arena, self.inputs, self.routes
        farthest = 0
        for coin in range(inputs.count):
            steps = inputs.steps(coin, arena.own)
            farthest = max(farthest, steps * (steps < NO_WAY))
        routes.horizon = min(farthest + arena.width + arena.height, arena.ticks_left + 1)
        for coin in range(inputs.count):
            cell, arrival = inputs.cells[coin], inputs.arrivals[coin]
            gain = _GROUND_AT_COIN * ground_value * (inputs.ground[coin] - inputs.ground[OWN])
            worth = max(arena.values[cell] + gain, 0.0) + _ANY_COIN * self.mean_value
            in_reach, spared = inputs.steps(OTHER, cell), 1 - _KEEPS_TO_ROUTE**arrival
            for tick in range(routes.horizon):
                routes.worths[coin, tick] = worth * (spared if tick >= arrival else 1.0)
                worth *= self.discount * (_LEAVES_A_COIN if tick >= in_reach else 1.0)
            routes.worths[coin, routes.horizon] = 0
            for other_coin in range(inputs.count):
                routes.gaps[coin, other_coin] = inputs.steps(other_coin, cell)

    @kernel(inline=True)
    def _collision_chance(self, cell: int) -> float:
        """Of a collision that costs, on moving to this cell or on being shut in there."""
        arena, inputs, chance, exits = self.arena, self.inputs, 0.0, 0
        if arena.rows[cell] == 0 or arena.columns[cell] == 0:
            return 0.0
        if arena.sight == 1 and cell != arena.own:
            # A player who is just out of sight can step there too.
            chance = _UNSEEN_ARRIVALS * (arena.players - 1 - arena.other_count) / len(arena.walls)
        for action in range(ACTIONS):
            exits += arena.after(cell, action) != cell
            for other in arena.others[: arena.other_count]:
                if arena.after(other, action) == cell:
                    # Only the nearest player's route is foreseen.
                    foreseen = (
                        (action == inputs.other_action) if other == arena.other else 1 / ACTIONS
                    )
                    chance += _SURPRISE / ACTIONS + (1 - _SURPRISE) * foreseen
        is_trap = exits == 1 and inputs.steps(OTHER, cell) <= _STEPS_TO_SHUT_A_DEAD_END
        return chance + _CAUGHT_IN_A_DEAD_END * is_trap


def make_planner(game: CoinArena) -> CoinAgent:
    """Plans a route through the coins that it can reach first, and keeps clear of the others."""
    arena, span = make_observation(game), game.width + game.height
    policy = Planner(
        arena=arena,
        stream=new_stream(0),
        inputs=make_plan_inputs(arena, round(_REACH_IN_SPANS * span)),
        routes=make_routes(MOST_COINS, game.width * game.height + span),
        discount=1 - _LOSS_OVER_A_SPAN / span,
        mean_value=statistics.fmean(game.coin_values),
        max_coins=game.max_coins,
        collision_penalty=game.collision_penalty,
    )
    return CoinAgent(game, policy)


def make_best(game: CoinArena, *, time: float | None = None) -> CoinAgent:
    """`planner`. It has no use for `time`: a move takes it microseconds."""
    if time is not None:
        check_number("time", time, 0, above=True)
    return make_planner(game)
