"""`human`: a person at the terminal, and reading the moves that they type."""

import sys
import textwrap
from collections.abc import Sequence
from typing import TextIO

import numpy as np

from plyground.agents.agent import Agent
from plyground.envs.arrays import Array
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError

_MOST_LISTED = 64


class Human(Agent):
    """Shows the position, and reads your move from standard input."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._seat = 0

    def reset(self, seed: int | None = None) -> None:
        self._seat = 0
        print(f"\nA new game of {self.game.spec}", file=sys.stderr)

    def observe(self, player: int, action: int) -> None:
        # Only a board is drawn by seat, and there the players alternate.
        self._seat = 1 - player
        print(f"seat {player} plays {self.game.format_action(action)}", file=sys.stderr)

    def act(self, observation: Array, action_mask: Array) -> int:
        legal = np.flatnonzero(action_mask).tolist()
        if not legal:
            raise PlygroundError("the action mask allows no move")
        view = self.game.format_observation(observation, self._seat)
        print(f"\n{view}\n{format_legal(self.game, legal)}", file=sys.stderr)
        while (text := ask("your move> ", sys.stderr)) is not None:
            try:
                return check_legal(self.game, read_move(self.game, text), legal)
            except PlygroundError as error:
                print(error, file=sys.stderr)
        # Any error would be a forfeit, and the match would go on without anybody there.
        raise KeyboardInterrupt("the input ended before the game did")


def ask(prompt: str, stream: TextIO) -> str | None:
    """A line of standard input, or None at its end."""
    print(prompt, end="", file=stream, flush=True)
    line = sys.stdin.buffer.readline().decode("utf-8-sig", errors="replace") if sys.stdin else ""
    text = line.strip()
    # A terminal has echoed the line, but not the end of input.
    if not (line and sys.stdin.isatty()):
        print(text if text.isprintable() else ascii(text), file=stream)
    return text if line else None


def read_move(game: Game, text: str) -> int:
    """A move in the game's notation. A word may be cut short while no other starts that way."""
    try:
        return game.parse_action(text)
    except PlygroundError:
        names = map(game.format_action, range(game.action_count) if text.isalpha() else ())
        meant = [action for action, name in enumerate(names) if name.startswith(text.lower())]
        if len(meant) != 1:
            raise
        return meant[0]


def check_legal(game: Game, action: int, legal: Sequence[int]) -> int:
    if action not in legal:
        raise PlygroundError(
            f"{game.format_action(action)} is illegal; {format_legal(game, legal)}"
        )
    return action


def format_legal(game: Game, legal: Sequence[int]) -> str:
    names = " ".join(map(game.format_action, legal[:_MOST_LISTED]))
    more = f" and {len(legal) - _MOST_LISTED:,} more" if len(legal) > _MOST_LISTED else ""
    return textwrap.fill(f"legal: {names}{more}", 80, subsequent_indent="  ")
