"""Features for dice: how many of each face are shown or held, whichever dice they are on."""

import numpy as np

from plyground.agents.compiled_agent import IMPOSSIBLE_POSITION
from plyground.agents.sb3.features import FeatureEncoder, put_choice
from plyground.envs.arrays import Array, Words
from plyground.envs.compiled.bits import count_bits
from plyground.envs.compiled.kernel import kernel
from plyground.envs.dice.game import Dice

# A face is there once, twice, or more often.
_COUNTS = 3


class DiceEncoder(FeatureEncoder):
    sides: int
    faces: Words

    @kernel
    def list_moves(self, observation: Array, actions: Words) -> int:
        for die in range(len(self.faces)):
            marks = 0
            for face in range(self.sides):
                if observation[die * self.sides + face]:
                    self.faces[die], marks = face, marks + 1
            if marks != 1:
                return IMPOSSIBLE_POSITION
        for action in range(self.action_count):
            actions[action] = action
        return self.action_count

    @kernel
    def describe(self, observation: Array, actions: Words, context: Array, moves: Array) -> None:
        self.put_hand(context, self.action_count - 1)
        for held in actions:
            self.put_hand(moves[held], held)
            put_choice(moves[held], self.context_size, count_bits(held), len(self.faces) + 1)

    @kernel(inline=True)
    def put_hand(self, features: Array, held: int) -> None:
        for die, face in enumerate(self.faces):
            if (held >> die) & 1:
                at = _COUNTS * face
                while features[at] and at < _COUNTS * (face + 1) - 1:
                    at += 1
                features[at] += 1


def make_encoder(game: Dice) -> DiceEncoder:
    return DiceEncoder(
        action_count=game.action_count,
        context_size=_COUNTS * game.sides,
        move_size=_COUNTS * game.sides + game.dice + 1,
        sides=game.sides,
        faces=np.zeros(game.dice, np.int64),
    )
