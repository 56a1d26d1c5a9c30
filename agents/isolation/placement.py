"""Where to put a knight on its first move, which is too early for a short search to judge.

A knight changes colour with every move, so one player always has first pick of the squares that
both can reach: the first player if the two start on one colour, and otherwise the second.
"""

from plyground.envs.compiled.bits import word
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.isolation.rules import UNPLACED, IsolationRules, Knights


class Placement(Compiled):
    """
    Attributes:
        light: A bitboard of the squares of one colour.
        centre: A bitboard of one square. On 7 x 7 it leaves the fewest winning replies.
    """

    rules: IsolationRules
    light: int
    centre: int

    @kernel
    def favoured(self, position: Knights, allowed: int) -> int:
        """The `allowed` moves that are worth a search: all of them once the piece is placed."""
        own, other, blocked = position
        if own != UNPLACED:
            return allowed
        if other == UNPLACED:
            return allowed & self.centre or allowed
        opposite = ~self.light if self.light >> other & 1 else self.light
        # On 7 x 7 the other colour loses only a knight's move from a piece in the centre.
        return allowed & opposite & ~self.rules.moves(other, blocked) or allowed


def make_placement(rules: IsolationRules) -> Placement:
    width, height = rules.width, rules.height
    light = (square for square in range(width * height) if sum(divmod(square, width)) % 2)
    return Placement(
        rules=rules,
        light=word(sum(1 << square for square in light)),
        centre=word(1 << width * (height // 2) + width // 2),
    )
