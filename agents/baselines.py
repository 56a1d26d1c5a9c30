"""The two weakest baselines: `random`, and `tactical`, which looks one move ahead."""

import numpy as np

from plyground.agents.compiled_agent import BoardPolicy, CompiledAgent, KernelPolicy
from plyground.envs.arrays import Array, Bytes, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import BoardRules, Position
from plyground.envs.compiled.bits import lowest_bit, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import new_stream, random_allowed
from plyground.envs.game import Game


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


class Tactical(BoardPolicy):
    stream: Words

    @kernel
    def think(self, position: Position, allowed: int, seed: int) -> int:
        rules = self.rules
        urgent = _winning_moves(rules, position, allowed)
        if urgent == 0:
            swapped = rules.swap_sides(position)
            urgent = _winning_moves(rules, swapped, allowed & rules.legal(swapped))
        self.stream[0] = seed
        return rules.random_action(urgent if urgent else allowed, self.stream)


@kernel
def _winning_moves(rules: BoardRules, position: Position, moves: int) -> int:
    wins = 0
    while moves:
        child = rules.play(position, lowest_index(moves))
        if rules.is_over(child) and rules.score(child) < 0:
            wins |= lowest_bit(moves)
        moves = without_lowest(moves)
    return wins


def make_tactical(game: BoardGame) -> CompiledAgent:
    """Wins if it can, else takes a move that the other would win with, else plays at random."""
    return CompiledAgent(game, Tactical(rules=game.rules, stream=new_stream(0)))
