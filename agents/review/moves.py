"""What one move lost, beside the best that its player had."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from plyground.agents.analysis import AgentPool, Analyser, make_analyser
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
    masters: Choices | None = None

    def height(self, game: Game) -> float:
        """What a graph shows: the first player's value, or without `zero_sum` the mover's."""
        return 0.0 - self.value if self.player and game.zero_sum else self.value

    def to_dict(self, game: Game) -> Mapping[str, Any]:
        return vars(self) | {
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


def review_last(playthrough: Playthrough, pool: AgentPool, effort: float = 1) -> list[ReviewedMove]:
    """Review the last step, and take it back. No clock or earlier call affects the result."""
    check_stop()
    if not playthrough.moves:
        raise PlygroundError(NO_MOVES)
    step = len(playthrough.moves) - 1
    number, turns = scoresheet_numbers(playthrough)[step], playthrough.turns(step)
    playthrough.rewind(step)
    if number is None:
        return []
    analyser, moves = make_analyser(playthrough, pool, effort), []
    for seat, action in turns:
        found = analyser.compare(seat, action)
        value, most = np.round([found.played.amount, found.best.amount], _DECIMALS).tolist()
        most = max(value, most)
        loss = round(most - value, _DECIMALS)
        exact = found.exact or len(playthrough.state.legal_actions(seat)) == 1
        facts = step, number, seat, action, found.action, loss, exact, value + 0.0, most + 0.0
        moves.append(ReviewedMove(*facts, analyser.unit))
    return moves
