"""`plyground tour FILE` for a set of instances: the mean length and gap."""

import contextlib
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from plyground.agents.calling import reporting_failures
from plyground.agents.evaluation.grading.probe import Probe
from plyground.agents.evaluation.results import plain
from plyground.agents.registry import make_agent
from plyground.agents.tsp import solve_set
from plyground.agents.tsp.solve import gap
from plyground.envs.arrays import Floats, Words
from plyground.envs.tsp.formats.set_file import format_lines
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.instance_set import InstanceSet
from plyground.support.console import Progress
from plyground.support.errors import PlygroundError, check_integer, check_number
from plyground.support.files import check_writable, user_path, write_output
from plyground.support.spec import convert_text

_REFERENCES = {
    "given": "the mean length that was given",
    "file": "the tours in the file",
    "perfect": "the shortest tours",
    "ga": "the tours of ga, which are not proven to be the shortest",
}


def tour_set(options: Any, instances: InstanceSet) -> None:
    """`options` are those of `plyground tour`."""
    count = solve_set.count_samples(instances, options.samples)
    optimum = options.optimum and convert_text("--optimum of a set", options.optimum, float)
    optimum = None if optimum is None else check_number("--optimum", optimum, 0)
    path = options.output and _check_output(user_path(options.output), options.overwrite)
    game, seed = TravellingSalesman(instance=instances), check_integer("seed", options.seed, 0)
    tours: list[Words] = []
    with (
        contextlib.closing(make_agent(options.agent, game, seed)) as agent,
        reporting_failures(agent),
        Progress(agent.name, None) as bar,
    ):
        agent.prepare()
        started, interrupt = time.perf_counter(), None
        try:
            # What a user's agent prints is no part of the result.
            with contextlib.redirect_stdout(sys.stderr):
                tours.extend(solve_set.find_tours(Probe(game, agent, seed, bar), instances, count))
        except KeyboardInterrupt:
            if not tours:
                raise
            interrupt = KeyboardInterrupt(f"interrupted after {len(tours):,} of {count:,} tours")
        fields = {"instances": len(tours), "cities": game.cities, "agent": agent.name, "seed": seed}
        fields["seconds"] = time.perf_counter() - started
        if path:
            write_output(path, format_lines(instances, np.array(tours)).encode())
            fields["tour_file"] = str(path)
        lengths = solve_set.lengths_of(instances, np.array(tours))
        fields["mean_length"] = float(lengths.mean())
        if interrupt is None:
            fields |= _gap_fields(instances, lengths, optimum, agent.name, bar)
    print(json.dumps(plain(fields)) if options.json else _summary(fields))
    if interrupt:
        raise interrupt


def _check_output(path: Path, overwrite: bool) -> Path:
    if path.suffix.lower() != ".txt":
        raise PlygroundError(f"--output for a set must end in .txt, which {path} does not")
    if path.is_dir() or (path.exists() and not overwrite):
        raise PlygroundError(f"{path} exists: add --overwrite, or choose another --output")
    check_writable(path)
    return path


def _gap_fields(
    instances: InstanceSet, lengths: Floats, optimum: float | None, agent: str, bar: Progress
) -> dict[str, Any]:
    if optimum is not None:
        return {"reference": "given", "mean_optimum": optimum, "gap": gap(lengths.mean(), optimum)}
    if solve_set.reference_of(instances) == agent == "ga":
        return {}
    reference, optima = solve_set.reference_lengths(instances, lengths, bar)
    mean_gap = float(np.mean(list(map(gap, lengths, optima))))
    return {"reference": reference, "mean_optimum": float(optima.mean()), "gap": mean_gap}


def _summary(fields: dict[str, Any]) -> str:
    comparison = "; for a gap, give the mean length of the shortest tours as --optimum"
    if "gap" in fields:
        source = _REFERENCES[fields["reference"]]
        comparison = f", gap {fields['gap']:.3%} from {fields['mean_optimum']:.6g} ({source})"
    lines = [
        f"mean length {fields['mean_length']:.6g}{comparison}",
        "{agent} on {instances:,} instances of {cities:,} cities, seed {seed}: "
        "{seconds:.2f} s".format(**fields),
    ]
    return "\n".join(lines + ([f"Wrote {fields['tour_file']}"] if "tour_file" in fields else []))
