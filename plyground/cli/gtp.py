"""`plyground gtp AGENT`: an Othello engine on standard input and output."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from tyro.conf import Positional, arg

from plyground.agents.external.served import serving
from plyground.agents.othello.gtp_server import GtpServer
from plyground.support.command import parse_options


@dataclass(frozen=True)
class Options:
    """Serve an Othello agent to another program, by the Go Text Protocol on stdin and stdout."""

    agent: Annotated[Positional[str], arg(metavar="AGENT")] = "best"
    """A spec, such as alphabeta:depth=6. The controller's time settings replace its time=."""
    seed: int | None = None
    """Decides the agent's chance; a new one each time unless given."""


def main(arguments: Sequence[str]) -> None:
    options = parse_options(Options, arguments, "plyground gtp")
    with serving(options.agent, "othello", options.seed) as (agent, replies):
        server = GtpServer(agent, options.seed)
        for line in sys.stdin.buffer:
            replies.write(server.answer(line.decode(errors="replace")))
            replies.flush()
            if server.has_quit:
                return
