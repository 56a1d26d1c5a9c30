"""The tables and the figure of the Isolation study."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plyground.train.studies.isolation import (
    BASELINE,
    K_SWEEP,
    PUBLISHED,
    W_SWEEP,
    Entry,
    StudyResult,
)
from plyground.train.studies.report import ReportTable, plot_estimates

_VERDICTS = {1: "better", 0: "not shown to differ", -1: "worse"}


def tables(result: StudyResult) -> list[ReportTable]:
    stages = {
        "Screening": result.screening,
        "Final, on fresh openings": result.final,
        "Recheck of the other differences, on fresh openings": result.recheck,
    }
    played = [_stage_table(title, result.opponents, each) for title, each in stages.items() if each]
    return [*played, _published_table(result)]


def _stage_table(title: str, opponents: Sequence[str], entries: Sequence[Entry]) -> ReportTable:
    rows = [
        [
            entry.heuristic,
            *(f"{100 * each.value:.1f}" for each in entry.against),
            f"{100 * entry.win_rate.value:.1f}",
            *(
                ("", "baseline")
                if entry.heuristic == BASELINE
                else (entry.lead.percent("+"), _VERDICTS[entry.lead.side_of(0)])
            ),
        ]
        for entry in entries
    ]
    return ReportTable(
        f"{title}: wins in %, {entries[0].games:,} games against each opponent. "
        "The intervals hold together at 95%.",
        ["heuristic", *opponents, "all", f"lead over {BASELINE}", "verdict"],
        rows,
    )


def _published_table(result: StudyResult) -> ReportTable:
    baseline = _entry(result.final, BASELINE)
    measured = dict(zip(result.opponents, baseline.against, strict=True))
    rows = [
        [name, f"{100 * rate:.1f}", measured[name].percent(), f"{100 * gap:+z.1f}"]
        for name, rate in PUBLISHED.items()
        for gap in [measured[name].value - rate]
    ]
    return ReportTable(
        f"AB_Improved's wins in %, in the final's {baseline.games:,} games against each opponent.",
        ["against", "published", "here, with its 95% interval", "difference"],
        rows,
    )


def _entry(entries: Sequence[Entry], heuristic: str) -> Entry:
    return next(each for each in entries if each.heuristic == heuristic)


def figure(result: StudyResult) -> Figure:
    picture = Figure(figsize=(11, 7), layout="constrained")
    axes = picture.subplot_mosaic([["leads", "w"], ["leads", "k"]])
    _plot_leads(axes["leads"], result)
    _plot_sweep(axes["w"], result, W_SWEEP, "w in diff_dist_sum: lead in moves + w * distance")
    _plot_sweep(axes["k"], result, K_SWEEP, "k in weighted: own moves - k * the other's")
    axes["w"].set_title("Wins in the screening, each with its 95% interval")
    axes["k"].sharey(axes["w"])
    axes["w"].autoscale()
    return picture


def _plot_leads(axes: Axes, result: StudyResult) -> None:
    names = [each.heuristic for each in result.screening if each.heuristic != BASELINE]
    series = {"screening": result.screening, "fresh openings": result.final + result.recheck}
    for offset, (label, entries) in zip((-0.15, 0.15), series.items(), strict=True):
        shown = [each for each in entries if each.heuristic != BASELINE]
        rows = [names.index(each.heuristic) + offset for each in shown]
        plot_estimates(axes, rows, [each.lead for each in shown], sideways=True, label=label)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names), -1), xlabel=f"lead in wins over {BASELINE}, in points")
    axes.set_title("Leads, with simultaneous 95% intervals")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.07), ncols=2, frameon=False)


def _plot_sweep(axes: Axes, result: StudyResult, sweep: Mapping[float, str], label: str) -> None:
    weights = sorted(sweep)
    rates = [_entry(result.screening, sweep[weight]).win_rate for weight in weights]
    plot_estimates(axes, weights, rates, linestyle="-")
    baseline = 100 * _entry(result.screening, BASELINE).win_rate.value
    axes.axhline(baseline, color="black", linewidth=0.8, label=BASELINE)
    axes.set(xlabel=label, ylabel="wins against all seven opponents, %")
    axes.legend(loc="lower right")
