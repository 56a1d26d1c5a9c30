"""An opponent that runs at the other player, to see how that one gives way."""

from plyground.agents.coin_arena.observation import make_observation
from plyground.agents.coin_arena.paths import UNREACHED, Paths, make_paths
from plyground.agents.coin_arena.player import CoinAgent, CoinPolicy
from plyground.envs.arrays import Bytes
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.coin_arena.rules import STAY
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import new_stream


class Pursuer(CoinPolicy):
    paths: Paths

    @kernel(inline=True)
    def think(self, mask: Bytes) -> int:
        self.target = self.arena.other
        self.paths.start()
        action = self.paths.first_move(self.target)
        return STAY if action == UNREACHED else action


def make_pursuer(game: CoinArena) -> CoinAgent:
    """Takes a shortest path to the cell where the other player now stands."""
    arena = make_observation(game)
    return CoinAgent(game, Pursuer(arena=arena, stream=new_stream(0), paths=make_paths(arena)))
