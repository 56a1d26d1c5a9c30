"""Learn to predict the moves of Othello's masters: `python -m train.othello_imitation`."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from plyground.support.command import run_as_script
from plyground.support.console import print_table
from plyground.support.spec import format_spec
from plyground.train.imitation.options import Options
from plyground.train.imitation.training import make_splits
from plyground.train.options import read_options
from plyground.train.run import Run, command, open_run


def main(arguments: Sequence[str] | None = None) -> None:
    # The games come before torch and the run's folder, so that a bad file leaves nothing behind.
    options = read_options(Options, arguments)
    splits = make_splits(options)
    with open_run(options) as run:
        print(f"Training in {run.folder}, on {len(splits.training):,} games.", file=sys.stderr)
        from plyground.train.imitation.training import Training

        result = Training(options, run, splits).train()
        run.write_result(result)
    print_report(options, run, result)


def print_report(options: Options, run: Run, result: Mapping[str, Any]) -> None:
    teacher = options.games or f"our own engine ({options.engine}), not of masters"
    tested = f"of {options.test_years}" if options.test_years else "set aside"
    print(f"\nLearnt from {result['games']['training']:,} games of {teacher}.")
    print(f"Moves predicted in the {result['games']['test']:,} games {tested}:\n")
    test = result["test"]
    rows = [
        (name.replace("_", " "), *_cells(summary), *_cells(test["unseen"].get(name)))
        for name, summary in test["all"].items()
    ]
    print_table(("", "positions", "top 1", "top 3", "unseen", "top 1", "top 3"), rows)
    print("\nUnseen positions are those of which training had no symmetry.")
    agent = shlex.quote(format_spec("imitation", {"path": run.model_path}))
    print(f"The model is in {run.model_path}. Next:")
    print(f"  {run.tensorboard_command}")
    print(f"  {command()} match othello {agent} alphabeta:depth=4,eval=classic")


def _cells(summary: Mapping[str, float] | None) -> tuple[str, str, str]:
    if summary is None:
        return "0", "", ""
    top1 = f"{summary['top1']:.1%} ±{100 * summary['margin']:.1f}"
    return f"{summary['positions']:,}", top1, f"{summary['top3']:.1%}"


if __name__ == "__main__":
    run_as_script(main)
