"""`eval=rollout`: a position is worth what random play makes of it."""

from typing import ClassVar

from plyground.agents.evaluators.evaluator import MOVER, Evaluator
from plyground.agents.spaces.space import Space
from plyground.envs.arrays import Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import Position
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine, new_stream
from plyground.envs.game import Game
from plyground.support.errors import check_integer

# The clock is read between evaluations, so one of them must stay short.
MOST_SAMPLES = 100_000


class Rollout(Evaluator):
    """The mean return of `samples` playouts. `other` is the waiter's, in the last of them."""

    grain: ClassVar[float] = 1 / 32
    orders_moves: ClassVar[bool] = False
    averages_scores: ClassVar[bool] = False

    samples: int
    stream: Words
    seed: int = 0
    other: float = 0.0

    @kernel(inline=True)
    def begin(self, seed: int) -> None:
        self.seed = self.stream[0] = seed

    @kernel
    def guess(self, space: Space, position: Position, player: int) -> float:
        # Within one search a position keeps its value, which tables and repeated searches need.
        self.stream[0] = combine(self.seed, space.key(position))
        value = self._mean(space, position, self.averages_scores)
        return value if player == MOVER else -value

    @kernel(inline=True)
    def waiters_value(self, movers: float) -> float:
        return self.other

    @kernel(inline=True)
    def expected_return(self, space: Space, position: Position, ply: int) -> float:
        return self._mean(space, position, False)

    @kernel(inline=True)
    def _mean(self, space: Space, position: Position, of_scores: bool) -> float:
        own = other = 0.0
        for _ in range(self.samples):
            result, others = space.playout(position, self.stream)
            own, other = own + (result if of_scores else space.as_return(result)), other + others
        self.other = other / self.samples
        return own / self.samples


class ScoreRollout(Rollout):
    """The mean score, for a game whose finished positions a search values by their score."""

    scale: ClassVar[float] = 16.0
    grain: ClassVar[float] = 0.5
    averages_scores: ClassVar[bool] = True


def make_rollout(game: Game, *, samples: int = 16) -> Evaluator:
    """The mean of random playouts."""
    kind = ScoreRollout if isinstance(game, BoardGame) and not game.rules.win_bonus else Rollout
    return kind(samples=check_integer("samples", samples, 1, MOST_SAMPLES), stream=new_stream(0))
