"""`plyground solve GAME POSITION`: each move's exact value, and the best line."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, cast

import numpy as np
from tyro.conf import Positional, arg

from plyground.agents.profile import shipped_games_with
from plyground.agents.registry import agents_for, make_agent
from plyground.agents.search.result import Analysis
from plyground.agents.search.searcher import Searcher
from plyground.agents.spaces.traits import NO_CHANCE, check_searchable, takes_turns
from plyground.envs.game import Game
from plyground.envs.registry import make_game
from plyground.envs.state import State
from plyground.support.command import parse_options
from plyground.support.console import Progress, format_duration, print_table
from plyground.support.errors import PlygroundError
from plyground.support.wait_notice import repeating

_SECONDS_BETWEEN_UPDATES = 0.25
_DECIMALS = 9
_DIAGRAM = re.compile(r"[-.xo*\s]{16,};?", re.IGNORECASE)


@dataclass(frozen=True)
class Options:
    """Solve a position exactly. Values are for the player to move. Ctrl-C stops a long solve."""

    game: Annotated[Positional[str], arg(metavar="GAME")]
    """A game for two without chance, such as connect_four or othello:size=4."""
    position: Annotated[Positional[str], arg(metavar="POSITION")] = ""
    """The moves so far, such as 4453; or for Othello 64 squares and the side to move."""
    json: bool = False
    """Print JSON."""


def main(arguments: Sequence[str]) -> None:
    # An Othello diagram may start with dashes, which would make it a flag.
    words = [f" {word}" if _DIAGRAM.match(word) else word for word in arguments]
    options = parse_options(Options, words, "plyground solve")
    game = make_game(options.game)
    if not _has_solver(game):
        if takes_turns(game):
            check_searchable(game, "solve", NO_CHANCE)
        choices = shipped_games_with(_has_solver)
        raise PlygroundError(f"{game.spec} has no solver; valid choices: {choices}")
    state = game.parse_position(options.position.strip())
    if state.is_over:
        ending = str(state).rpartition("\n")[2]
        raise PlygroundError(f"there is nothing to solve: the game is over ({ending})")
    agent = cast(Searcher, make_agent("perfect", game, seed=0))
    agent.prepare()

    started = time.perf_counter()
    solved = sorted(_solve_moves(agent, state), key=lambda analysis: -analysis.value)
    seconds, nodes = time.perf_counter() - started, sum(analysis.nodes for analysis in solved)
    moves = [
        {
            "move": game.format_action(analysis.action),
            "action": analysis.action,
            "value": int(value) if value % 1 == 0 else value,
            "result": "win" if value > 0 else "loss" if value else "draw",
            "line": game.format_moves(analysis.line),
        }
        for analysis in solved
        # Rewards such as 0.1 do not add up exactly, and a draw must come out as 0.
        for value in [round(analysis.value, _DECIMALS)]
    ]
    if options.json:
        summary = {"game": game.spec, "player": state.player, **moves[0], "moves": moves}
        print(json.dumps({**summary, "nodes": nodes, "seconds": seconds}))
        return
    print(f"{state}\n")
    rows = [(m["move"], f"{m['value']:+}" if m["value"] else 0, m["result"]) for m in moves]
    print_table(("move", "value", "result"), rows)
    print(f"\nbest line: {moves[0]['line']}\n{nodes:,} nodes in {seconds:.2f} s")


def _has_solver(game: Game) -> bool:
    return takes_turns(game) and "perfect" in agents_for(game)


def _solve_moves(agent: Searcher, state: State) -> list[Analysis]:
    game, actions = state.game, state.legal_actions()
    solved: list[Analysis] = []
    budget = agent.budget
    started = time.monotonic()

    def describe() -> str:
        nodes = budget.nodes
        elapsed = format_duration(time.monotonic() - started)
        return f"{len(solved)} of {len(actions)} moves done, {nodes:,} nodes on this one, {elapsed}"

    try:
        # Only the main thread hears Ctrl-C, so the solver has it.
        with (
            Progress("solving", None) as progress,
            repeating(lambda: progress.update(0, describe()), _SECONDS_BETWEEN_UPDATES),
        ):
            for action in actions:
                mask = np.arange(game.action_count) == action
                solved.append(agent.analyse(state, mask))
    except KeyboardInterrupt:
        known = ", ".join(f"{game.format_action(each.action)}: {each.value:+g}" for each in solved)
        raise KeyboardInterrupt(f"interrupted; solved so far: {known or 'no move'}") from None
    return solved
