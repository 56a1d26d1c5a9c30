"""Features for tic-tac-toe: its lines and its kinds of square. All eight symmetries look alike."""

import numpy as np

from plyground.agents.sb3.features import BoardEncoder, put_choice
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.tic_tac_toe.game import TicTacToe
from plyground.envs.tic_tac_toe.rules import LINES, SQUARES

_LINES = np.array(LINES)
_SQUARE_KINDS = np.array([0, 1, 0, 1, 2, 1, 0, 1, 0])  # corner, edge, centre
_KINDS = 3
_LINE_KINDS = np.array([0, 1, 0, 0, 1, 0, 2, 2])  # along an edge, through the middle, diagonal
# A line holds up to two marks of each side.
_MARKINGS = 9
_LINE_STATES = _KINDS * _MARKINGS


class TicTacToeEncoder(BoardEncoder):
    @kernel
    def describe(self, observation: Array, actions: Words, context: Array, moves: Array) -> None:
        own, other = self.rules.decode(observation)
        for square in range(SQUARES):
            context[_LINE_STATES + _SQUARE_KINDS[square]] += (own >> square) & 1
            context[_LINE_STATES + _KINDS + _SQUARE_KINDS[square]] += (other >> square) & 1
        for number, line in enumerate(_LINES):
            marks = min(3 * count_bits(line & own) + count_bits(line & other), _MARKINGS - 1)
            state = _MARKINGS * _LINE_KINDS[number] + marks
            context[state] += 0.5
            for index, square in enumerate(actions):
                moves[index, state] += (line >> square) & 1
        for index, square in enumerate(actions):
            put_choice(moves[index], _LINE_STATES, _SQUARE_KINDS[square], _KINDS)


def make_encoder(game: TicTacToe) -> TicTacToeEncoder:
    return TicTacToeEncoder(
        action_count=SQUARES,
        context_size=_LINE_STATES + 2 * _KINDS,
        move_size=_LINE_STATES + _KINDS,
        rules=game.rules,
    )
