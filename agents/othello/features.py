"""Features for Othello: kinds of square, flips and mobility. All eight symmetries look alike."""

import numpy as np

from plyground.agents.sb3.features import BoardEncoder, put, put_choice
from plyground.envs.arrays import Array, Words
from plyground.envs.board_rules import PASS
from plyground.envs.compiled.bits import count_bits, word
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello import bitboards
from plyground.envs.othello.bitboards import CORNERS, neighbours
from plyground.envs.othello.game import Othello

# Squares that a symmetry maps to each other are of one kind.
_QUADRANT_KINDS = np.array([[0, 1, 2, 3], [1, 4, 5, 6], [2, 5, 7, 8], [3, 6, 8, 9]])
_SQUARE_KINDS = np.pad(_QUADRANT_KINDS, (0, 4), mode="symmetric").ravel()
_KINDS = 10
_SQUARE_QUADRANTS = np.arange(64) // 32 * 2 + np.arange(64) % 8 // 4


def _bitboard(chosen: Array) -> int:
    return word(sum(1 << square for square in np.flatnonzero(chosen).tolist()))


_OF_KIND = np.array([_bitboard(np.equal(_SQUARE_KINDS, kind)) for kind in range(_KINDS)])
_QUADRANT_OF = np.array([_bitboard(each == _SQUARE_QUADRANTS) for each in _SQUARE_QUADRANTS])
_PHASES, _MOBILITIES = 8, 4
_MOVE_SIZE = 2 * _KINDS + _MOBILITIES + 13
_CONTEXT_SIZE = 2 * _KINDS + _PHASES + 6


class OthelloEncoder(BoardEncoder):
    @kernel
    def describe(self, observation: Array, actions: Words, context: Array, moves: Array) -> None:
        own, other = self.rules.decode(observation)
        empty, at = ~(own | other), 0
        for discs, rival in ((own, other), (other, own)):
            for squares in _OF_KIND:
                at = put(context, at, count_bits(discs & squares) / 4)
            at = put(context, at, count_bits(bitboards.moves(discs, rival)) / 8)
            at = put(context, at, count_bits(discs & neighbours(empty)) / 8)
        at = put_choice(context, at, count_bits(empty) // 8, _PHASES)
        put_choice(context, at, count_bits(empty) & 1, 2)
        for index, square in enumerate(actions):
            if square != PASS:
                _describe_move(own, other, square, moves[index])


@kernel
def _describe_move(own: int, other: int, square: int, features: Array) -> None:
    flipped, placed = bitboards.flips(own, other, square), 1 << square
    at = put_choice(features, 0, _SQUARE_KINDS[square], _KINDS)
    for squares in _OF_KIND:
        at = put(features, at, count_bits(flipped & squares) / 2)
    quadrant, around = _QUADRANT_OF[square], neighbours(placed) & ~placed
    for discs in (own, other):
        at = put(features, at, discs & quadrant & CORNERS != 0)
        at = put(features, at, count_bits(discs & around) / 4)

    own, other = own | flipped | placed, other ^ flipped
    empty = ~(own | other)
    at = put(features, at, count_bits(empty & quadrant) & 1)
    replies = bitboards.moves(other, own)
    at = put_choice(features, at, count_bits(replies), _MOBILITIES)
    for discs, legal in ((own, bitboards.moves(own, other)), (other, replies)):
        at = put(features, at, count_bits(legal) / 4 - 2)
        at = put(features, at, count_bits(legal & CORNERS))
        at = put(features, at, count_bits(legal & around) / 2)
        at = put(features, at, count_bits(discs & neighbours(empty)) / 4 - 3)


def make_encoder(game: Othello) -> OthelloEncoder:
    return OthelloEncoder(
        action_count=game.action_count,
        context_size=_CONTEXT_SIZE,
        move_size=_MOVE_SIZE,
        rules=game.rules,
    )
