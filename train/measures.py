"""What a trainer's curves and closing table are made of: figures with their intervals."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from plyground.agents.agent import Agent
from plyground.agents.evaluation.grading.grade import MOVE_LOSS, grade, has_grade, has_move_loss
from plyground.agents.evaluation.grading.probe import Grade
from plyground.agents.evaluation.judging import SCORE
from plyground.agents.evaluation.match import match
from plyground.agents.evaluation.report.text import format_estimate
from plyground.agents.evaluation.results import MatchResult, plain
from plyground.agents.evaluation.stats.intervals import Interval
from plyground.agents.ladder.ladders import has_ladder, load_ladder
from plyground.agents.profile import profile_of
from plyground.agents.registry import agents_for
from plyground.envs.game import Game
from plyground.support.console import print_table

# Higher rungs would take longer than the training does.
_MOST_NODES = 1000


class Measure(NamedTuple):
    """
    Attributes:
        interval: 95%, or None for a figure that is exact or has none.
        samples: The games or positions behind it.
        source: The match or the grade that it comes from.
    """

    value: float
    interval: Interval | None = None
    samples: int | None = None
    style: str = ".4g"
    source: Any = None

    @classmethod
    def of(cls, given: Any) -> "Measure":
        """From what a trainer's `measure` gives: a number, or a tuple that starts with one."""
        found = cls(*given) if isinstance(given, tuple) else cls(given)
        if isinstance(given, int):
            found = found._replace(style=",.0f")
        low, high = map(as_float, found.interval or (0, 0))
        return found._replace(value=as_float(found.value), interval=found.interval and (low, high))

    def stored(self) -> dict[str, Any]:
        return {name: plain(getattr(self, name)) for name in ("value", "interval", "samples")}

    def __str__(self) -> str:
        if self.interval is None:
            return f"{self.value:{self.style}}"
        return format_estimate(self.value, self.interval, self.style)


def as_float(value: Any) -> float:
    """`float` alone warns of a tensor that has a gradient."""
    return float(value.item() if hasattr(value, "item") else value)


def of_match(result: MatchResult) -> Measure:
    """The first agent's score, or its mean return where the match is judged by that."""
    style = ".1%" if result.judged_by == SCORE else ".4g"
    return Measure(*result.judged, result.games, style, result)


def mishaps(result: MatchResult) -> dict[str, Measure]:
    """The games that were not played to their end, if there were any."""
    counts = {"truncated": result.truncated, "forfeits": sum(f.games for f in result.forfeits)}
    return {
        name: Measure(count, None, result.games, ",.0f") for name, count in counts.items() if count
    }


def of_grade(found: Grade) -> Measure:
    return Measure(
        found.value, None if found.exact else found.interval, found.samples or None, source=found
    )


def baselines(game: Game) -> list[str]:
    """`random`, the game's baselines, and any `tactical` and every second of the lower rungs."""
    rivals = list(profile_of(game).baselines)
    if "tactical" in agents_for(game):
        rungs = load_ladder(game).rungs if has_ladder(game) else ()
        quick = [number for number, rung in enumerate(rungs) if rung.nodes <= _MOST_NODES]
        rivals += ["tactical", *(f"level:n={number}" for number in quick[2::2])]
    return ["random", *rivals]


def measure_against(
    game: Game, agent: Agent, rival: str | Agent, games: int, seed: int, details: bool
) -> dict[str, Measure]:
    result = match(game, agent, rival, games=games, seed=seed, workers=1)
    found = {result.judged_by: of_match(result)}
    if not (result.judged_by == SCORE or (game.zero_sum and game.players == 2)):
        theirs = result.mean_returns[1], result.return_intervals[1]
        found["opponent_return"] = Measure(*theirs, result.games)
    if details:
        lead = "elo" if result.judged_by == SCORE else "return_difference"
        found |= {lead: Measure(getattr(result, lead)), "forfeits": Measure(0)}
    found |= mishaps(result)
    called = rival if isinstance(rival, str) else rival.name
    return {f"match/{called}/{name}": each for name, each in found.items()}


def measure_agent(
    game: Game, agent: Agent, games: int, seed: int, details: bool
) -> dict[str, Measure]:
    """Matches against the game's baselines, and its grades. `details` adds the lesser figures."""
    measures: dict[str, Measure] = {}
    for rival in baselines(game):
        measures |= measure_against(game, agent, rival, games, seed, details)
    for kind in (None, *[MOVE_LOSS] * has_move_loss(game)) if has_grade(game) else ():
        graded = grade(game, agent, measure=kind)
        measures[f"grade/{graded.measure}"] = of_grade(graded)
        if details:
            measures |= {f"grade/{name}": Measure(each) for name, each in graded.details.items()}
    return measures


def as_scalars(measures: Mapping[str, Measure]) -> dict[str, float]:
    scalars = {}
    for tag, (value, interval, *_) in measures.items():
        scalars[tag] = value
        if interval is not None:
            scalars[f"{tag}_low"], scalars[f"{tag}_high"] = interval
    return scalars


def print_measures(measures: Mapping[str, Measure]) -> None:
    rows = [
        (tag, each, f"{each.samples:,}" if each.samples else "") for tag, each in measures.items()
    ]
    print_table(("measure", "value (95% interval)", "games or positions"), rows)
