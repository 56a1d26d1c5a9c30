"""The Isolation study: its games, its tables and its figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plyground.agents.isolation.profile import ISOLATION_HEURISTICS
from plyground.train.studies.report import Estimate, ReportTable, plot_estimates
from plyground.train.studies.stages import Stages

BASELINE = "improved"
# AB_Improved's wins in Christine Payne's study, pooled over its runs.
PUBLISHED = {
    "Random": 0.925,
    "MM_Open": 0.732,
    "MM_Center": 0.739,
    "MM_Improved": 0.706,
    "AB_Open": 0.518,
    "AB_Center": 0.566,
}
# weight -> heuristic. Some weights give a heuristic that has a name of its own.
W_SWEEP = {0: BASELINE} | {
    w: f"diff_dist_sum,w={w}" for w in (-3, -2.5, -2, -1, -0.6, -0.5, -0.3, 0.3, 0.5, 0.8)
}
K_SWEEP = {0: "open", 1: BASELINE} | {k: f"weighted,k={k}" for k in (0.5, 1.5, 2, 3)}
_UNWEIGHTED = (name for name in ISOLATION_HEURISTICS if name not in ("weighted", "diff_dist_sum"))
HEURISTICS = tuple(dict.fromkeys([*_UNWEIGHTED, *W_SWEEP.values(), *K_SWEEP.values()]))


@dataclass(frozen=True)
class Entry:
    """One heuristic in one stage.

    Attributes:
        games: Against each opponent.
        against: Its win rate against each of `StudyResult.opponents`.
        lead: Over the baseline, opening by opening. A stage's leads hold together at 95%.
    """

    heuristic: str
    games: int
    win_rate: Estimate
    against: tuple[Estimate, ...]
    lead: Estimate


@dataclass(frozen=True)
class StudyResult:
    """Each stage lists its entries best first.

    Attributes:
        final: The screening's leaders, with more games on fresh openings.
        recheck: Any others that differed from the baseline, on fresh openings.
    """

    opponents: tuple[str, ...]
    screening: tuple[Entry, ...]
    final: tuple[Entry, ...]
    recheck: tuple[Entry, ...]


class Study:
    def __init__(self, stages: Stages, nodes: int, minimax_depth: int) -> None:
        self._stages = stages
        self._alphabeta = f"alphabeta:nodes={nodes},table=false,ordering=false,eval="
        minimax = f"minimax:nodes={nodes},depth={minimax_depth},eval="
        self._opponents = {"Random": "random"} | {
            f"{family}_{name}": search + name.lower()
            for family, search in (("MM", minimax), ("AB", self._alphabeta))
            for name in ("Open", "Center", "Improved")
        }

    def play(self, games: int, finalists: int, final_games: int) -> StudyResult:
        challengers = [name for name in HEURISTICS if name != BASELINE]
        screening = self._compare("screening", challengers, games, Stages.EXPLORING)
        ranked = [each for each in screening if each.heuristic != BASELINE]
        leaders = [each.heuristic for each in ranked[:finalists]]
        different = [each.heuristic for each in ranked[finalists:] if each.lead.side_of(0)]
        return StudyResult(
            tuple(self._opponents),
            screening,
            self._compare("final", leaders, final_games, Stages.FRESH),
            self._compare("recheck", different, min(games, final_games), Stages.FRESH),
        )

    def _compare(
        self, stage: str, challengers: Sequence[str], games: int, openings: int
    ) -> tuple[Entry, ...]:
        if not challengers:
            return ()
        candidates = {name: self._alphabeta + name for name in (BASELINE, *challengers)}
        # A seed for each opponent: the three MM never finish a search that reaches their
        # heuristics, so on one seed they would play the very same games.
        gauntlets = [
            self._stages.gauntlet(f"{stage}-{name}", candidates, {name: spec}, games, openings)
            for name, spec in self._opponents.items()
        ]
        by_opening = np.mean([each.scores for each in gauntlets], axis=0)
        entries = [
            Entry(
                name,
                games,
                Estimate.of_mean(by_opening[row]),
                tuple(Estimate.of_match(each.matches[row]) for each in gauntlets),
                Estimate.of_mean(by_opening[row] - by_opening[0]).among(len(challengers)),
            )
            for row, name in enumerate(candidates)
        ]
        return tuple(sorted(entries, key=lambda each: -each.win_rate.value))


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
