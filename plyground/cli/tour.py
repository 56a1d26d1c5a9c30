"""`plyground tour FILE`: a short tour, as a length, a `.tour` file and a picture."""

import contextlib
import io
import itertools
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from PIL import Image
from tyro.conf import Positional, arg

from plyground.agents.evaluation.results import plain
from plyground.agents.tsp.solve import TourInterrupt, TourResult, gap, read_optimum, solve_tour
from plyground.cli.tour_set import tour_set
from plyground.envs.drawing.raster import rasterise
from plyground.envs.tsp.distances import GREAT_CIRCLE
from plyground.envs.tsp.formats.tour_file import format_tour
from plyground.envs.tsp.game import load_cities
from plyground.envs.tsp.instance import Instance
from plyground.envs.tsp.instance_set import InstanceSet
from plyground.envs.tsp.picture import draw_instance
from plyground.support.command import parse_options
from plyground.support.errors import PlygroundError
from plyground.support.files import check_writable, user_path, write_output

_PIXELS = 1024
_MOST_NAMES_SHOWN = 60


@dataclass(frozen=True)
class Options:
    """Find a short tour, and write it and its picture. Ctrl-C gives the best tour so far."""

    file: Annotated[Positional[Path], arg(metavar="FILE")]
    """A TSPLIB file, a CSV file of points or distances, gzipped or not, or a .npy array.
    Or a set of instances: an array of shape (instances, cities, 2), or text with one a line."""
    read_as: str | None = None
    """What a table holds, where its titles do not say: x,y or lat,lon or lon,lat in the order of
    its columns; x=COLUMN,y=COLUMN or lat=COLUMN,lon=COLUMN by title or number; matrix; or set."""
    agent: str = "ga"
    """A spec, such as ga:time=60, aco, nearest or perfect."""
    seed: int = 0
    """The same seed gives the same tour, unless the agent has a time=."""
    optimum: str | None = None
    """A length or a .tour file, from which to measure the gap. For a set, the mean length."""
    samples: int | None = None
    """Of a set, take only the first so many instances."""
    output: Path | None = None
    """The .tour file to write, with a .png beside it. By default a free name in this folder.
    For a set, a .txt file for its instances with their tours, and by default none."""
    overwrite: bool = False
    """Replace the files that --output names."""
    json: bool = False
    """Print JSON."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground tour")
    instance = load_cities(options.file, options.read_as)
    if isinstance(instance, InstanceSet):
        tour_set(options, instance)
        return
    if options.samples is not None:
        raise PlygroundError(f"--samples is for a set of instances, and {options.file} holds one")
    optimum = None if options.optimum is None else read_optimum(options.optimum, instance)
    path = _choose_output(options)
    try:
        # What a user's agent prints is no part of the result.
        with contextlib.redirect_stdout(sys.stderr):
            result = solve_tour(instance, options.agent, seed=options.seed, progress=True)
    except TourInterrupt as interrupt:
        _report(options, instance, interrupt.result, optimum, path)
        raise
    _report(options, instance, result, optimum, path)


def _choose_output(options: Options) -> Path:
    """Checked before the search, whose result would otherwise be lost."""
    if options.output is None:
        stem = Path(options.file.name.removesuffix(".gz")).stem
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        paths = (Path(f"{name}.tour") for name in names)
        path = next(each for each in paths if options.overwrite or not _taken(each))
    else:
        path = user_path(options.output)
    if path.suffix.lower() != ".tour":
        raise PlygroundError(f"--output must end in .tour, which {path} does not")
    for taken in _taken(path):
        if taken.is_dir() or not options.overwrite:
            advice = "" if taken.is_dir() else "add --overwrite, or "
            raise PlygroundError(f"{taken} exists: {advice}choose another --output")
    check_writable(path)
    return path


def _taken(path: Path) -> list[Path]:
    return [each for each in (path, path.with_suffix(".png")) if each.exists()]


def _report(
    options: Options, instance: Instance, result: TourResult, optimum: float | None, path: Path
) -> None:
    fields: dict[str, Any] = result.to_dict()
    summary = f"length {result.length:.12g}"
    if instance.distances.metric == GREAT_CIRCLE:
        fields["unit"] = "km"
        summary += " km on great circles"
    if optimum is not None:
        fields |= {"optimum": optimum, "gap": plain(gap(result.length, optimum))}
        summary += f", gap {gap(result.length, optimum):.3%} from {optimum:.12g}"
    if instance.city_names is not None:
        fields["names"] = [instance.city_names[city] for city in result.tour]
    picture_path = path.with_suffix(".png")
    try:
        comment = f"Length {result.length:.12g}, by {result.agent} with seed {result.seed}"
        write_output(path, format_tour(path.name, result.tour, comment).encode(errors="replace"))
        write_output(picture_path, _png(instance, result))
    finally:
        if options.json:
            print(json.dumps(fields | {"tour_file": str(path), "picture": str(picture_path)}))
        else:
            _print_summary(summary, instance, result, fields.get("names", []))
    if not options.json:
        print(f"Wrote {path} and {picture_path}")


def _print_summary(summary: str, instance: Instance, result: TourResult, names: list[str]) -> None:
    effort = f"{result.seconds:.2f} s"
    if result.generations > 1:
        effort += f", {result.generations:,} generations"
    print(f"{summary}\n{result.agent} on {instance.cities:,} cities, seed {result.seed}: {effort}")
    if 0 < len(names) <= _MOST_NAMES_SHOWN:
        print(" > ".join(name if name.isprintable() else repr(name) for name in names))


def _png(instance: Instance, result: TourResult) -> bytes:
    caption = f"length {result.length:.10g}"
    pixels = rasterise(draw_instance(instance, np.array(result.tour), caption), _PIXELS)
    image = io.BytesIO()
    Image.fromarray(pixels).save(image, "PNG")
    return image.getvalue()
