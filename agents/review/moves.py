"""What one move lost, beside the best that its player had."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from plyground.agents.analysis import (
    RESULTS,
    UNPROVEN,
    AgentPool,
    Analyser,
    Bounds,
    Comparison,
    make_analyser,
)
from plyground.agents.review.masters import Choices
from plyground.agents.spaces.traits import check_searchable
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough
from plyground.support.errors import PlygroundError
from plyground.support.threads import check_stop

NO_MOVES = "the game has no moves to review"
# Rewards such as 0.1 do not add up exactly, and an equal move must lose 0.
_DECIMALS = 9


@dataclass(frozen=True)
class ReviewedMove:
    """Values are the mover's, for the whole game, in `unit`.

    Attributes:
        step: The index among all of the game's actions, forced passes included.
        number: As on a scoresheet.
        best: The best action. Of two wins, that is the quicker, though neither loses anything.
        exact: Whether `loss` is proven. Any other is an estimate.
        given: Whether a match's opening made the move. Then it counts against nobody.
        before, after: In a duel, what is proven of seat 0's value on each side of the move.
        masters: What masters played in the position before the move.
    """

    step: int
    number: int
    player: int
    action: int
    best: int
    loss: float
    exact: bool
    value: float
    best_value: float
    unit: str
    given: bool = False
    before: Bounds = UNPROVEN
    after: Bounds = UNPROVEN
    masters: Choices | None = None

    def height(self, game: Game) -> float:
        """What a graph shows: the first player's value, or without `zero_sum` the mover's."""
        return 0.0 - self.value if self.player and game.zero_sum else self.value

    def to_dict(self, game: Game) -> Mapping[str, Any]:
        facts = {key: fact for key, fact in vars(self).items() if not isinstance(fact, Bounds)}
        return facts | {
            "move": game.format_action(self.action),
            "best_move": game.format_action(self.best),
            "graph": self.height(game),
            "masters": self.masters and self.masters.to_dict(game),
        }


def scoresheet_numbers(playthrough: Playthrough) -> list[int | None]:
    """By step. A scoresheet counts both players' moves from 1, and leaves out forced passes."""
    numbers: list[int | None] = []
    passing, count = playthrough.game.pass_action, 0
    for state, move in zip(playthrough.states, playthrough.moves, strict=False):
        is_forced = move == passing and state.legal_actions() == [passing]
        count += not is_forced
        numbers.append(None if is_forced else count)
    return numbers


def check_reviewable(game: Game, effort: float = 1) -> None:
    if type(make_analyser(Playthrough(game, 0), AgentPool(), effort)).moves is Analyser.moves:
        check_searchable(game, "review")


def is_duel(game: Game) -> bool:
    """Whether one value says how two players who take turns stand."""
    return game.zero_sum and game.players == 2 and not game.simultaneous


def review_last(
    playthrough: Playthrough,
    pool: AgentPool,
    effort: float = 1,
    later: Bounds = UNPROVEN,
    opening: int = 0,
) -> list[ReviewedMove]:
    """Review the last step, and take it back. No clock or earlier call affects the result.

    Args:
        later: The `before` of the move that came next.
        opening: How many steps a match played for the players.
    """
    check_stop()
    if not playthrough.moves:
        raise PlygroundError(NO_MOVES)
    game, step = playthrough.game, len(playthrough.moves) - 1
    number, turns = scoresheet_numbers(playthrough)[step], playthrough.turns(step)
    playthrough.rewind(step)
    if number is None:
        return []
    analyser, moves = make_analyser(playthrough, pool, effort), []
    limits = Bounds(-1.0, 1.0) if analyser.unit == RESULTS else UNPROVEN
    # With chance, the next position is only one of those that the move may lead to.
    later = later if is_duel(game) and not game.chance else UNPROVEN
    later = Bounds(max(later.low, limits.low), min(later.high, limits.high))
    for seat, action in turns:
        found = analyser.compare(seat, action, known := later.turned(seat))
        value, most = np.round([found.played.amount, found.best.amount], _DECIMALS).tolist()
        most = max(value, most)
        loss = round(most - value, _DECIMALS)
        is_alone = len(playthrough.state.legal_actions(seat)) == 1
        after = Bounds(value, value) if found.played.exact else known
        before = after if is_alone else _best_bounds(found, most, after.low, limits.high)
        exact = is_alone or (before.exact and after.exact)
        facts = step, number, seat, action, found.action, loss, exact, value + 0.0, most + 0.0
        proofs = before.turned(seat), after.turned(seat)
        moves.append(ReviewedMove(*facts, analyser.unit, step < opening, *proofs))
    return moves


def _best_bounds(found: Comparison, most: float, low: float, high: float) -> Bounds:
    """A position is worth at least what any of its moves is proven to be."""
    return Bounds(most if found.best.exact else low, most if found.solved else high)
