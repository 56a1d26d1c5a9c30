"""Learn any game with Stable-Baselines3, by self-play: `python -m train.sb3 --game GAME`."""

import contextlib
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from plyground.agents.evaluation.report.text import format_estimate
from plyground.envs.registry import make_game
from plyground.support.command import run_as_script
from plyground.support.console import format_duration, print_table
from plyground.support.spec import format_spec
from plyground.train.options import read_options
from plyground.train.run import Run, command, open_run
from plyground.train.sb3_parts.options import Options


def main(arguments: Sequence[str] | None = None) -> None:
    options = read_options(Options, arguments).tuned()
    # torch takes seconds to load, which neither --help nor a mistyped flag should wait for.
    from plyground.train.sb3_parts.training import Training

    with contextlib.closing(Training(options)) as training, open_run(options) as run:
        result = training.train(run)
        run.write_result(result)
    _report(result, run, options.game)


def _report(result: Mapping[str, Any], run: Run, game: str) -> None:
    took = f"{format_duration(result['seconds'])} ({format_duration(result['cpu_seconds'])} of CPU)"
    print(f"{result['steps']:,} steps of {result['game']} in {took}.")
    if matches := result["matches"]:
        measure = matches[0]["measure"]
        style = ".1%" if measure == "score" else ".4g"
        rows = [
            (
                each["opponent"],
                each["games"],
                format_estimate(each["value"], each["interval"], style),
            )
            for each in matches
        ]
        print()
        print_table(("against", "games", f"the policy's {measure} (95% interval)"), rows)
    if result["grade"]:
        print()
    for grade in filter(None, (result["grade"], result["move_loss"])):
        print(f"{grade['measure'].replace('_', ' ').capitalize()}: {grade['value']:.4f}")
    agent = shlex.quote(format_spec("sb3", {"path": run.folder}))
    print(f"\nThe policy is in {run.model_path}, and SB3's own file is beside it. Next:")
    print(f"  {run.tensorboard_command}")
    if make_game(game).players > 2:
        print(f"  {command()} play {shlex.quote(game)} --opponent {agent}")
    else:
        print(f"  {command()} match {shlex.quote(game)} {agent} random")


if __name__ == "__main__":
    run_as_script(main)
