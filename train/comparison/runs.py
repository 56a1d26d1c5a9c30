"""What a comparison needs of a run, whichever release wrote it."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plyground.envs.arrays import Floats
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path
from plyground.train.options import OPTIONS_FILE, read_record
from plyground.train.run import RESULT_FILE, read_run

# A run of 0.1 does not list the options that leave its result alone.
_FREE_IN_0_1 = ("workers", "ray", "device", "match_games", "checkpoint_every")
_DEEPEST = 4


class SeededRun(NamedTuple):
    """
    Attributes:
        options: As text, with the trainer and the release, and without the seed.
        inputs: The fingerprints of its game and its data.
        measures: Its closing table, or None if it has not finished.
        curves: By tag, shape (points, 3): the step, the seconds and the value.
    """

    folder: Path
    seed: str
    options: dict[str, str]
    inputs: dict[str, str | None]
    measures: dict[str, float] | None
    curves: dict[str, Floats]


def find_runs(paths: Iterable[Path]) -> list[SeededRun]:
    """Each path is a run, or a folder of runs. One that is named twice counts once."""
    folders: dict[Path, Path] = {}
    for path in map(user_path, paths):
        for folder in list(_runs_within(path, _DEEPEST)) or [path]:
            folders.setdefault(folder.resolve(), folder)
    return list(map(_read, folders.values()))


def _runs_within(folder: Path, depth: int) -> Iterator[Path]:
    """A sweep may sort its runs into folders, as in `runs/method/seed`."""
    if (folder / OPTIONS_FILE).exists():
        yield folder
    elif depth:
        for inner in sorted(folder.glob("[!.]*/")):
            yield from _runs_within(inner, depth - 1)


def _read(folder: Path) -> SeededRun:
    run, record = read_run(folder), read_record(folder)
    free = () if "free_on_resume" in record else _FREE_IN_0_1
    try:
        release = ".".join(record.get("versions", {}).get("plyground", "").split(".")[:2])
        measures = None if run.result is None else _closing_measures(run.trainer, run.result)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise PlygroundError(f"{folder} has a damaged {RESULT_FILE} or {OPTIONS_FILE}") from None
    options = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in {"trainer": run.trainer, "release": release, **run.options}.items()
        if name not in free
    }
    curves = run.curves or dict(_curves_in_events(folder / "events"))
    arrays = {tag: np.array(points, np.float64) for tag, points in curves.items() if points}
    return SeededRun(folder, options.pop("seed", ""), options, run.inputs, measures, arrays)


def _closing_measures(trainer: str, result: dict[str, Any]) -> dict[str, float]:
    if "measures" in result:
        found = {tag: each["value"] for tag, each in result["measures"].items()}
    else:
        found = dict(_measures_of_0_1(trainer, result))
    numbers = {tag: float(value) for tag, value in found.items() if value is not None}
    return {tag: value for tag, value in numbers.items() if math.isfinite(value)}


def _measures_of_0_1(trainer: str, result: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each trainer had fields of its own. They get today's tags."""
    match trainer:
        case "tic_tac_toe_td":
            yield from result["scalars"].items()
        case "othello_nn":
            yield from ((f"score/{each['tag']}", each["score"]) for each in result["matches"])
            for each in result.get("test_years", ()):
                depth = f"_depth{each['depth']}" if each["depth"] else ""
                yield f"masters/test_error{depth}", each["error"]
        case "othello_imitation":
            for kind, groups in result["test"].items():
                yield f"test_top1/{kind}", groups.get("overall", {}).get("top1")
        case "sb3":
            for each in result["matches"]:
                yield f"match/{each['opponent']}/{each['measure']}", each["value"]
            for each in filter(None, (result.get("grade"), result.get("move_loss"))):
                yield f"grade/{each['measure']}", each["value"]
        case "alphazero":
            for name, each in result["agents"].items():
                agent = "200_simulations" if name == "with_search" else name
                if "elo" in each:
                    yield f"elo/{agent}", each["elo"]
                else:
                    yield f"score/{agent}/{each['opponent']}", each["score"]
                if graded := each.get("grade"):
                    yield f"{graded['measure']}/{agent}", graded["value"]


def _curves_in_events(folder: Path) -> Iterator[tuple[str, list[tuple[int, float, float]]]]:
    """A run of 0.1 has only TensorBoard's files, which do not say how long it had trained."""
    if not folder.is_dir():
        return
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
    for tag in events.Tags()["scalars"]:
        # A step that was taken again after a resume counts as it was taken last.
        values = {each.step: each.value for each in events.Scalars(tag)}
        yield tag, [(step, math.nan, values[step]) for step in sorted(values)]
