"""What a study leaves in its folder: `table.md`, `figure.png` and `result.json`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plyground.agents.evaluation.results import plain
from plyground.support.console import format_table
from plyground.support.files import write_figure, write_output
from plyground.train.run import Run
from plyground.train.studies.estimates import Estimate


class ReportTable(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        header, *rows = (f"| {' | '.join(cells)} |" for cells in (self.header, *self.rows))
        return "\n".join([self.title, "", header, "|" + "---|" * len(self.header), *rows, ""])


def plot_estimates(
    axes: Axes,
    places: Sequence[float],
    estimates: Sequence[Estimate],
    *,
    sideways: bool = False,
    **style: Any,
) -> None:
    """Points with their intervals, in percent."""
    values = 100 * np.array([each.value for each in estimates])
    ends = 100 * np.array([each.interval for each in estimates]).reshape(-1, 2)
    margins = abs(ends.T - values)
    style = {"marker": "o", "markersize": 4, "linestyle": "", "elinewidth": 1.2, **style}
    if sideways:
        axes.errorbar(values, places, xerr=margins, **style)
    else:
        axes.errorbar(places, values, yerr=margins, **style)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def write_report(
    run: Run, result: Mapping[str, Any], tables: Sequence[ReportTable], figure: Figure
) -> None:
    write_figure(run.folder / "figure.png", figure)
    write_output(run.folder / "table.md", "\n".join(map(ReportTable.markdown, tables)).encode())
    run.write_result({key: plain(value) for key, value in result.items()})
    for table in tables:
        print(table.title, format_table(table.header, table.rows), sep="\n\n", end="\n\n")
    print(f"table.md, figure.png and result.json are in {run.folder}")
