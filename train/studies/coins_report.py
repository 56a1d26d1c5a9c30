"""The tables and the heat maps of the coin arena's study."""

import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from plyground.envs.arrays import Floats
from plyground.train.studies.coins import ITSELF, Meeting, Visits
from plyground.train.studies.estimates import Estimate
from plyground.train.studies.report import ReportTable

# Heat is a cell's share of the ticks, over what an even spread would give it.
_HEAT = Normalize(0, 3)
_INCHES_A_MAP = 1.3
_LETTERS_A_LINE = 12


def tables(meetings: Sequence[Meeting], games: int, incursion: range) -> list[ReportTable]:
    def table(title: str, columns: dict[str, tuple[str, str]]) -> ReportTable:
        rows = [
            [each.agent, each.opponent]
            + [_format(getattr(each, field), style) for field, style in columns.values()]
            for each in sorted(meetings, key=lambda each: opponents.index(each.opponent))
        ]
        return ReportTable(title, ["agent", "against", *columns], rows)

    opponents = [each.opponent for each in meetings]
    return [
        table(
            f"Totals for a game: means of {games:,} games, with half of their 95% interval.",
            {
                "score": ("score", ".1f"),
                "coins": ("coins", ".1f"),
                "the other's coins": ("opponent_coins", ".1f"),
                "collisions": ("collisions", ".2f"),
            },
        ),
        table(
            "Separating, and keeping apart. Apart means that no ninth of the board holds both.",
            {
                "ticks to separate": ("ticks_to_separate", ".1f"),
                "never": ("never_separate", ".1%"),
                "time apart": ("share_apart", ".1%"),
                "mean distance": ("distance", ".1f"),
            },
        ),
        table(
            f"Giving way, in ticks {incursion[0]} to {incursion[-1]}, while the opponent pursues.",
            {
                "coins if left alone": ("calm_coins", ".1f"),
                "coins": ("incursion_coins", ".1f"),
                "collisions": ("incursion_collisions", ".2f"),
            },
        ),
    ]


def _format(estimate: Estimate, style: str) -> str:
    low, high = estimate.interval
    return f"{estimate.value:{style}} ± {(high - low) / 2:{style}}"


def figure(met: Sequence[tuple[Meeting, Visits]]) -> Figure:
    """A column for each agent, and for each opponent rows for both players and for their offset."""
    columns: dict[str, dict[str, Floats]] = {}
    for meeting, visits in met:
        maps, opponent = columns.setdefault(meeting.agent, {}), meeting.opponent
        maps[f"the agent, against {opponent}"] = visits.agent * visits.agent.size
        if opponent != ITSELF:
            maps[f"{opponent}, against the agent"] = visits.opponent * visits.agent.size
        maps[f"{opponent}, seen from the agent"] = visits.around * visits.agent.size
    labels = list(next(iter(columns.values())))
    size = _INCHES_A_MAP * len(columns) + 2.4, _INCHES_A_MAP * len(labels) + 0.6
    picture = Figure(figsize=size, layout="compressed")
    grid = picture.subplots(len(labels), len(columns), squeeze=False)
    for column, (agent, maps) in zip(grid.T, columns.items(), strict=True):
        column[0].set_title(_wrapped(agent), fontsize=10, parse_math=False)
        for axes, heat in zip(column, maps.values(), strict=True):
            _plot_map(axes, heat)
    for axes, label in zip(grid[:, 0], labels, strict=True):
        axes.set_ylabel(_wrapped(label), rotation=0, ha="right", va="center", parse_math=False)
    scale = "time on a cell\n(1: an even spread)"
    picture.colorbar(grid[0, 0].images[0], ax=grid, shrink=0.5, extend="max", label=scale)
    return picture


def _plot_map(axes: Axes, heat: Floats) -> None:
    axes.imshow(heat, cmap="magma", norm=_HEAT, interpolation="nearest")
    axes.set(xticks=[], yticks=[])


def _wrapped(name: str) -> str:
    return textwrap.fill(name.replace(":", ": ", 1), _LETTERS_A_LINE, max_lines=4, placeholder="…")
