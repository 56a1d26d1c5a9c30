"""The study of prefer tree search: its games, its tables and its figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plyground.agents.evaluation.report.text import format_seconds
from plyground.support.spec import format_spec
from plyground.train.studies.report import Estimate, ReportTable, plot_estimates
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


_VERDICTS = {1: "stronger", 0: "not shown to differ", -1: "weaker"}


def tables(tunings: Sequence[Tuning], duels: Sequence[Duel]) -> list[ReportTable]:
    rows = [
        [
            _budget(duel),
            duel.rival,
            duel.score.percent(),
            _VERDICTS[duel.score.side_of(0.5)],
            " : ".join(f"{each:,.0f}" for each in duel.nodes_per_move),
            " : ".join(map(format_seconds, duel.seconds_per_move)),
        ]
        for duel in duels
    ]
    main = ReportTable(
        f"Prefer against each rival, {duels[0].games:,} games each on fresh openings. "
        "The intervals hold together at 95%.",
        ["budget", "rival", "prefer's score, %", "prefer is", "nodes a move", "time a move"],
        rows,
    )
    return [*map(_tuning_table, tunings), main]


def _tuning_table(tuning: Tuning) -> ReportTable:
    rows = [
        [f"{value:g}", score.percent(), "chosen" if value == tuning.best else ""]
        for value, score in zip(tuning.values, tuning.scores, strict=True)
    ]
    if tuning.best in (tuning.values[0], tuning.values[-1]):
        rows[tuning.values.index(tuning.best)][-1] += ", but the best may lie outside this range"
    return ReportTable(
        f"Tuning {tuning.search} against alphabeta at {tuning.nodes:,} nodes, "
        f"{tuning.games:,} games each.",
        [tuning.option, "score, %, with its 95% interval", ""],
        rows,
    )


def _budget(duel: Duel) -> str:
    return f"{duel.amount:,} nodes" if duel.limit == "nodes" else format_seconds(duel.amount)


def figure(tunings: Sequence[Tuning], duels: Sequence[Duel]) -> Figure:
    picture = Figure(figsize=(11, 4), layout="constrained")
    *left, right = picture.subplots(1, 3, sharey=True, width_ratios=(1, 1, 1.5))
    for axes, tuning in zip(left, tunings, strict=True):
        _plot_tuning(axes, tuning)
    _plot_duels(right, duels)
    for axes in (*left, right):
        axes.axhline(50, color="black", linewidth=0.8)
    left[0].set(ylabel="score, %", ylim=(0, 100))
    return picture


def _plot_tuning(axes: Axes, tuning: Tuning) -> None:
    plot_estimates(axes, tuning.values, tuning.scores, linestyle="-", color="dimgrey")
    axes.set(xscale="log", xlabel=tuning.option)
    axes.set_title(f"Tuning: {tuning.search} against alphabeta")
    axes.set_xticks(tuning.values, [f"{value:g}" for value in tuning.values])
    axes.minorticks_off()


def _plot_duels(axes: Axes, duels: Sequence[Duel]) -> None:
    budgets = [_budget(duel) for duel in duels[:: len(RIVALS)]]
    for index, rival in enumerate(RIVALS):
        places = [place + 0.18 * (index - 1) for place in range(len(budgets))]
        scores = [duel.score for duel in duels if duel.rival == rival]
        plot_estimates(axes, places, scores, label=f"against {rival}")
    axes.set_xticks(range(len(budgets)), budgets)
    axes.set(xlabel="budget for a move", title="Prefer, on fresh openings")
    axes.legend()
