"""How the players meet: an opponent that seeks the other out, and the tracks of their games."""

from typing import NamedTuple

import numpy as np

from plyground.agents.coin_arena.observation import NOWHERE, make_observation
from plyground.agents.coin_arena.paths import UNREACHED, Paths, make_paths
from plyground.agents.coin_arena.player import CoinAgent, CoinPolicy
from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.coin_arena.rules import STAY, CoinArenaRules
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import new_stream


class Pursuer(CoinPolicy):
    paths: Paths

    @kernel(inline=True)
    def think(self, mask: Bytes) -> int:
        self.target = self.arena.other
        if self.target == NOWHERE:
            return STAY
        self.paths.start()
        action = self.paths.first_move(self.target)
        return STAY if action == UNREACHED else action


def make_pursuer(game: CoinArena) -> CoinAgent:
    """Takes a shortest path to the cell where the other player now stands."""
    arena = make_observation(game)
    return CoinAgent(game, Pursuer(arena=arena, stream=new_stream(0), paths=make_paths(arena)))


class Tracks(NamedTuple):
    """How things stood after each tick's move, in arrays of shape (games, ticks, seats)."""

    rows: Words
    columns: Words
    coins: Floats
    collisions: Array  # those that cost


def follow(game: CoinArena, seeds: Words, actions: Words) -> Tracks:
    """Play whole games again from a record's seeds, and its actions of the same shape as tracks."""
    cells, rewards = np.empty_like(actions), np.empty(actions.shape)
    _replay(game.rules, np.zeros(game.state_size, np.int64), seeds.copy(), actions, cells, rewards)
    rows, columns = np.divmod(cells, game.width)
    collisions = (cells == cells[..., ::-1]) & (rows > 0) & (columns > 0)
    return Tracks(rows, columns, rewards + game.collision_penalty * collisions, collisions)


@kernel
def _replay(
    rules: CoinArenaRules, state: Words, seeds: Words, actions: Words, cells: Words, rewards: Floats
) -> None:
    for game in range(len(seeds)):
        stream = seeds[game : game + 1]
        rules.reset(state, stream)
        for tick in range(rules.ticks):
            rules.step(state, actions[game, tick], rewards[game, tick], stream)
            for seat in range(2):
                cells[game, tick, seat] = rules.cell(state, seat)
