"""What `othello_nn` prints when it is done."""

import shlex
from collections.abc import Mapping
from typing import Any

from plyground.support.console import format_duration, print_table
from plyground.support.spec import format_spec
from plyground.train.run import Run, command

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
    print(f"  {command('tensorboard')} --logdir {folder}")
    print(f"  {command()} play othello --opponent {agent}")
    print(f"  {command()} serve --runs {folder}  # in a browser, under Your runs")
    print(f"  {command()} rate othello {agent}")
    print(f"  {command()} match othello {agent} alphabeta:depth=6,eval=classic")
    print(f"  {command()} match othello {agent} {shlex.quote(_GRHINO)}  # apt install grhino")


def _span(match: Mapping[str, Any]) -> str:
    low, high = match["interval"]
    return f"{low:.1%} to {high:.1%}"
