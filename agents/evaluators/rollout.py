"""`eval=rollout`: a position is worth what random play makes of it."""

from typing import ClassVar

import numpy as np

from plyground.agents.evaluators.evaluator import MOVER, Evaluator
from plyground.envs.arrays import Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import BoardRules, Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine, new_stream
from plyground.support.errors import check_integer

# The clock is read between evaluations, so one of them must stay short.
MOST_SAMPLES = 100_000


@kernel
def playout(rules: BoardRules, position: Position, stream: Words) -> int:
    """The mover's score after random moves to the end of the game."""
    sign = 1
    while True:
        legal = rules.legal(position)
        if legal == 0 and not rules.can_pass(position):
            return sign * rules.score(position)
        position = rules.play(position, rules.random_action(legal, stream))
        sign = -sign


class Rollout(Evaluator):
    """The mean result of `samples` playouts, from -1 to 1."""

    grain: ClassVar[float] = 1 / 32
    orders_moves: ClassVar[bool] = False
    averages_scores: ClassVar[bool] = False

    rules: BoardRules
    samples: int
    stream: Words
    seed: int = 0

    @kernel(inline=True)
    def begin(self, seed: int) -> None:
        self.seed = self.stream[0] = seed

    @kernel
    def evaluate(self, position: Position, player: int) -> float:
        # Within one search a position keeps its value, which tables and repeated searches need.
        self.stream[0] = combine(self.seed, self.rules.key(position))
        value = self._mean(position, self.averages_scores)
        return value if player == MOVER else -value

    @kernel(inline=True)
    def expected_result(self, position: Position, ply: int) -> float:
        return self._mean(position, False)

    @kernel(inline=True)
    def _mean(self, position: Position, of_scores: bool) -> float:
        total = 0
        for _ in range(self.samples):
            score = playout(self.rules, position, self.stream)
            total += score if of_scores else np.sign(score)
        return total / self.samples


class ScoreRollout(Rollout):
    """The mean score, for a game whose finished positions a search values by their score."""

    scale: ClassVar[float] = 16.0
    grain: ClassVar[float] = 0.5
    averages_scores: ClassVar[bool] = True


def make_rollout(game: BoardGame, *, samples: int = 16) -> Evaluator:
    """The mean of random playouts."""
    kind = Rollout if game.rules.win_bonus else ScoreRollout
    samples = check_integer("samples", samples, 1, MOST_SAMPLES)
    return kind(rules=game.rules, samples=samples, stream=new_stream(0))
