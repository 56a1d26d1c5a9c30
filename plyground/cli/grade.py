"""`plyground grade GAME AGENT`."""

import contextlib
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import Positional, arg

from plyground.cli.contest import warn
from plyground.support.command import parse_options


@dataclass(frozen=True)
class Options:
    """Measure an agent's distance from perfect play: 0 is perfect."""

    game: Annotated[Positional[str], arg(metavar="GAME")]
    """othello, connect_four, tic_tac_toe, dice or tsp."""
    agent: Annotated[Positional[str], arg(metavar="AGENT")]
    """A spec, such as alphabeta:depth=4."""
    measure: Literal["blunder_rate", "move_loss"] | None = None
    """At Connect Four and Othello. blunder_rate, the default, takes late positions of random games.
    move_loss takes positions of good play, and reports the opening, middle game and endgame."""
    samples: int | None = None
    """Positions at Connect Four and Othello (1000), and tours at tsp (200). Where no exact figure
    is possible: games at dice (10000), and tries of each position at tic-tac-toe (128)."""
    seed: int = 0
    """Chooses the positions, and seeds the agent."""
    record: Path | None = None
    """A JSON Lines file to write every position, reply and move's value to."""
    resume: bool = False
    """Continue the record, if it exists."""
    json: bool = False
    """Print JSON."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground grade")
    from plyground.agents.evaluation.grading.grade import grade

    # What a user's agent prints is no part of the result.
    with contextlib.redirect_stdout(sys.stderr):
        result = grade(
            options.game,
            options.agent,
            measure=options.measure,
            samples=options.samples,
            seed=options.seed,
            record=options.record,
            resume=options.resume,
            progress=True,
        )
    print(json.dumps(result.to_dict()) if options.json else result)
    if options.json:
        warn(result.warnings)
