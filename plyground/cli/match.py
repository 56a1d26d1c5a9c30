"""`plyground match GAME A B`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from tyro.conf import Positional

from plyground.agents.terminal import parse_options


@dataclass
class Options:
    """Play two agents against each other, each opening from both seats."""

    game: Positional[str]
    a: Positional[str]
    b: Positional[str]
    games: int = 200
    seed: int = 0
    opening_plies: int | None = None
    workers: int | None = None
    json: bool = False


def main(arguments: Sequence[str]) -> None:
    options = vars(parse_options(Options, arguments, "plyground match"))
    from plyground.agents.evaluation.match import match

    as_json = options.pop("json")
    result = match(**options, progress=True)
    print(json.dumps(result.to_dict()) if as_json else result)
