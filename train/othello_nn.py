"""Train Othello's pattern network from nothing, by self-play: `python -m train.othello_nn`."""

import contextlib
import dataclasses
import sys
from collections.abc import Sequence

from plyground.agents.othello.nn.weights import SHIPPED_WEIGHTS, Weights, load_weights
from plyground.agents.othello.training.positions import (
    Positions,
    blank_positions,
    join,
    load_positions,
)
from plyground.support.command import friendly_exits
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path
from plyground.support.task_pool import Workers
from plyground.support.threads import core_count
from plyground.train.options import read_options
from plyground.train.othello.masters import NO_MASTERS, Masters, make_masters
from plyground.train.othello.options import Options
from plyground.train.othello.report import print_report
from plyground.train.run import CHECKPOINT_FILE, open_run


def main(arguments: Sequence[str] | None = None) -> None:
    # torch loads late, so that help and mistakes come at once, and so does the run's folder.
    options = read_options(Options, arguments)
    if options.device != "cpu":
        from plyground.agents.othello.training.learner import find_device

        find_device(options.device)
    initial = _initial_weights(options)
    if initial is not None:
        options = _with_width(options, initial.table.shape[1])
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


def _initial_weights(options: Options) -> Weights | None:
    """A run that has a checkpoint no longer needs them."""
    assert options.run_dir is not None
    if options.init is None or (options.resume and (options.run_dir / CHECKPOINT_FILE).exists()):
        return None
    return load_weights(SHIPPED_WEIGHTS if options.init == "shipped" else options.init)


def _with_width(options: Options, width: int) -> Options:
    by_preset = options.presets.get(options.preset, {}).get("width", Options.width)
    if options.width not in (width, by_preset):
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


if __name__ == "__main__":
    with friendly_exits(owns_process=True):
        main()
