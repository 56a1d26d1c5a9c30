"""A tournament as one HTML page, with no script and nothing to fetch."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import escape
from typing import TYPE_CHECKING, NamedTuple

from plyground.agents.evaluation.report.text import (
    describe_doubt,
    describe_ranking,
    describe_setting,
    format_cell,
    format_estimate,
    format_team,
    has_ratings,
    is_cross_play,
    name_pairing,
    partners_table,
    return_style,
    standings_table,
)
from plyground.agents.evaluation.stats.intervals import Interval

if TYPE_CHECKING:
    from plyground.agents.evaluation.results import MatchResult
    from plyground.agents.evaluation.standings import TournamentResult

# On a narrow screen each row of a table becomes a card, whose cells carry their columns' titles.
_STYLE = """
:root { color-scheme: light dark; --good: 40 120 200; --bad: 220 110 40; --rule: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin: 2rem 0 .3rem; font-size: 1.15rem; }
p { margin: .3rem 0 .8rem; overflow-wrap: anywhere; }
section { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .7rem; border-bottom: 1px solid var(--rule); text-align: left; }
td { white-space: nowrap; }
td:nth-child(2) { white-space: normal; overflow-wrap: anywhere; min-width: 10rem; }
.cross :is(td, th):nth-child(n+3) { text-align: center; }
small { display: block; opacity: .75; font-weight: normal; }
.warning { border-left: 4px solid rgb(var(--bad)); background: rgb(var(--bad) / .14);
  padding: .5rem .8rem; }
.legend span { display: inline-block; margin: .1rem .3rem .1rem 0; padding: .1rem .6rem; }
.significant { font-weight: bold; }
.plot { display: grid; grid-template-columns: fit-content(35%) 1fr; padding-right: 2rem; }
.plot span { align-self: center; padding: .15rem 0; overflow-wrap: anywhere; }
.plot div { position: relative; min-height: 1.7rem; margin-left: 2rem; }
svg { position: absolute; width: 100%; height: 100%; overflow: visible; font-size: 13px;
  fill: currentColor; }
svg line { stroke: var(--rule); }
svg .range { stroke: rgb(var(--good)); stroke-width: 3; stroke-linecap: round; }
svg circle { fill: rgb(var(--good)); }
@media (max-width: 60rem) {
  thead, td:empty { display: none; }
  table, tbody { display: block; }
  tr { display: flex; flex-wrap: wrap; gap: .2rem; padding: .5rem 0;
    border-bottom: 1px solid var(--rule); }
  td { padding: .1rem .4rem; border: 0; }
  td:first-child { width: 1.6rem; padding: .1rem 0; }
  td:nth-child(2) { width: calc(100% - 3rem); font-weight: 600; }
  td:nth-child(n+3)::before { content: attr(data-title); display: block; opacity: .75;
    font-size: .8rem; font-weight: normal; }
  .plot { grid-template-columns: 1fr; }
  .plot div { min-height: 1.3rem; margin-bottom: .5rem; border-bottom: 1px solid var(--rule); }
}
"""
_STRONGEST_TINT = 0.55
# Of the plot's axis, before its ends are rounded. More labels would collide on a phone.
_MOST_INTERVALS = 4


class _Estimate(NamedTuple):
    name: str
    value: float
    interval: Interval


class _Cell(NamedTuple):
    """Both are HTML."""

    content: str
    attributes: str = ""


def format_page(result: TournamentResult, as_lengths: bool = False) -> str:
    """With `as_lengths`, a return is minus a length, and the page shows that length."""
    measure = "score" if result.judged_by == "score" else "mean return"
    shown = result
    if as_lengths:
        measure, shown = "mean length", _with_lengths(result)
    header, rows = standings_table(shown)
    header = [measure if title == "mean return" else title for title in header]
    relation = "against" if len(result.matches[0].by_seat) <= 2 else "among copies of"
    notes = " ".join(describe_ranking(result) + describe_doubt(result.matches[0]))
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Tournament: {escape(result.game)}</title>\n<style>{_STYLE}</style>",
        f"<h1>Tournament</h1>\n<p>{escape(describe_setting(result))}. Intervals are 95%.</p>",
        *(f'<p class="warning">{escape(warning)}</p>' for warning in result.warnings),
        _section("Standings", notes, _plain_table(header, rows)),
        *([_partners(result)] if is_cross_play(result) else []),
        *([_means(shown, measure, as_lengths)] if result.judged_by != "score" else []),
        *([_ratings(result)] if has_ratings(result) else []),
        _section(
            "Cross-table",
            f"Each agent's {measure} {relation} each other, which is named by its rank.",
            _legend(is_cross_play(result)) + _cross_table(result, as_lengths),
        ),
        _pairings(result.matches),
        "</html>\n",
    ]
    return "\n".join(parts)


def _negated(value: float, interval: Interval) -> tuple[float, Interval]:
    return -value, (-interval[1], -interval[0])


def _with_lengths(result: TournamentResult) -> TournamentResult:
    standings = []
    for each in result.standings:
        length, interval = _negated(each.mean_return, each.return_interval)
        standings.append(replace(each, mean_return=length, return_interval=interval))
    return replace(result, standings=tuple(standings))


def _section(title: str, note: str, body: str) -> str:
    return f"<h2>{title}</h2>\n<p>{escape(note)}</p>\n<section>{body}</section>"


def _text(text: object) -> _Cell:
    return _Cell(escape(str(text)))


def _table(header: Sequence[str], rows: Sequence[Sequence[_Cell]], kind: str = "plain") -> str:
    titles = list(map(escape, header))

    def line(row: Sequence[_Cell]) -> str:
        return "".join(
            f'<td data-title="{title}"{cell.attributes}>{cell.content}</td>'
            for title, cell in zip(titles, row, strict=True)
        )

    head = "".join(f"<th>{title}</th>" for title in titles)
    body = "\n".join(f"<tr>{line(row)}</tr>" for row in rows)
    return f'<table class="{kind}">\n<thead><tr>{head}</tr></thead>\n{body}\n</table>'


def _plain_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return _table(header, [list(map(_text, row)) for row in rows])


def _partners(result: TournamentResult) -> str:
    note = "Each agent's own mean return. Its games beside itself do not count in the standings."
    return _section("Partners", note, _plain_table(*partners_table(result)))


def _tint(lead: float) -> str:
    """It is strongest at a lead of 1 or -1."""
    colour = f"var(--{'good' if lead > 0 else 'bad'}) / {_STRONGEST_TINT * min(abs(lead), 1):.2f}"
    return f' style="background: rgb({colour})"'


def _legend(by_own_return: bool) -> str:
    keys = {"far ahead": 1, "ahead": 0.4, "behind": -0.4, "far behind": -1}
    if by_own_return:
        keys = {"earns much": 1, "earns little": 0.1, "loses little": -0.1, "loses much": -1}
    swatches = "".join(f"<span{_tint(lead)}>{text}</span>" for text, lead in keys.items())
    bold = "<b>Bold</b> marks a significant lead: its interval excludes a tie."
    return f'<p class="legend">{swatches} {bold}</p>'


def _cross_table(result: TournamentResult, as_lengths: bool) -> str:
    names, cells = [each.name for each in result.standings], result.cross_table()
    by_score = result.judged_by == "score"
    significant, even = set(), 0.5 if by_score else 0
    leads: dict[tuple[str, str], float] = {}
    for each in result.matches:
        low, high = each.interval if by_score else each.return_difference_interval
        (first, second), seats = each.agents, len(each.by_seat)
        leads[first, second] = 2 * each.score - 1 if by_score else each.return_difference
        if seats <= 2:
            leads[second, first] = -leads[first, second]
        if first == second or (by_score and seats > 2):
            leads[first, second] = 0.0
        elif low > even or (high < even and seats <= 2):
            significant.add(each.agents if low > even else each.agents[::-1])
    widest = 1.0 if by_score else max(map(abs, leads.values())) or 1.0
    if is_cross_play(result):
        # Partners who fail together have no lead, and one disaster must not pale all the rest.
        leads = {pair: value for pair, (value, _) in cells.items()}
        widest = statistics.median_high([abs(each) for each in leads.values() if each] or [1.0])

    def cell(pair: tuple[str, str]) -> _Cell:
        if pair not in cells:
            return _Cell("")
        value, interval = _negated(*cells[pair]) if as_lengths else cells[pair]
        shown, low, high = (format_cell(result, each) for each in (value, *interval))
        content = f"{shown}<small>{low} to {high}</small>"
        kind = ' class="significant"' if pair in significant else ""
        return _Cell(content, kind + _tint(leads[pair] / widest))

    rows = [
        [_text(rank), _text(name), *(cell((name, other)) for other in names)]
        for rank, name in enumerate(names, start=1)
    ]
    return _table(["#", "agent", *(f"v {at + 1}" for at in range(len(names)))], rows, "cross")


def _pairings(matches: Sequence[MatchResult]) -> str:
    columns = {
        "#": [str(at + 1) for at in range(len(matches))],
        "pairing": list(map(name_pairing, matches)),
        "wins-draws-losses": [f"{each.wins}-{each.draws}-{each.losses}" for each in matches],
    }
    note = "From the side of the first agent. "
    if format_team(matches[0]):
        columns["team total"] = list(map(format_team, matches))
    if (seats := len(matches[0].by_seat)) > 1:
        columns["score by seat"] = [
            " / ".join(f"{seat.score:.1%}" for seat in each.by_seat) for each in matches
        ]
    if seats > 2:
        note += "It takes each seat in turn, on the same seed, and the highest return is a win."
    elif seats == 2:
        columns["pentanomial"] = [", ".join(map(str, each.pentanomial)) for each in matches]
        note += (
            "Each opening is played twice, once from each seat. The pentanomial counts these "
            "pairs of games by the points that the first agent took: 0, ½, 1, 1½ or 2."
        )
    else:
        note += "Both agents play each seed alone, and the better result is a win."
    columns["distinct games"] = [f"{each.distinct_games:,}" for each in matches]
    if any(each.truncated for each in matches):
        columns["truncated"] = [f"{each.truncated:,}" for each in matches]
    rows = zip(*columns.values(), strict=True)
    return _section("Pairings", note, _plain_table(list(columns), rows))


def _ratings(result: TournamentResult) -> str:
    origin = "the mean rating" if result.anchor is None else result.anchor
    points = [
        _Estimate(each.name, each.elo, each.elo_interval)
        for each in result.standings
        if each.elo is not None and each.elo_interval is not None and math.isfinite(each.elo)
    ]
    note = f"Bradley-Terry ratings in Elo, relative to {origin}."
    return _section("Ratings", note, _plot(points, "+z.0f"))


def _means(result: TournamentResult, measure: str, less_is_better: bool) -> str:
    points = [_Estimate(s.name, s.mean_return, s.return_interval) for s in result.standings]
    note = f"Every agent met the same seeds. {'Less' if less_is_better else 'More'} is better."
    style = return_style(*(end for each in points for end in each.interval))
    return _section(f"{measure.capitalize()}s", note, _plot(points, style))


def _plot(points: Sequence[_Estimate], style: str) -> str:
    """A dot and an interval for each agent. Names are HTML and places are shares, so it reflows."""
    ends = [end for each in points for end in (each.value, *each.interval) if math.isfinite(end)]
    ticks = _ticks(min(ends), max(ends))

    def x(value: float) -> str:
        return f"{min(max((value - ticks[0]) / (ticks[-1] - ticks[0]), 0), 1):.2%}"

    grid = "".join(f'<line x1="{x(tick)}" x2="{x(tick)}" y2="100%"/>' for tick in ticks)
    rows = [
        f'<span>{escape(name)}</span><div><svg role="img">'
        f"<title>{format_estimate(value, (low, high), style)}</title>{grid}"
        f'<line class="range" x1="{x(low)}" x2="{x(high)}" y1="50%" y2="50%"/>'
        f'<circle cx="{x(value)}" cy="50%" r="5"/></svg></div>'
        for name, value, (low, high) in points
    ]
    labels = "".join(
        f'<text x="{x(tick)}" y="15" text-anchor="middle">{tick:z,.8g}</text>' for tick in ticks
    )
    axis = f"<span></span><div><svg>{labels}</svg></div>"
    return "\n".join(['<div class="plot">', *rows, axis, "</div>"])


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that span the range."""
    if high - low < 1e-9 * max(abs(high), 1):
        low, high = low - 1, high + 1
    least = (high - low) / _MOST_INTERVALS
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * each for each in (1, 2, 5, 10, 20) if power * each >= least)
    return [step * each for each in range(math.floor(low / step), math.ceil(high / step) + 1)]
