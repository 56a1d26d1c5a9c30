"""What `planner` knows before it plans: the coins that matter, and how far everything is."""

import numpy as np

from plyground.agents.coin_arena.observation import ACTIONS, NOWHERE, ArenaObservation
from plyground.agents.coin_arena.paths import NO_WAY, SOURCES, Distances, least, make_distances
from plyground.envs.arrays import Array, Floats, Words
from plyground.envs.coin_arena.rules import STAY
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.lanes import positive_part, repeat, store, to_float32
from plyground.envs.compiled.objects import Compiled

MOST_COINS = 12
# The sources of distances: each coin, then where each action leads, and then the other players.
AFTER_ACTION = MOST_COINS
OWN, OTHER = AFTER_ACTION + STAY, AFTER_ACTION + ACTIONS

# A head start of this many steps makes a cell wholly a player's own, and as many behind, lost.
_SURE_LEAD = 3


class PlanInputs(Compiled):
    arena: ArenaObservation
    distances: Distances
    reach: int  # how far away a coin that appears is still of use

    count: int = 0
    cells: Words  # by coin
    appeals: Floats  # by place in `arena.coins`
    arrivals: Words  # by coin: in how many ticks the nearest other takes it, if it is greedy
    other_action: int = STAY
    ground: Array  # by source: the share of new coins that a player there would get, roughly

    @kernel(inline=True)
    def steps(self, source: int, cell: int) -> int:
        return int(self.distances.steps[cell, source])

    @kernel
    def update(self) -> None:
        arena, steps = self.arena, self.distances.steps
        self._pick_coins()
        self.distances.clear()
        for coin in range(self.count):
            steps[self.cells[coin], coin] = 0
        for action in range(ACTIONS):
            steps[arena.after(arena.own, action), AFTER_ACTION + action] = 0
        for cell in arena.others[: arena.other_count]:
            steps[cell, OTHER] = 0
        self.distances.spread()
        self._follow_other()
        self._measure_ground()

    @kernel(inline=True)
    def _pick_coins(self) -> None:
        """If there are too many, those with the most value for their distance."""
        arena, appeals = self.arena, self.appeals[: self.arena.coin_count]
        for place in range(len(appeals)):
            cell = arena.coins[place]
            appeals[place] = arena.values[cell] / (1 + arena.manhattan(arena.own, cell))
        self.count = min(len(appeals), MOST_COINS)
        for coin in range(self.count):
            best = 0
            for place in range(len(appeals)):
                best = place if appeals[place] > appeals[best] else best
            self.cells[coin], appeals[best] = arena.coins[best], -1

    @kernel(inline=True)
    def _follow_other(self) -> None:
        arena, arrivals = self.arena, self.arrivals
        arrivals[:] = NO_WAY
        self.other_action, at, ticks = STAY, arena.other, 0
        for _ in range(0 if at == NOWHERE else self.count):
            coin = self._nearest_left(at)
            if coin < 0:
                return
            if ticks == 0:
                self.other_action = self._action_towards(coin, at)
            ticks += max(self.steps(coin, at), 1)
            at, arrivals[coin] = self.cells[coin], min(ticks, NO_WAY - 1)

    @kernel(inline=True)
    def _action_towards(self, coin: int, at: int) -> int:
        for action in range(ACTIONS):
            if self.steps(coin, self.arena.after(at, action)) < self.steps(coin, at):
                return action
        return STAY

    @kernel(inline=True)
    def _nearest_left(self, at: int) -> int:
        """The coin that `greedy` would go to next, or -1."""
        arena, nearest, best = self.arena, -1, (NO_WAY, 0.0)
        for coin in range(self.count):
            cell = self.cells[coin]
            rank = arena.manhattan(at, cell), -1.0 * arena.values[cell]
            if self.arrivals[coin] == NO_WAY and self.steps(coin, at) < NO_WAY and rank < best:
                nearest, best = coin, rank
        return nearest

    @kernel(inline=True)
    def _measure_ground(self) -> None:
        """Each cell counts for more the nearer it is, and the farther from the other player."""
        distances, cells = self.distances, len(self.arena.walls)
        like = distances.at(0)
        reach, whole = repeat(self.reach, like), repeat(2 * _SURE_LEAD, like)
        total = to_float32(repeat(0, like))
        for cell in range(cells):
            steps = distances.at(cell)
            lead = repeat(self.steps(OTHER, cell) + _SURE_LEAD, like) - steps
            total += to_float32(positive_part(reach - steps) * least(positive_part(lead), whole))
        store(self.ground, 0, total * repeat(1 / (2 * _SURE_LEAD * self.reach * cells), total))


def make_plan_inputs(arena: ArenaObservation, reach: int) -> PlanInputs:
    return PlanInputs(
        arena=arena,
        distances=make_distances(arena),
        reach=reach,
        cells=np.zeros(MOST_COINS, np.int64),
        appeals=np.zeros(len(arena.walls)),
        arrivals=np.zeros(MOST_COINS, np.int64),
        ground=np.zeros(SOURCES, np.float32),
    )
