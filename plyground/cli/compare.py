"""`plyground compare RUN...`: each method's result over its seeds, as a table, CSV and a plot."""

import csv
import io
import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from tyro.conf import Positional, arg

from plyground.agents.evaluation.report.text import as_text, format_estimate
from plyground.agents.evaluation.results import plain
from plyground.support.command import parse_options
from plyground.support.console import print_table, printable
from plyground.support.errors import PlygroundError, unknown, warn
from plyground.support.files import check_writable, user_path, write_output
from plyground.train.comparison.methods import Method, difference_of, group_runs, mean_of
from plyground.train.comparison.runs import find_runs

_SUFFIXES = {"csv": (".csv",), "plot": (".png", ".svg", ".pdf")}
_MEAN, _DIFFERENCE = ("mean", "low", "high"), ("difference", "difference_low", "difference_high")
_MOST_PANELS = 12


@dataclass(frozen=True)
class Options:
    """Compare runs. Those that differ only in their seeds are one method."""

    runs: Annotated[Positional[tuple[Path, ...]], arg(metavar="RUN")]
    """Run folders, or folders of them. Differences are from the method of the first."""
    measures: tuple[str, ...] = ()
    """Tags of the closing table, or of curves, whose last point counts. By default the table."""
    x: Literal["step", "seconds"] = "step"
    """What the curves are drawn against."""
    csv: Path | None = None
    """Where to write the results. By default a free name in this folder."""
    plot: Path | None = None
    """Where to draw the curves, as .png, .svg or .pdf. By default a free name in this folder."""
    overwrite: bool = False
    """Replace the files that --csv and --plot name."""
    json: bool = False
    """Print JSON."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground compare")
    if not options.runs:
        raise PlygroundError("name the runs to compare, or a folder that holds them")
    paths = _choose_outputs(options)
    methods = group_runs(find_runs(options.runs))
    if not any(method.runs for method in methods):
        raise PlygroundError("none of these runs has finished: continue them with --resume")
    for run in (run for method in methods for run in method.unfinished):
        warn(f"{run.folder} has not finished, and is left out")
    tags, panels = _choose_tags(methods, options)
    rows = [row for tag in tags for row in _rows(methods, tag)]
    if options.json:
        print(json.dumps(plain({"results": rows})))
    else:
        _print_tables(methods, rows)
    write_output(paths["csv"], _format_csv(rows))
    if panels:
        from plyground.train.comparison.plot import plot_curves

        kind = paths["plot"].suffix[1:].lower()
        write_output(paths["plot"], plot_curves(methods, panels, options.x, kind))
    else:
        warn(f"there is no plot, as the runs have no such curves by {options.x}")
        del paths["plot"]
    if not options.json:
        print(f"Wrote {' and '.join(map(str, paths.values()))}")


def _choose_outputs(options: Options) -> dict[str, Path]:
    stems = itertools.chain(["comparison"], (f"comparison-{n}" for n in itertools.count(2)))
    free = next(stem for stem in stems if not any(Path().glob(f"{stem}.*")))
    paths = {}
    for flag, suffixes in _SUFFIXES.items():
        path = paths[flag] = user_path(getattr(options, flag) or free + suffixes[0])
        if path.suffix.lower() not in suffixes:
            raise PlygroundError(f"--{flag} must end in {' or '.join(suffixes)}, not {path}")
        check_writable(path)
        if path.exists() and not options.overwrite:
            raise PlygroundError(f"{path} exists: add --overwrite, or choose another --{flag}")
    return paths


def _choose_tags(methods: list[Method], options: Options) -> tuple[list[str], list[str]]:
    """Those of the table, and those of the plot."""
    runs = [run for method in methods for run in method.runs]
    closing = list(dict.fromkeys(tag for run in runs for tag in run.measures or ()))
    logged = dict.fromkeys(tag for run in runs for tag in run.curves)
    curves = [tag for tag in logged if not tag.endswith(("_low", "_high"))]
    for tag in options.measures:
        if tag not in closing and tag not in logged:
            raise unknown("measure", tag, dict.fromkeys(closing + curves))
    if not closing and not curves:
        raise PlygroundError("these runs have no measures and no curves to compare")
    curves.sort(key=lambda tag: (tag not in closing, f"{tag}_low" not in logged, "loss" not in tag))
    asked, axis = list(dict.fromkeys(options.measures)), int(options.x == "seconds")
    panels = [tag for tag in asked if tag in logged]
    panels = panels or [tag for tag in curves if not tag.startswith("speed/")]
    panels = [tag for tag in panels if any(len(each.band(tag, axis)) for each in methods)]
    return asked or closing or curves, panels[: max(_MOST_PANELS, len(asked))]


def _rows(methods: list[Method], tag: str) -> list[dict[str, Any]]:
    """Differences are from the first method that has this measure."""
    measured = [(method, values) for method in methods if len(values := method.values(tag))]
    rows = []
    for method, values in measured:
        first, baseline = measured[0]
        row: dict[str, Any] = {"measure": tag, "method": method.letter, "options": method.options}
        row |= {"seeds": len(values), **dict(zip(_MEAN, mean_of(values), strict=True))}
        lead = [math.nan] * 3 if method is first else difference_of(values, baseline)
        row |= {"baseline": first.letter, **dict(zip(_DIFFERENCE, lead, strict=True))}
        rows.append(row | {"runs": [str(run.folder) for run in method.runs]})
    return rows


def _print_tables(methods: list[Method], rows: list[dict[str, Any]]) -> None:
    def cell(row: dict[str, Any], keys: Sequence[str], style: str) -> str:
        value, low, high = (row[key] for key in keys)
        return f"{value:{style}}" if math.isnan(low) else format_estimate(value, (low, high), style)

    def line(row: dict[str, Any]) -> list[object]:
        is_first = row["method"] == row["baseline"]
        lead = "" if is_first else f"{cell(row, _DIFFERENCE, '+z.4g')} from {row['baseline']}"
        tag = printable(row["measure"]) if is_first else ""
        return [tag, row["method"], row["seeds"], cell(row, _MEAN, "z.4g"), lead]

    def seeds(method: Method) -> str:
        unfinished = f" ({len(method.unfinished)} unfinished)" if method.unfinished else ""
        return printable(" ".join(run.seed for run in method.runs)) + unfinished

    listed = [(each.letter, printable(each.options), seeds(each)) for each in methods]
    print_table(("method", "options", "seeds"), listed)
    print()
    print_table(("measure", "method", "n", "mean", "difference"), map(line, rows))
    print("\nBrackets hold 95% intervals over seeds, which need two seeds or more.")


def _format_csv(rows: list[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    for row in rows:
        cells = plain(row) | {"runs": "; ".join(row["runs"])}
        writer.writerow(
            cells | {key: as_text(cells[key]) for key in ("measure", "options", "runs")}
        )
    return text.getvalue().encode(errors="replace")
