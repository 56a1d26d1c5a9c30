"""`plyground match GAME A B`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from tyro.conf import Positional, arg

from plyground.cli.contest import ContestOptions, warn
from plyground.support.command import parse_options


@dataclass(kw_only=True)
class Options(ContestOptions):
    """Play two agents against each other, each opening from every seat."""

    game: Annotated[Positional[str], arg(metavar="GAME")]
    """A game, such as othello or isolation:width=5."""
    a: Annotated[Positional[str], arg(metavar="A")]
    """The agent from whose side results are given, such as alphabeta:depth=4."""
    b: Annotated[Positional[str], arg(metavar="B")]
    """Its opponent, whose copies hold all the other seats."""
    games: int | None = None
    """200 unless given; with --sprt, the most to play, 100000 unless given."""
    sprt: Annotated[tuple[float, ...] | None, arg(metavar="ELO0 ELO1 [ALPHA BETA]")] = None
    """Stop once A's lead is accepted to be ELO0 or ELO1; the error rates are 0.05 unless given."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground match").given()
    from plyground.agents.evaluation.match import match
    from plyground.agents.evaluation.report.text import format_match

    as_json = options.pop("json")
    result = match(**options, progress=True)
    print(json.dumps(result.to_dict()) if as_json else format_match(result))
    if as_json:
        warn(result.warnings)
