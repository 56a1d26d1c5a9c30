"""The games of the study of prefer tree search: tuning, and then duels on fresh openings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from plyground.support.spec import format_spec
from plyground.train.studies.estimates import Estimate
from plyground.train.studies.stages import Stages

RIVALS = ("alphabeta", "mtdf", "mcts")
_TUNED_OPTIONS = {"prefer": "temperature", "mcts": "exploration"}


@dataclass(frozen=True)
class Tuning:
    """One search's `scores` against alpha-beta, for each of the `values` of its option."""

    search: str
    option: str
    nodes: int
    games: int
    values: tuple[float, ...]
    scores: tuple[Estimate, ...]
    best: float


@dataclass(frozen=True)
class Duel:
    """Prefer against one rival. The intervals of all the duels hold together at 95%.

    Attributes:
        limit: "nodes" or "time", of which each side has `amount` for a move.
        nodes_per_move: Prefer's and the rival's, as measured; so is `seconds_per_move`.
    """

    limit: str
    amount: float
    rival: str
    games: int
    score: Estimate
    nodes_per_move: tuple[float, float]
    seconds_per_move: tuple[float, float]


class Study:
    def __init__(self, stages: Stages, evaluator: Mapping[str, str]) -> None:
        self._stages, self._evaluator = stages, evaluator

    def _spec(self, search: str, options: Mapping[str, object]) -> str:
        return format_spec(search, {**options, **self._evaluator})

    def tune(self, grids: Mapping[str, Sequence[float]], nodes: int, games: int) -> list[Tuning]:
        opponent = {"alphabeta": self._spec("alphabeta", {"nodes": nodes})}
        tunings = []
        for search, option in _TUNED_OPTIONS.items():
            values = tuple(sorted(set(map(float, grids[search]))))
            candidates = {
                f"{option}={value}": self._spec(search, {"nodes": nodes, option: value})
                for value in values
            }
            result = self._stages.gauntlet(
                f"tuning-{search}", candidates, opponent, games, Stages.EXPLORING
            )
            scores = tuple(map(Estimate.of_match, result.matches))
            best = values[max(range(len(values)), key=lambda index: scores[index].value)]
            tunings.append(Tuning(search, option, nodes, games, values, scores, best))
        return tunings

    def compare(
        self, tunings: Sequence[Tuning], amounts: Mapping[str, Sequence[float]], games: int
    ) -> list[Duel]:
        tuned = {each.search: {each.option: each.best} for each in tunings}
        budgets = [(limit, each) for limit in amounts for each in sorted(set(amounts[limit]))]
        duels = []
        for limit, amount in budgets:
            rivals = {
                search: self._spec(search, {limit: amount, **tuned.get(search, {})})
                for search in ("prefer", *RIVALS)
            }
            prefer = {"prefer": rivals.pop("prefer")}
            result = self._stages.gauntlet(f"{limit}-{amount}", prefer, rivals, games, Stages.FRESH)
            for rival, match in zip(RIVALS, result.matches, strict=True):
                score = Estimate.of_match(match).among(len(budgets) * len(RIVALS))
                score = Estimate(
                    score.value, (max(score.interval[0], 0), min(score.interval[1], 1))
                )
                costs = match.nodes_per_move, match.seconds_per_move
                duels.append(Duel(limit, amount, rival, games, score, *costs))
        return duels
