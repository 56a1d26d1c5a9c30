"""The two weakest baselines: `random`, and `tactical`, which looks one move ahead."""

from typing import cast

import numpy as np

from plyground.agents.compiled_agent import CompiledAgent, KernelPolicy, PositionPolicy
from plyground.agents.spaces.simulator import places_stones
from plyground.agents.spaces.slots import make_space
from plyground.agents.spaces.space import BoardSpace
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.board_game import BoardGame, GridGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import new_stream, random_allowed
from plyground.envs.game import Game
from plyground.support.spec import load_object


class Uniform(KernelPolicy):
    stream: Words

    @kernel(inline=True)
    def choose(self, observation: Array, mask: Bytes, seed: int) -> int:
        self.stream[0] = seed
        return random_allowed(self.stream, mask)


class UniformAgent(CompiledAgent):
    def action_probabilities(self, observations: Array, action_masks: Array) -> Array:
        allowed = np.asarray(action_masks) != 0
        return np.asarray(allowed / allowed.sum(axis=1, keepdims=True))


def make_random(game: Game) -> CompiledAgent:
    """Plays every legal action equally often."""
    return UniformAgent(game, Uniform(stream=new_stream(0)))


class Tactical(PositionPolicy):
    """A board can be seen from the other's side, so a threat shows without a second ply."""

    space: BoardSpace

    @kernel
    def think(self, position: Position, allowed: int, seed: int) -> int:
        rules = self.space.rules
        urgent = rules.wins_among(position, allowed)
        if urgent == 0:
            swapped = rules.swap_sides(position)
            urgent = rules.wins_among(swapped, allowed & rules.legal(swapped))
        self.space.stream[0] = seed
        return self.space.random_move(position, urgent if urgent else allowed)


def make_tactical(game: Game) -> CompiledAgent:
    """Wins if it can, else stops the other from winning at once, else plays at random."""
    if isinstance(game, BoardGame):
        return CompiledAgent(game, Tactical(space=cast(BoardSpace, make_space(game))))
    options: dict[str, object] = {}
    if isinstance(game, GridGame) and places_stones(game.rules, "player", "status", "final_score"):
        factory = "stone_tactics:make_stone_tactics"
    else:
        factory, options = "alphabeta:make_alphabeta", {"depth": 2, "eval": "none", "table": False}
    search: CompiledAgent = load_object(f"plyground.agents.search.{factory}")(game, **options)
    return search
