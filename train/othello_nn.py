"""Train Othello's pattern network from nothing, by self-play: `python -m train.othello_nn`."""

import contextlib
import sys
from collections.abc import Sequence

from plyground.agents.othello.positions import load_positions
from plyground.agents.terminal import friendly_exits
from plyground.agents.workers import Workers
from plyground.envs.errors import PlygroundError
from plyground.envs.files import user_path
from plyground.envs.workers import core_count
from plyground.train.options import read_options
from plyground.train.othello.options import Options
from plyground.train.othello.report import print_report
from plyground.train.run import open_run


def main(arguments: Sequence[str] | None = None) -> None:
    # torch loads late, so that help and mistakes come at once, and so does the run's folder.
    options = read_options(Options, arguments)
    if options.device != "cpu":
        from plyground.agents.othello.learner import find_device

        find_device(options.device)
    outside = load_positions(user_path(options.positions)) if options.positions else None
    if outside is not None and outside.held_out.all():
        raise PlygroundError(f"{options.positions} holds no positions to train on")

    cluster = contextlib.nullcontext() if options.ray is None else Workers(ray=options.ray)
    with cluster as remote, open_run(options) as run:
        print(
            f"Training in {run.folder}. The first time, compiling takes half a minute.",
            file=sys.stderr,
        )
        from plyground.train.othello.training import Training

        workers = options.workers or core_count()
        result = Training(options, run, outside, workers, remote).train()
        run.write_result(result)
    print_report(run, result)


if __name__ == "__main__":
    with friendly_exits(owns_process=True):
        main()
