"""`plyground rate GAME AGENT [AGENT ...]`."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from plyground.cli.contest import warn
from plyground.support.command import parse_options


@dataclass(kw_only=True)
class Options:
    """Rate an agent on the scale of the game's frozen ladder, where random play is 0."""

    game: Annotated[Positional[str], arg(metavar="GAME")]
    """othello, connect_four, tic_tac_toe or isolation."""
    agents: Annotated[Positional[tuple[str, ...]], arg(metavar="AGENT [AGENT ...]")]
    """A spec, such as alphabeta:depth=4 or python:class=my_module.MyAgent. Several are rated as
    the training seeds of one method."""
    games: int = 200
    """Against each of the two rungs nearest to the agent."""
    seed: int = 0
    """Decides the openings and all chance."""
    version: int | None = None
    """The ladder's version."""
    move_time: float | None = None
    """Seconds for a move, beyond which an agent forfeits."""
    workers: int | None = None
    """How many games run at once; one a core unless given."""
    record: Path | None = None
    """A JSON Lines file to write every game to."""
    resume: bool = False
    """Continue the record, if it exists."""
    json: bool = False
    """Print the result as JSON."""


def main(arguments: Sequence[str]) -> None:
    options = asdict(parse_options(Options, arguments, "plyground rate"))
    from plyground.agents.evaluation.rate import rate

    as_json = options.pop("json")
    agents = options.pop("agents")
    rating = rate(agent=agents[0] if len(agents) == 1 else agents, **options, progress=True)
    print(json.dumps(rating.to_dict()) if as_json else rating)
    if as_json:
        warn(rating.warnings)
