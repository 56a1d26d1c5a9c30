"""Features for the coin arena: the coins that each move nears, and where the other may step."""

import numpy as np

from plyground.agents.coin_arena.observation import (
    ACTIONS,
    NOWHERE,
    ArenaObservation,
    make_observation,
)
from plyground.agents.compiled_agent import IMPOSSIBLE_POSITION
from plyground.agents.sb3.features import FeatureEncoder, put, put_choice
from plyground.envs.arrays import Array, Words
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.coin_arena.rules import STAY
from plyground.envs.compiled.kernel import kernel

OWN, OTHER = range(2)
_UNREACHED = 1 << 20
# Coins are totalled by their distance, and by the race for them: the observer is nearer, level or
# farther, and the coin is the nearest to the other player or it is not.
_DISTANCES, _RACES = 10, 6
_COINS = _DISTANCES * _RACES
_GAPS, _LAST_TICKS = 6, 8


class CoinArenaEncoder(FeatureEncoder):
    arena: ArenaObservation
    mean_value: float
    distances: Words  # (players, cells)
    first_moves: Words  # (players, cells): a bit for each action that starts a shortest path
    queue: Words

    @kernel
    def list_moves(self, observation: Array, actions: Words) -> int:
        for action in range(ACTIONS):
            actions[action] = action
        return ACTIONS if self.arena.read(observation) else IMPOSSIBLE_POSITION

    @kernel
    def describe(self, observation: Array, actions: Words, context: Array, moves: Array) -> None:
        arena, distances = self.arena, self.distances
        self.flood(OWN, arena.own)
        self.flood(OTHER, arena.other)
        coins, least = arena.coins[: arena.coin_count], _UNREACHED
        has_other = arena.other != NOWHERE
        for coin in coins[: len(coins) * has_other]:
            least = min(least, arena.manhattan(arena.other, coin))
        likely = 0
        for coin in coins:
            is_wanted = has_other and arena.manhattan(arena.other, coin) == least
            likely |= self.first_moves[OTHER, coin] * is_wanted
            race = 1 + np.sign(distances[OWN, coin] - distances[OTHER, coin]) + 3 * is_wanted
            slot = _DISTANCES * race + min(max(distances[OWN, coin], 1), _DISTANCES) - 1
            worth = arena.values[coin] / self.mean_value
            context[slot] += worth
            for action in range(ACTIONS):
                moves[action, slot] += worth * ((self.first_moves[OWN, coin] >> action) & 1)

        at = self.put_place(context, _COINS, arena.own)
        put(context, at, max(1 - arena.ticks_left / _LAST_TICKS, 0))
        for action in range(ACTIONS):
            features, cell = moves[action], arena.after(arena.own, action)
            at = self.put_place(features, _COINS, cell)
            at = put(features, at, cell == arena.own)
            self.put_risk(features, at, cell, likely if likely else 1 << STAY)

    @kernel
    def flood(self, player: int, origin: int) -> None:
        distances, first_moves, queue = self.distances[player], self.first_moves[player], self.queue
        distances[:] = _UNREACHED
        first_moves[:] = 0
        if origin == NOWHERE:
            return
        distances[origin], queue[0], head, tail = 0, origin, 0, 1
        while head < tail:
            cell, head = queue[head], head + 1
            for action in range(STAY + 1, ACTIONS):
                neighbour, farther = self.arena.after(cell, action), distances[cell] + 1
                queue[tail] = neighbour
                tail += distances[neighbour] == _UNREACHED
                distances[neighbour] = min(distances[neighbour], farther)
                ways = 1 << action if cell == origin else first_moves[cell]
                first_moves[neighbour] |= ways * (distances[neighbour] == farther)

    @kernel(inline=True)
    def put_place(self, features: Array, at: int, cell: int) -> int:
        """How far a cell is from the middle, and from the other player."""
        arena = self.arena
        down = abs(2 * arena.rows[cell] / (arena.height - 1) - 1)
        across = abs(2 * arena.columns[cell] / (arena.width - 1) - 1)
        at = put(features, put(features, at, down + across), max(down, across))
        at = put(features, at, min(self.distances[OTHER, cell], 2 * _GAPS) / _GAPS)
        return put_choice(features, at, self.distances[OTHER, cell], _GAPS)

    @kernel(inline=True)
    def put_risk(self, features: Array, at: int, cell: int, likely: int) -> None:
        """Whether another player can land on a cell, and the nearest would on its way to a coin."""
        arena, can, would = self.arena, False, False
        for other in arena.others[: arena.other_count]:
            for action in range(ACTIONS):
                meets = arena.after(other, action) == cell
                is_likely = (other == arena.other) & ((likely >> action) & 1 == 1)
                can, would = can | meets, would | (meets & is_likely)
        is_free = arena.rows[cell] == 0 or arena.columns[cell] == 0
        for meets in (can, would):
            at = put(features, put(features, at, meets and is_free), 2 * (meets and not is_free))


def make_encoder(game: CoinArena) -> CoinArenaEncoder:
    cells = game.width * game.height
    return CoinArenaEncoder(
        action_count=ACTIONS,
        context_size=_COINS + _GAPS + 4,
        move_size=_COINS + _GAPS + 8,
        arena=make_observation(game),
        mean_value=float(np.mean(game.coin_values)),
        distances=np.zeros((2, cells), np.int64),
        first_moves=np.zeros((2, cells), np.int64),
        queue=np.zeros(cells + 1, np.int64),
    )
