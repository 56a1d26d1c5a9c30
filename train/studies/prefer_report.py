"""The tables and the figure of the study of prefer tree search."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plyground.agents.evaluation.report.text import format_seconds
from plyground.train.studies.prefer import RIVALS, Duel, Tuning
from plyground.train.studies.report import ReportTable, plot_estimates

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
