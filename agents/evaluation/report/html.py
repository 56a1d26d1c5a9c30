"""A tournament as one HTML page, with no script and nothing to fetch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, NamedTuple

from plyground.agents.evaluation.report.text import (
    cell_style,
    describe_setting,
    format_estimate,
    standings_table,
)
from plyground.agents.evaluation.stats.intervals import Interval

if TYPE_CHECKING:
    from plyground.agents.evaluation.results import MatchResult
    from plyground.agents.evaluation.standings import TournamentResult

_STYLE = """
:root { color-scheme: light dark; --good: 40 120 200; --bad: 220 110 40; --rule: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin: 2rem 0 .3rem; font-size: 1.15rem; }
p { margin: .3rem 0 .8rem; }
section { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .7rem; border-bottom: 1px solid var(--rule); text-align: left; }
td { white-space: nowrap; }
td:nth-child(2) { white-space: normal; overflow-wrap: anywhere; min-width: 10rem; }
.cross :is(td, th):nth-child(n+3) { text-align: center; }
small { display: block; opacity: .75; font-weight: normal; }
.warning { border-left: 4px solid rgb(var(--bad)); background: rgb(var(--bad) / .14);
  padding: .5rem .8rem; overflow-wrap: anywhere; }
svg { width: 100%; min-width: 36rem; max-width: 56rem; font-size: 13px; fill: currentColor; }
svg line { stroke: var(--rule); }
svg .range { stroke: rgb(var(--good)); stroke-width: 3; stroke-linecap: round; }
svg circle { fill: rgb(var(--good)); }
"""
_PLOT_LEFT, _PLOT_RIGHT, _PLOT_WIDTH, _ROW_HEIGHT = 270, 860, 900, 26
_LONGEST_LABEL = 36


class _Estimate(NamedTuple):
    name: str
    value: float
    interval: Interval


def format_page(result: TournamentResult) -> str:
    header, rows = standings_table(result)
    if result.judged_by == "score":
        origin = "the mean rating" if result.anchor is None else result.anchor
        title, note = "Ratings", f"Bradley-Terry ratings in Elo, relative to {origin}."
        points = [
            _Estimate(each.name, each.elo, each.elo_interval)
            for each in result.standings
            if each.elo is not None and each.elo_interval is not None and math.isfinite(each.elo)
        ]
    else:
        title, note = "Mean returns", "Every agent met the same seeds."
        points = [_Estimate(s.name, s.mean_return, s.return_interval) for s in result.standings]
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Tournament: {escape(result.game)}</title>\n<style>{_STYLE}</style>",
        f"<h1>Tournament</h1>\n<p>{escape(describe_setting(result))}. Intervals are 95%.</p>",
        *(f'<p class="warning">{escape(warning)}</p>' for warning in result.warnings),
        _section("Standings", "", _table(header, [list(map(_cell, row)) for row in rows])),
        _section(title, note, _plot(title, points)),
        _section(
            "Cross-table",
            f"Each row's {result.judged_by} against each column. Bold: a significant lead.",
            _cross_table(result),
        ),
        _section("Pairings", "From the side of the first agent.", _pairings(result.matches)),
        "</html>\n",
    ]
    return "\n".join(parts)


def _section(title: str, note: str, body: str) -> str:
    return f"<h2>{title}</h2>\n<p>{escape(note)}</p>\n<section>{body}</section>"


def _cell(text: object) -> str:
    return f"<td>{escape(str(text))}</td>"


def _table(header: Sequence[object], rows: Sequence[Sequence[str]], kind: str = "plain") -> str:
    titles = "".join(f"<th>{escape(str(title))}</th>" for title in header)
    body = "\n".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<table class="{kind}">\n<tr>{titles}</tr>\n{body}\n</table>'


def _cross_table(result: TournamentResult) -> str:
    names, cells = [each.name for each in result.standings], result.cross_table()
    style, by_score = cell_style(result), result.judged_by == "score"
    clear = set()
    for each in result.matches:
        low, high = each.interval if by_score else each.return_difference_interval
        if not low <= (0.5 if by_score else 0) <= high:
            clear.add(frozenset(each.agents))
    leads = {(a, b): value - cells[b, a][0] for (a, b), (value, _) in cells.items()}
    widest = 1.0 if by_score else max(leads.values()) or 1.0

    def cell(name: str, other: str) -> str:
        if (name, other) not in cells:
            return "<td></td>"
        (value, (low, high)), lead = cells[name, other], leads[name, other] / widest
        colour = f"rgb(var(--{'good' if lead > 0 else 'bad'}) / {0.55 * abs(lead):.2f})"
        weight = "bold" if frozenset((name, other)) in clear else "normal"
        return (
            f'<td style="background: {colour}; font-weight: {weight}">{value:{style}}'
            f"<small>{low:{style}} to {high:{style}}</small></td>"
        )

    rows = [
        [_cell(rank), _cell(name), *(cell(name, other) for other in names)]
        for rank, name in enumerate(names, start=1)
    ]
    return _table(["#", "agent", *range(1, len(names) + 1)], rows, "cross")


def _pairings(matches: Sequence[MatchResult]) -> str:
    rows = [
        [
            number,
            " against ".join(each.agents),
            f"{each.wins}-{each.draws}-{each.losses}",
            " / ".join(f"{seat.score:.1%}" for seat in each.by_seat),
            ", ".join(map(str, each.pentanomial)),
            f"{each.distinct_games:,}",
        ]
        for number, each in enumerate(matches, start=1)
    ]
    header = ["#", "pairing", "wins-draws-losses", "score by seat", "pentanomial", "distinct games"]
    return _table(header, [list(map(_cell, row)) for row in rows])


def _plot(title: str, points: Sequence[_Estimate]) -> str:
    """A dot and an interval for each agent, as SVG."""
    ends = [end for each in points for end in (each.value, *each.interval) if math.isfinite(end)]
    ticks = _ticks(min(ends), max(ends))

    def x(value: float) -> str:
        share = min(max((value - ticks[0]) / (ticks[-1] - ticks[0]), 0), 1)
        return f"{_PLOT_LEFT + share * (_PLOT_RIGHT - _PLOT_LEFT):.1f}"

    bottom = _ROW_HEIGHT * len(points)
    marks = [
        f'<line x1="{x(tick)}" x2="{x(tick)}" y2="{bottom}"/>'
        f'<text x="{x(tick)}" y="{bottom + 18}" text-anchor="middle">{tick:zg}</text>'
        for tick in ticks
    ]
    for row, (name, value, (low, high)) in enumerate(points):
        y = (row + 0.5) * _ROW_HEIGHT
        label = name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…"
        marks.append(
            f"<g><title>{escape(name)}: {format_estimate(value, (low, high), '.4g')}</title>"
            f'<text x="{_PLOT_LEFT - 14}" y="{y + 4}" text-anchor="end">{escape(label)}</text>'
            f'<line class="range" x1="{x(low)}" x2="{x(high)}" y1="{y}" y2="{y}"/>'
            f'<circle cx="{x(value)}" cy="{y}" r="5"/></g>'
        )
    size = f'viewBox="0 0 {_PLOT_WIDTH} {bottom + _ROW_HEIGHT}"'
    return "\n".join([f'<svg {size} role="img" aria-label="{title}">', *marks, "</svg>"])


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that span the range."""
    if high - low < 1e-9 * max(abs(high), 1):
        low, high = low - 1, high + 1
    power = 10.0 ** math.floor(math.log10((high - low) / 8))
    step = next(power * each for each in (1, 2, 5, 10) if (high - low) / (power * each) <= 8)
    return [step * each for each in range(math.floor(low / step), math.ceil(high / step) + 1)]
