"""The rules of the dice game. A face is an index into `values`."""

from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import random_fraction
from plyground.envs.rules import RUNNING, TERMINATED, TRUNCATED, Rules

# A state is these words, and from `FACES` on each die's face, in rising order.
STATUS, REROLLS, FACES = range(3)


class DiceRules(Rules):
    """
    Attributes:
        thresholds: For each face but the first, the chance that a roll is below it.
    """

    dice: int
    values: Floats
    thresholds: Floats
    penalty: float
    max_rolls: int

    @kernel(inline=True)
    def reset(self, state: Words, stream: Words) -> None:
        state[STATUS] = RUNNING
        state[REROLLS] = 0
        self.roll(state[FACES:], 0, stream)

    @kernel(inline=True)
    def step(self, state: Words, actions: Words, rewards: Floats, stream: Words) -> None:
        if actions[0] == (1 << self.dice) - 1:
            rewards[0] = self.payout(state[FACES:])
            state[STATUS] = TERMINATED
        else:
            self.roll(state[FACES:], actions[0], stream)
            rewards[0] = -self.penalty
            state[REROLLS] += 1
            state[STATUS] = TRUNCATED if state[REROLLS] >= self.max_rolls else RUNNING

    @kernel(inline=True)
    def forfeit(self, state: Words, offender: int, rewards: Floats) -> None:
        """Less than every reroll that is left, followed by the worst payout."""
        worst = 0.0
        for value in self.values:
            worst = min(worst, self.dice * value)
        rewards[0] = worst - self.penalty * (self.max_rolls - state[REROLLS]) - 1

    @kernel(inline=True)
    def roll(self, faces: Words, held: int, stream: Words) -> None:
        """Roll each die whose bit is not in `held`, and sort."""
        for die in range(self.dice):
            face = faces[die]
            if not (held >> die) & 1:
                draw = random_fraction(stream)
                face = 0
                for threshold in self.thresholds:
                    face += draw >= threshold
            # An insertion sort by min and max has no branch for chance to mispredict.
            for earlier in range(die):
                faces[earlier], face = min(faces[earlier], face), max(faces[earlier], face)
            faces[die] = face

    @kernel(inline=True)
    def payout(self, faces: Words) -> float:
        """What holding all of these sorted faces pays."""
        total = 0.0
        for die in range(self.dice):
            face = faces[die]
            like_previous = die > 0 and faces[die - 1] == face
            like_next = die < self.dice - 1 and faces[die + 1] == face
            total += self.values[len(self.values) - 1 - face if like_previous | like_next else face]
        return total

    @kernel(inline=True)
    def status(self, state: Words) -> int:
        return int(state[STATUS])

    @kernel(inline=True)
    def observe(self, state: Words, player: int, observation: Array) -> None:
        observation[:] = 0
        for die in range(self.dice):
            observation[die * len(self.values) + state[FACES + die]] = 1

    @kernel(inline=True)
    def mask(self, state: Words, player: int, mask: Bytes) -> None:
        mask[:] = state[STATUS] == RUNNING
