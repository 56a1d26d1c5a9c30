"""`plyground nboard AGENT`: an Othello engine for NBoard, on standard input and output."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from tyro.conf import Positional, arg

from plyground.agents.external.served import serving
from plyground.agents.othello.nboard.server import NBoardServer
from plyground.support.command import parse_options


@dataclass(frozen=True)
class Options:
    """Serve an Othello agent, with hints, by NBoard's protocol on stdin and stdout."""

    agent: Annotated[Positional[str], arg(metavar="AGENT")] = "best"
    """A spec, such as best:time=2. The GUI's depth replaces its depth=."""
    seed: int | None = None
    """Decides the agent's chance; a new one each time unless given."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground nboard")
    with serving(options.agent, "othello", options.seed) as (agent, replies):
        lines = (line.decode(errors="replace") for line in sys.stdin.buffer)
        NBoardServer(agent, options.seed, replies).serve(lines)
