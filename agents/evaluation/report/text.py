"""Results as rows of text, for the terminal, CSV and the HTML page."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from plyground.agents.evaluation.stats.intervals import Interval
from plyground.support.console import format_table, printable

if TYPE_CHECKING:
    from plyground.agents.evaluation.results import MatchResult
    from plyground.agents.evaluation.standings import Standing, TournamentResult


# A spreadsheet would run a cell that starts with one of these.
_FORMULA_STARTS = tuple("=+-@\t\r")
# A match's tables call the agents this, since a spec may be longer than a line.
_LETTERS = ("A", "B")
# Four digits of a larger number would need an exponent.
_MOST_PLAIN = 9999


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
    plies = f", openings: {printable(result.openings)}" if result.openings else plies
    return f"{result.game}: {result.games:,} games{each}{plies}, seed {result.seed}"


def describe_doubt(result: MatchResult) -> list[str]:
    """Where nothing bounds the returns, no interval of them can be sure."""
    low, high = result.return_range
    line = "With no bound declared, the intervals assume that no rare result dwarfs those seen."
    return [line] if result.judged_by == "return" and high - low == math.inf else []


def describe_ranking(result: TournamentResult) -> list[str]:
    line = "Agents are ranked by mean return, but none above an agent that clearly beat it."
    return [line] if result.ranked_by == "head-to-head" else []


def return_style(*returns: float) -> str:
    return ",.0f" if any(_MOST_PLAIN < abs(each) < math.inf for each in returns) else ".4g"


def format_return(value: float, interval: Interval | None = None) -> str:
    # Returns that cancel leave a trace of rounding.
    value = round(value, 14) + 0.0
    if interval is None:
        return format(value, return_style(value))
    return format_estimate(value, interval, return_style(*interval))


def format_team(result: MatchResult) -> str:
    """Empty where it can only be 0."""
    total, interval = result.team_return, result.team_return_interval
    if total is None or interval is None or interval == (0, 0):
        return ""
    return format_return(total, interval)


def name_pairing(result: MatchResult) -> str:
    return (" against " if len(result.by_seat) <= 2 else " among ").join(result.agents)


def format_match(result: MatchResult) -> str:
    by_score = result.judged_by == "score"
    difference = format_estimate(
        result.return_difference, result.return_difference_interval, "+.4g"
    )
    rows = [
        ["score", format_score(result.score, result.interval)],
        ["Elo", format_estimate(result.elo, result.elo_interval, "+.0f")],
    ]
    seats = len(result.by_seat)
    rows = rows[: 2 if seats <= 2 else 1] if by_score or result.equal_wins else []
    if not by_score:
        rows.insert(0, ["lead in mean return", difference])
    if team := format_team(result):
        rows.append(["team total", team])
    rows.append(["wins-draws-losses", f"{result.wins}-{result.draws}-{result.losses}"])
    if seats > 1:
        for seat, each in enumerate(result.by_seat):
            outcomes = f"{each.wins}-{each.draws}-{each.losses}"
            rows.append([f"  as player {seat}", f"{outcomes} ({each.score:.1%})"])
    if seats == 2:
        rows.append(["pairs at 0, 0.5, ... 2", ", ".join(map(str, result.pentanomial))])
    rows.append(["distinct games", f"{result.distinct_games:,}"])
    if result.truncated:
        rows.append(["truncated games", f"{result.truncated:,}"])
    if (test := result.sprt) is not None:
        verdicts = {"H0": f"H0 accepted ({test.elo0:+g})", "H1": f"H1 accepted ({test.elo1:+g})"}
        verdict = verdicts.get(test.verdict or "", "undecided")
        rows.append(
            [
                "SPRT" if by_score else "SPRT, in normalised Elo",
                f"{verdict}, LLR {format_estimate(test.llr, test.bounds, '.2f')}",
            ]
        )
    agents = [
        [name, format_return(mean, interval), format_seconds(time), _format_nodes(nodes)]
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
        format_table(["A against B" if seats <= 2 else "A among copies of B", ""], rows),
        format_table(["agent", "mean return", "time a move", "nodes a move"], agents),
        *describe_doubt(result),
    ]
    return _with_warnings(parts, result.warnings)


def standings_table(result: TournamentResult) -> tuple[list[str], list[list[str]]]:
    standings = result.standings
    columns = {
        "#": [str(rank + 1) for rank in range(len(standings))],
        "agent": [each.name for each in standings],
    }
    if result.judged_by != "score":
        columns["mean return"] = [
            format_return(s.mean_return, s.return_interval) for s in standings
        ]
    if has_ratings(result):
        columns["Elo"] = [_format_rating(each, result.anchor) for each in standings]
    if has_ratings(result) or result.judged_by == "score":
        columns["score"] = [format_score(each.score, each.interval) for each in standings]
    columns["wins-draws-losses"] = [f"{s.wins}-{s.draws}-{s.losses}" for s in standings]
    columns["time a move"] = [format_seconds(each.seconds_per_move) for each in standings]
    columns["nodes a move"] = [_format_nodes(each.nodes_per_move) for each in standings]
    for mishap in ("forfeits", "truncated"):
        if any(counts := [getattr(each, mishap) for each in standings]):
            columns[mishap] = [f"{count:,}" for count in counts]
    return list(columns), list(map(list, zip(*columns.values(), strict=True)))


def has_ratings(result: TournamentResult) -> bool:
    return result.standings[0].elo is not None


def _format_rating(standing: Standing, anchor: str | None) -> str:
    if standing.elo is None or standing.elo_interval is None or math.isnan(standing.elo):
        return "-"
    if standing.name == anchor:
        return f"{standing.elo:+.0f} (anchor)"
    return format_estimate(standing.elo, standing.elo_interval, "+z.0f")


def has_self_play(result: TournamentResult) -> bool:
    return any(each.agents[0] == each.agents[1] for each in result.matches)


def is_cross_play(result: TournamentResult) -> bool:
    """Whether agents met themselves, in a game in which they can gain or lose together."""
    has_teams = bool(format_team(result.matches[0]))
    return result.judged_by == "return" and has_teams and has_self_play(result)


def partners_table(result: TournamentResult) -> tuple[list[str], list[list[str]]]:
    """Each agent's own return beside itself, and beside the others that suit it most and least."""
    cells, rows = result.cross_table(), []
    names = [each.name for each in result.standings]
    for rank, name in enumerate(names, start=1):
        met = {b: cells[name, b][0] for b in names if b != name and (name, b) in cells}
        partners = (choose(met, key=met.__getitem__) for choose in (max, min))
        extremes = [f"{format_return(met[other])} beside {other}" for other in partners]
        rows.append([str(rank), name, format_return(*cells[name, name]), *extremes])
    return ["#", "agent", "beside itself", "best with another", "worst with another"], rows


def format_cell(result: TournamentResult, value: float) -> str:
    return f"{value:.1%}" if result.judged_by == "score" else format_return(value)


def format_tournament(result: TournamentResult) -> str:
    names, cells = [each.name for each in result.standings], result.cross_table()
    rows = [
        [
            rank,
            name,
            *(format_cell(result, cells[name, b][0]) if (name, b) in cells else "-" for b in names),
        ]
        for rank, name in enumerate(names, start=1)
    ]
    relation = "against" if len(result.matches[0].by_seat) <= 2 else "among"
    header = ["#", f"{result.judged_by} {relation}", *map(str, range(1, len(names) + 1))]
    parts = [
        f"{describe_setting(result)}; intervals are 95%",
        format_table(*standings_table(result)),
        format_table(header, rows),
    ]
    if is_cross_play(result):
        parts.append(format_table(*partners_table(result)))
    if has_self_play(result) and format_team(result.matches[0]):
        teams = [[name_pairing(each), format_team(each)] for each in result.matches]
        parts.append(format_table(["pairing", "team total"], teams))
    if notes := describe_ranking(result) + describe_doubt(result.matches[0]):
        parts.append("\n".join(notes))
    return _with_warnings(parts, result.warnings)


def _with_warnings(parts: list[str], warnings: Iterable[str]) -> str:
    lines = "\n".join(f"warning: {warning}" for warning in warnings)
    return "\n\n".join([*parts, lines] if lines else parts)


def format_csv(result: TournamentResult) -> str:
    names, cells = [each.name for each in result.standings], result.cross_table()
    rows, teams = [], result.team_table()
    for rank, each in enumerate(result.to_dict()["standings"], start=1):
        row: dict[str, object] = {"rank": rank}
        for key, value in each.items():
            if key.endswith("interval"):
                stem = key.removesuffix("interval") or "score_"
                row[f"{stem}low"], row[f"{stem}high"] = value or (None, None)
            else:
                row[key] = value
        against = {f"vs {name}": cells.get((each["name"], name), [None])[0] for name in names}
        for name in names if has_self_play(result) else ():
            total, (low, high) = teams.get((each["name"], name), (None, (None, None)))
            team = f"team with {name}"
            against |= {team: total, f"{team} low": low, f"{team} high": high}
        rows.append(row | against | {"name": as_text(each["name"])})
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_text(name: str) -> str:
    """A cell that a spreadsheet will not take for a formula."""
    return f"'{name}" if name.lstrip().startswith(_FORMULA_STARTS) else name
