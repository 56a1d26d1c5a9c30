"""Picks the subcommand, and loads only that one."""

import sys
from collections.abc import Sequence

import plyground
from plyground.support.command import friendly_exits
from plyground.support.errors import unknown
from plyground.support.spec import load_object

# name -> summary. `plyground.cli.<name>.main(arguments)` runs it.
COMMANDS = {
    "list": "show the games, agents and evaluators, with their options",
    "play": "play a game in the terminal, or watch two agents",
    "replay": "show a recorded game, or make a GIF of it",
    "review": "show what each move of a game lost, and the best move",
    "match": "play two agents against each other",
    "tournament": "rate several agents by round robin or gauntlet",
    "grade": "measure an agent's distance from perfect play",
    "exploit": "find the player that wins most from an agent",
    "rate": "rate an agent on the game's frozen ladder",
    "solve": "give the exact value of each move in a position",
    "tour": "find a short tour of the cities in a TSPLIB or CSV file",
    "gtp": "serve an Othello agent to another program",
    "nboard": "serve an Othello agent, with hints, to the NBoard GUI",
    "serve": "play, watch and review games in a browser",
    "train": "run a trainer",
    "compare": "compare training runs over their seeds",
    "export": "write a trained network as ONNX",
    "compile": "fill the cache of compiled code, for a container image or a cluster",
    "download": "fetch the WTHOR database of Othello games",
}


def main(arguments: Sequence[str] | None = None) -> None:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    with friendly_exits(owns_process=arguments is None):
        if command in ("-h", "--help", "help"):
            lines = [f"  {name:<12}{summary}" for name, summary in COMMANDS.items()]
            print("usage: plyground COMMAND [--help]", "", *lines, sep="\n")
        elif command == "--version":
            print(plyground.__version__)
        elif command in COMMANDS:
            load_object(f"plyground.cli.{command}:main")(rest)
        else:
            raise unknown("command", command, COMMANDS)
