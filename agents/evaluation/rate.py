"""An agent's rating on the scale of its game's ladder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from plyground.agents.agent import Agent
from plyground.agents.evaluation.match import match
from plyground.agents.evaluation.play.entrants import distinct_names
from plyground.agents.evaluation.report.text import format_estimate, format_score
from plyground.agents.evaluation.results import MatchResult, plain
from plyground.agents.evaluation.stats.intervals import Interval, score_from_elo
from plyground.agents.evaluation.tournament import tournament
from plyground.agents.ladder.ladders import load_ladder
from plyground.envs.compiled.streams import derive_seed
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.support.console import format_table
from plyground.support.errors import PlygroundError, check_integer

_PROBE_GAMES = 40
_WIDEST_GAP, _HALVINGS = 10_000.0, 50


@dataclass(frozen=True)
class Rating:
    """
    Attributes:
        elo: Above rung 0. It is infinite for an agent that won or lost every game.
        interval: 95%. The rungs' stored ratings define the scale, so they count as exact.
        rungs: The two that it played for its rating, with their `rung_elos` and the `matches`.
    """

    game: str
    agent: str
    ladder_version: int
    elo: float
    interval: Interval
    rungs: tuple[int, int]
    rung_elos: tuple[float, ...]
    matches: tuple[MatchResult, ...]
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON takes them: a number that is not finite becomes None."""
        fields: dict[str, Any] = plain(self)
        return fields

    def __str__(self) -> str:
        rows = [
            (each.agents[1], f"{elo:.0f}", each.games, format_score(each.score, each.interval))
            for elo, each in zip(self.rung_elos, self.matches, strict=True)
        ]
        lines = [
            f"{self.agent} is rated {format_estimate(self.elo, self.interval, 'z.0f')} on version "
            f"{self.ladder_version} of the ladder of {self.game}; intervals are 95%",
            "",
            format_table(("opponent", "its rating", "games", "score against it"), rows),
            *(f"warning: {warning}" for warning in self.warnings),
        ]
        return "\n".join(lines)


def rate(
    game: str | Game,
    agent: str | Agent,
    *,
    games: int = 200,
    seed: int = 0,
    version: int | None = None,
    move_time: float | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Rating:
    """Find the two rungs that an agent lies between, and rate it by fresh games against them.

    The options not listed here are those of `match`.

    Args:
        games: Against each of the two.
        version: Of the ladder.
    """
    game = make_game(game)
    ladder = load_ladder(game, version)
    if check_integer("games", games, 2) % 2:
        raise PlygroundError(f"games must be even, to play each opening from both seats: {games}")
    seed = check_integer("seed", seed, 0)
    shared: dict[str, Any] = {"move_time": move_time, "workers": workers, "progress": progress}
    shared["opening_plies"] = ladder.opening_plies

    low, high = 0, len(ladder.rungs) - 1
    while high - low > 1:
        middle = (low + high) // 2
        probe_seed = derive_seed(seed, middle)
        probe = match(
            game, agent, ladder.spec(middle), games=_PROBE_GAMES, seed=probe_seed, **shared
        )
        low, high = (middle, high) if probe.score >= 0.5 else (low, middle)

    entrants = [agent, ladder.spec(low), ladder.spec(high)]
    result = tournament(game, entrants, games=games, seed=seed, gauntlet=1, **shared)
    standing = result.standing(distinct_names(entrants)[0])
    elos = ladder.rungs[low].elo, ladder.rungs[high].elo
    elo, lowest, highest = (
        performance(each, elos) for each in (standing.score, *standing.interval)
    )

    # The other warnings are about the gauntlet's own ratings, which are not used.
    warnings = [each for each in result.warnings if not each.startswith("not connected")]
    if lowest > ladder.rungs[-1].elo:
        warnings.append("it is above the top rung, so its rating is an extrapolation")
    return Rating(
        game=game.spec,
        agent=standing.name,
        ladder_version=ladder.version,
        elo=elo,
        interval=(lowest, highest),
        rungs=(low, high),
        rung_elos=elos,
        matches=result.matches,
        warnings=tuple(warnings),
    )


def performance(score: float, opponent_elos: Sequence[float]) -> float:
    """The rating at which `score` is expected from equally many games against each opponent."""
    if not 0 < score < 1:
        return math.copysign(math.inf, score - 0.5)
    low, high = min(opponent_elos) - _WIDEST_GAP, max(opponent_elos) + _WIDEST_GAP
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        expected = fmean(score_from_elo(middle - elo) for elo in opponent_elos)
        low, high = (middle, high) if expected < score else (low, middle)
    return (low + high) / 2
