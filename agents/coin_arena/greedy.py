"""`greedy`: always to the nearest coin, whatever the other player does."""

from plyground.agents.coin_arena.observation import NOWHERE, make_observation
from plyground.agents.coin_arena.paths import UNREACHED, Paths, make_paths
from plyground.agents.coin_arena.player import CoinAgent, CoinPolicy
from plyground.envs.arrays import Bytes
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.coin_arena.rules import STAY
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import new_stream


class Greedy(CoinPolicy):
    paths: Paths

    @kernel(inline=True)
    def think(self, mask: Bytes) -> int:
        return self.head_for_nearest()

    @kernel
    def head_for_nearest(self) -> int:
        """Of the coins that it claims: the least Manhattan distance, then the highest value."""
        arena = self.arena
        self.paths.start()
        while True:
            target, least, highest = NOWHERE, arena.width + arena.height, 0.0
            for cell in arena.coins[: arena.coin_count]:
                distance, value = arena.manhattan(arena.own, cell), arena.values[cell]
                is_better = (distance < least) | ((distance == least) & (value > highest))
                if is_better & (value > 0) & self.claims(cell):
                    target, least, highest = cell, distance, value
            if target == NOWHERE:
                return STAY
            action = self.paths.first_move(target)
            if action != UNREACHED:
                self.target = target
                return action
            # Only a map that was given as text has a coin that is walled off.
            arena.values[target] = 0


def make_greedy(game: CoinArena) -> CoinAgent:
    """Heads for the nearest coin, and ignores the other player."""
    arena = make_observation(game)
    return CoinAgent(game, Greedy(arena=arena, stream=new_stream(0), paths=make_paths(arena)))
