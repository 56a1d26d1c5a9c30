"""Matches and grades during training, logged to TensorBoard."""

import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, Self

from plyground.agents.agent import Agent
from plyground.agents.evaluation.grading.grade import (
    MOVE_LOSS,
    check_gradable,
    grade,
    has_move_loss,
)
from plyground.agents.evaluation.grading.probe import Grade
from plyground.agents.evaluation.judging import RETURN, SCORE
from plyground.agents.evaluation.match import match
from plyground.agents.evaluation.play.entrants import name_agents
from plyground.agents.evaluation.results import MatchResult
from plyground.agents.registry import make_agent
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.errors import PlygroundError, check_integer

# Most runs never meet these, so their curves start at the first.
_MISHAPS = ("truncated", "bad_replies")


class ScalarWriter(Protocol):
    """Such as the `SummaryWriter` of torch or of tensorboardX."""

    def add_scalar(self, tag: str, value: float, step: int, /) -> object: ...

    def flush(self) -> object: ...


class MatchCallback:
    """Call it with the agent and the step from any training loop.

    Every call uses the same openings and seeds, so a curve moves only when the agent does.

    Args:
        opponents: One, several, or a mapping from names to them.
        log: A folder for TensorBoard's events, or a writer.
        every: Calls do nothing until the step reaches the next multiple of this.
        grade: Also log the distance from perfect play, and keep it in `last_grade`. Where the
            game has `move_loss`, that is logged too.
        options: Passed on to `match`. By default it runs on the calling thread.
    """

    def __init__(
        self,
        game: str | Game,
        opponents: str | Agent | Iterable[str | Agent] | Mapping[str, str | Agent],
        log: str | os.PathLike[str] | ScalarWriter,
        *,
        every: int = 1,
        grade: bool = False,
        **options: Any,
    ) -> None:
        self._game = make_game(game)
        self._opponents = name_agents(
            [opponents] if isinstance(opponents, str | Agent) else opponents
        )
        if not self._opponents and not grade:
            raise PlygroundError("the callback needs at least one opponent, or grade=True")
        if grade:
            check_gradable(self._game)
        self._grades = grade
        self.last_grade: Grade | None = None
        # A mistyped spec is better reported now than an hour into training.
        for opponent in self._opponents.values():
            make_agent(opponent, self._game)
        self._every = check_integer("every", every, 1)
        self._options: dict[str, Any] = {"workers": 1} | options
        self._next_step = 0
        self._tags: set[str] = set()
        self._owns_writer = isinstance(log, str | os.PathLike)
        self._writer: Any = log
        if isinstance(log, str | os.PathLike):
            from tensorboard.summary import Writer

            self._writer = Writer(os.fspath(log))

    def __call__(self, agent: str | Agent, step: int) -> dict[str, MatchResult]:
        """The result against each opponent, or nothing if no matches were due."""
        if not self.is_due(step):
            return {}
        self._next_step = (step // self._every + 1) * self._every
        results = {}
        for name, opponent in self._opponents.items():
            results[name] = result = match(self._game, agent, opponent, **self._options)
            self._log(f"match/{name}", _scalars(result), step)
        if self._grades:
            self.last_grade = grade(self._game, agent)
            self._log("grade", _grade_scalars(self.last_grade), step)
            if has_move_loss(self._game):
                by_phase = grade(self._game, agent, measure=MOVE_LOSS)
                self._log("grade", _grade_scalars(by_phase), step)
        self._writer.flush()
        return results

    def is_due(self, step: int) -> bool:
        return check_integer("step", step, 0) >= self._next_step

    def _log(self, prefix: str, scalars: Mapping[str, float], step: int) -> None:
        for measure, value in scalars.items():
            tag = f"{prefix}/{measure}"
            if math.isfinite(value) and (value or measure not in _MISHAPS or tag in self._tags):
                self._tags.add(tag)
                self._writer.add_scalar(tag, value, step)

    def close(self) -> None:
        if self._owns_writer:
            self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _grade_scalars(result: Grade) -> dict[str, float]:
    name, (low, high) = result.measure, result.interval
    scalars = {name: result.value, f"{name}_low": low, f"{name}_high": high}
    return {**scalars, **result.details, "bad_replies": result.bad_replies}


def _scalars(result: MatchResult) -> dict[str, float]:
    scalars: dict[str, float] = {"forfeits": sum(each.games for each in result.forfeits)}
    if result.judged_by == SCORE or result.equal_wins:
        low, high = result.interval
        scalars |= {SCORE: result.score, "score_low": low, "score_high": high, "elo": result.elo}
    if result.judged_by == RETURN:
        mean, (low, high) = result.judged
        scalars |= {RETURN: mean, "return_low": low, "return_high": high}
        scalars["return_difference"] = result.return_difference
    return scalars | {"truncated": result.truncated}
