"""Train Othello's pattern network from nothing, by self-play: `python -m train.othello_nn`."""

import contextlib
import dataclasses
import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from plyground.agents.othello.nn.weights import (
    FIRST_WEIGHTS,
    SHIPPED_WEIGHTS,
    Weights,
    load_weights,
)
from plyground.agents.othello.training.positions import (
    Positions,
    blank_positions,
    join,
    load_positions,
)
from plyground.support.command import run_as_script
from plyground.support.console import format_duration, print_table
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path
from plyground.support.spec import format_spec
from plyground.support.task_pool import Workers
from plyground.support.threads import core_count
from plyground.train.options import read_options
from plyground.train.othello.options import Options
from plyground.train.othello.replay import NO_MASTERS, Masters, make_masters
from plyground.train.run import CHECKPOINT_FILE, Run, command, open_run


def main(arguments: Sequence[str] | None = None) -> None:
    # torch loads late, so that help and mistakes come at once, and so does the run's folder.
    options = read_options(Options, arguments)
    if options.device != "cpu":
        from plyground.agents.othello.training.torch_learner import find_device

        find_device(options.device)
    flags = sys.argv[1:] if arguments is None else arguments
    has_width = options.resume or any(flag.partition("=")[0] == "--width" for flag in flags)
    initial = _initial_weights(options, has_width)
    if initial is not None:
        options = _with_width(options, initial.table.shape[1], has_width)
    masters = _masters(options)
    outside = join([_saved_positions(options), masters.solved])

    cluster = contextlib.nullcontext() if options.ray is None else Workers(ray=options.ray)
    with cluster as remote, open_run(options) as run:
        print(
            f"Training in {run.folder}. The first time, compiling takes up to a minute.",
            file=sys.stderr,
        )
        from plyground.train.othello.precompile import matches_compiled_aside
        from plyground.train.othello.training import Training

        workers = options.workers or core_count()
        with matches_compiled_aside() if workers > 1 else contextlib.nullcontext():
            result = Training(options, run, outside, masters, initial, workers, remote).train()
        run.write_result(result)
    print_report(run, result)


def _initial_weights(options: Options, has_width: bool) -> Weights | None:
    """A run that has a checkpoint no longer needs them."""
    assert options.run_dir is not None
    if options.init is None or (options.resume and (options.run_dir / CHECKPOINT_FILE).exists()):
        return None
    if options.init != "shipped":
        return load_weights(options.init)
    shipped = load_weights(SHIPPED_WEIGHTS)
    is_too_wide = has_width and options.width < shipped.table.shape[1]
    return load_weights(FIRST_WEIGHTS) if is_too_wide else shipped


def _with_width(options: Options, width: int, has_width: bool) -> Options:
    if has_width and options.width >= width:
        return options
    if options.width != options.presets.get(options.preset, {}).get("width", Options.width):
        raise PlygroundError(
            f"--init {options.init} has width {width}, and cannot start a --width {options.width}"
        )
    return dataclasses.replace(options, width=width)


def _masters(options: Options) -> Masters:
    if options.games is None:
        return NO_MASTERS
    masters = make_masters(*options.read_archive())
    lack = "have no theoretical scores, which only WTHOR files give"
    if options.test_years and not len(masters.test):
        raise PlygroundError(f"the games of --test-years {lack}; leave years out with --years")
    if not len(masters.solved):
        if not (len(masters.starts) and options.master_starts and options.self_play_games):
            raise PlygroundError(f"the games {lack}, and no self-play would start from them")
        print(f"The games {lack}, so they serve only to start self-play from.", file=sys.stderr)
    if options.test_years and (options.init or options.positions):
        print(
            "The test is fair only if --init and --positions never learnt from --test-years.",
            file=sys.stderr,
        )
    return masters


def _saved_positions(options: Options) -> Positions:
    if not options.positions:
        return blank_positions(0)
    saved = load_positions(user_path(options.positions))
    if saved.held_out.all():
        raise PlygroundError(f"{options.positions} holds no positions to train on")
    return saved


_GRHINO = "gtp:command=/usr/games/gtp-rhino -b 0 -l 3"


def print_report(run: Run, result: Mapping[str, Any]) -> None:
    duration = format_duration(result["seconds"])
    print(f"\n{result['generation']} generations, {result['positions']:,} positions, {duration}\n")
    rows = [
        (each["depth"], each["opponent"], each["games"], f"{each['score']:.1%}", _span(each))
        for each in result["matches"]
    ]
    print_table(("depth", "opponent", "games", "score", "95% interval"), rows)
    errors = {
        tag.removeprefix("error/").removeprefix("empties_"): f"{value:.2f}"
        for tag, value in result["scalars"].items()
        if tag.startswith("error/")
    }
    print()
    print_table(("empty squares", *errors), [("validation error, discs", *errors.values())])
    for test in result["test_years"]:
        low, high = test["interval"]
        print(
            f"At depth {test['depth']}, the test years' {test['positions']:,} theoretical scores "
            f"are missed by {test['error']:.2f} discs ({low:.2f} to {high:.2f})."
        )

    options = {"depth": 4, "exact": 8, "eval": "nn", "weights": run.folder}
    agent = shlex.quote(format_spec("alphabeta", options))
    folder = shlex.quote(str(run.folder))
    print(f"\nThe weights are in {run.model_path}. Next:")
    print(f"  {run.tensorboard_command}")
    print(f"  {command()} play othello --opponent {agent}")
    print(f"  {command()} serve --runs {folder}  # in a browser, under Your runs")
    print(f"  {command()} rate othello {agent}")
    print(f"  {command()} match othello {agent} alphabeta:depth=6,eval=classic")
    print(f"  {command()} match othello {agent} {shlex.quote(_GRHINO)}  # apt install grhino")


def _span(match: Mapping[str, Any]) -> str:
    low, high = match["interval"]
    return f"{low:.1%} to {high:.1%}"


if __name__ == "__main__":
    run_as_script(main)
