"""The best route through a few coins whose worth falls with time, by branch and bound."""

import numpy as np

from plyground.envs.arrays import Floats, Words
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled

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
