"""`tactical`: the baseline that never overlooks a win in one move, its own or the other's."""

from plyground.agents.board_policy import BoardPolicy
from plyground.agents.policy import PolicyAgent
from plyground.envs.arrays import Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import BoardRules, Position
from plyground.envs.compiled.bits import lowest_bit, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import new_stream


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


def make_tactical(game: BoardGame) -> PolicyAgent:
    """Wins if it can, else takes a move that the other would win with, else plays at random."""
    return PolicyAgent(game, Tactical(rules=game.rules, stream=new_stream(0)))
