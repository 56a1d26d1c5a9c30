"""Each method's mean curve, in a band of its 95% interval over seeds."""

import io
import math
import textwrap
from collections.abc import Sequence

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from plyground.train.comparison.methods import Method

_COLUMNS, _COLOURS = 3, 10
_DASHES = ("-", "--", ":", "-.")


def plot_curves(methods: Sequence[Method], tags: Sequence[str], x: str, kind: str) -> bytes:
    """A panel for each tag, as a file of this kind, such as `png`."""
    columns, rows = min(len(tags), _COLUMNS), math.ceil(len(tags) / _COLUMNS)
    width = max(4.4 * columns, 7)
    labels = [
        textwrap.fill(f"{each.letter}: {each.options} (n = {len(each.runs)})", int(11 * width))
        for each in methods
    ]
    legend_height = 0.22 * (sum(label.count("\n") + 1 for label in labels) + 2)
    styles = [
        {"color": f"C{index % _COLOURS}", "linestyle": _DASHES[index // _COLOURS % len(_DASHES)]}
        for index in range(len(methods))
    ]
    # A dollar sign in a user's option is no formula.
    with mpl.rc_context({"text.parse_math": False}):
        figure = Figure((width, 3.2 * rows + legend_height), layout="constrained")
        for place, tag in enumerate(tags, start=1):
            axes = figure.add_subplot(rows, columns, place, title=textwrap.fill(tag, 44), xlabel=x)
            axes.grid(alpha=0.3)
            axes.locator_params(axis="x", nbins=5)
            for method, style in zip(methods, styles, strict=True):
                xs, means, lows, highs = method.band(tag, int(x == "seconds")).T
                axes.plot(xs, means, marker="." if len(xs) < 20 else "", **style)  # type: ignore[arg-type]
                axes.fill_between(xs, lows, highs, color=style["color"], alpha=0.18, linewidth=0)
        lines = [Line2D([], [], **style) for style in styles]  # type: ignore[arg-type]
        title = "Means over n seeds, with 95% intervals"
        figure.legend(lines, labels, loc="outside lower center", title=title, frameon=False)
        image = io.BytesIO()
        figure.savefig(image, format=kind, dpi=110)
    return image.getvalue()
