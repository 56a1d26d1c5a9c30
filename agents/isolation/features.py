"""Features for Isolation: the squares that each knight reaches in one move, in two, and so on."""

from plyground.agents.sb3.features import BoardEncoder, put, put_choice
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.isolation.game import Isolation
from plyground.envs.isolation.rules import UNPLACED, IsolationRules

_RINGS, _SIZES, _PHASES = 6, 4, 8
_REACH_SIZE = _RINGS * _SIZES + 3


class IsolationEncoder(BoardEncoder):
    rules: IsolationRules

    @kernel
    def describe(self, observation: Array, actions: Words, context: Array, moves: Array) -> None:
        rules = self.rules
        own, other, blocked = rules.decode(observation)
        at = put_choice(context, 0, _PHASES * count_bits(blocked) // self.action_count, _PHASES)
        at = put_choice(context, at, count_bits(blocked) & 1, 2)
        at = put(context, at, own == UNPLACED)
        self.put_reach(context, at, other, blocked)
        for index, square in enumerate(actions):
            features, after = moves[index], blocked | (1 << square)
            at = self.put_reach(features, 0, square, after)
            at = self.put_reach(features, at, other, after)
            at = put(features, at, count_bits(rules.reach[square]) / 4 - 1)
            if other != UNPLACED:
                at = put(features, at, self.colour(square) == self.colour(other))
                put(features, at, count_bits(rules.moves(square, after) & rules.reach[other]))

    @kernel(inline=True)
    def colour(self, square: int) -> int:
        return (square // self.rules.width + square % self.rules.width) & 1

    @kernel
    def put_reach(self, features: Array, at: int, square: int, blocked: int) -> int:
        """The size of each ring of blank squares round a knight, and the size of them all."""
        if square == UNPLACED:
            return at + _REACH_SIZE
        ring, seen = self.rules.moves(square, blocked), blocked
        for distance in range(_RINGS):
            at = put_choice(features, at, count_bits(ring), _SIZES)
            if distance < 2:
                at = put(features, at, count_bits(ring) / (4 << distance))
            seen, following = seen | ring, 0
            while ring:
                following |= self.rules.moves(lowest_index(ring), seen)
                ring = without_lowest(ring)
            ring = following
        return put(features, at, count_bits(seen ^ blocked) / 16)


def make_encoder(game: Isolation) -> IsolationEncoder:
    return IsolationEncoder(
        action_count=game.action_count,
        context_size=_PHASES + 3 + _REACH_SIZE,
        move_size=2 * _REACH_SIZE + 3,
        rules=game.rules,
    )
