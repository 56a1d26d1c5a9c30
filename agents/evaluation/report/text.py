"""Results as rows of text, for the terminal, CSV and the HTML page."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from plyground.agents.evaluation.stats.intervals import Interval
from plyground.support.console import format_table

if TYPE_CHECKING:
    from plyground.agents.evaluation.results import MatchResult
    from plyground.agents.evaluation.standings import TournamentResult


# A spreadsheet would run a cell that starts with one of these.
_FORMULA_STARTS = tuple("=+-@\t\r")
# A match's tables call the agents this, since a spec may be longer than a line.
_LETTERS = ("A", "B")


def format_estimate(value: float, interval: Interval, style: str) -> str:
    return f"{value:{style}} ({interval[0]:{style}} to {interval[1]:{style}})"


def format_score(score: float, interval: Interval) -> str:
    return format_estimate(score, interval, ".1%")


def format_seconds(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    amount = seconds * scale
    return f"{amount:.{0 if amount >= 100 else 1 if amount >= 1 else 2}f} {unit}"


def _format_nodes(nodes: float) -> str:
    return f"{nodes:,.0f}" if nodes else "-"


def describe_setting(result: MatchResult | TournamentResult) -> str:
    each = " a pairing" if hasattr(result, "standings") else ""
    plies = f", {result.opening_plies} opening plies" if result.opening_plies else ""
    return f"{result.game}: {result.games:,} games{each}{plies}, seed {result.seed}"


def format_match(result: MatchResult) -> str:
    by_score = result.judged_by == "score"
    difference = format_estimate(
        result.return_difference, result.return_difference_interval, "+.4g"
    )
    rows = [
        ["score", format_score(result.score, result.interval)],
        ["Elo", format_estimate(result.elo, result.elo_interval, "+.0f")],
    ]
    rows = rows if by_score else [["lead in mean return", difference]]
    rows.append(["wins-draws-losses", f"{result.wins}-{result.draws}-{result.losses}"])
    if len(result.by_seat) == 2:
        for seat, each in enumerate(result.by_seat):
            outcomes = f"{each.wins}-{each.draws}-{each.losses}"
            rows.append([f"  as player {seat}", f"{outcomes} ({each.score:.1%})"])
        rows.append(["pairs at 0, 0.5, ... 2", ", ".join(map(str, result.pentanomial))])
    rows.append(["distinct games", f"{result.distinct_games:,}"])
    if (test := result.sprt) is not None:
        verdicts = {"H0": f"H0 accepted ({test.elo0:+g})", "H1": f"H1 accepted ({test.elo1:+g})"}
        verdict = verdicts.get(test.verdict or "", "undecided")
        rows.append(["SPRT", f"{verdict}, LLR {format_estimate(test.llr, test.bounds, '.2f')}"])
    agents = [
        [name, format_estimate(mean, interval, ".4g"), format_seconds(time), _format_nodes(nodes)]
        for name, mean, interval, time, nodes in zip(
            _LETTERS,
            result.mean_returns,
            result.return_intervals,
            result.seconds_per_move,
            result.nodes_per_move,
            strict=True,
        )
    ]
    legend = [f"{letter}: {name}" for letter, name in zip(_LETTERS, result.agents, strict=True)]
    parts = [
        "\n".join([f"{describe_setting(result)}; intervals are 95%", *legend]),
        format_table(["A against B", ""], rows),
        format_table(["agent", "mean return", "time a move", "nodes a move"], agents),
    ]
    return _with_warnings(parts, result.warnings)


def standings_table(result: TournamentResult) -> tuple[list[str], list[list[str]]]:
    measures = ["Elo", "score"] if result.judged_by == "score" else ["mean return"]
    header = ["#", "agent", *measures, "wins-draws-losses", "time a move", "nodes a move"]
    rows = []
    for rank, each in enumerate(result.standings, start=1):
        cells = [format_estimate(each.mean_return, each.return_interval, return_style(result))]
        if each.elo is not None and each.elo_interval is not None:
            elo = format_estimate(each.elo, each.elo_interval, "+z.0f")
            elo = f"{each.elo:+.0f} (anchor)" if each.name == result.anchor else elo
            cells = ["-" if math.isnan(each.elo) else elo, format_score(each.score, each.interval)]
        outcomes = f"{each.wins}-{each.draws}-{each.losses}"
        costs = [format_seconds(each.seconds_per_move), _format_nodes(each.nodes_per_move)]
        rows.append([str(rank), each.name, *cells, outcomes, *costs, f"{each.forfeits:,}"])
    if any(each.forfeits for each in result.standings):
        return [*header, "forfeits"], rows
    return header, [row[:-1] for row in rows]


def return_style(result: TournamentResult) -> str:
    """Four digits, or more where four would need an exponent."""
    ends = [abs(end) for each in result.standings for end in each.return_interval]
    return ",.0f" if any(9999 < end < math.inf for end in ends) else ".4g"


def cell_style(result: TournamentResult) -> str:
    return ".1%" if result.judged_by == "score" else return_style(result)


def format_tournament(result: TournamentResult) -> str:
    names, cells = [each.name for each in result.standings], result.cross_table()
    style = cell_style(result)
    rows = [
        [
            rank,
            name,
            *(f"{cells[name, b][0]:{style}}" if (name, b) in cells else "-" for b in names),
        ]
        for rank, name in enumerate(names, start=1)
    ]
    header = ["#", f"{result.judged_by} against", *map(str, range(1, len(names) + 1))]
    parts = [
        f"{describe_setting(result)}; intervals are 95%",
        format_table(*standings_table(result)),
        format_table(header, rows),
    ]
    return _with_warnings(parts, result.warnings)


def _with_warnings(parts: list[str], warnings: Iterable[str]) -> str:
    lines = "\n".join(f"warning: {warning}" for warning in warnings)
    return "\n\n".join([*parts, lines] if lines else parts)


def format_csv(result: TournamentResult) -> str:
    names, cells = [each.name for each in result.standings], result.cross_table()
    rows = []
    for rank, each in enumerate(result.to_dict()["standings"], start=1):
        row: dict[str, object] = {"rank": rank}
        for key, value in each.items():
            if key.endswith("interval"):
                stem = key.removesuffix("interval") or "score_"
                row[f"{stem}low"], row[f"{stem}high"] = value or (None, None)
            else:
                row[key] = value
        against = {f"vs {name}": cells.get((each["name"], name), [None])[0] for name in names}
        rows.append(row | against | {"name": _as_text(each["name"])})
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _as_text(name: str) -> str:
    return f"'{name}" if name.lstrip().startswith(_FORMULA_STARTS) else name
