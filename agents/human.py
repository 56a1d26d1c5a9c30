"""`human`: a person at the terminal."""

import math
import sys
import textwrap
from collections.abc import Sequence
from typing import TextIO

import numpy as np

from plyground.agents.agent import Agent
from plyground.envs.arrays import Array
from plyground.envs.board_game import BoardGame
from plyground.envs.coin_arena.game import CoinArena
from plyground.envs.dice.game import Dice
from plyground.envs.game import Game
from plyground.envs.tsp.game import TravellingSalesman
from plyground.envs.tsp.rules import CURRENT, START, VISITED, X, Y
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
        view = format_view(self.game, observation, self._seat)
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


# A character is about twice as high as it is wide, so this map looks square.
_MAP_ROWS, _MAP_COLUMNS = 20, 40
_MOST_MAPPED, _NEAREST_LISTED = 60, 6


def format_view(game: Game, observation: Array, seat: int) -> str:
    if isinstance(game, BoardGame):
        return str(game.state_from_observation(observation, seat))
    if isinstance(game, Dice):
        return " ".join(f"[{game.values[face]}]" for face in observation.argmax(axis=1))
    if isinstance(game, CoinArena):
        return f"{game.format_map(observation)}\nyou are A"
    if isinstance(game, TravellingSalesman):
        return format_cities(game, observation)
    return str(observation)


def format_cities(game: TravellingSalesman, observation: Array) -> str:
    """A map of a small instance, and the distances to the nearest cities that are left."""
    has_map = game.cities <= _MOST_MAPPED and observation[:, [X, Y]].any()
    lines = _map(observation) if has_map else []
    left = np.flatnonzero(observation[:, VISITED] == 0).tolist()
    for here in np.flatnonzero(observation[:, CURRENT]).tolist():
        ranked = sorted((_distance(game, observation, here, city), city) for city in left)
        nearest = (f"{city} at {round(far, 2):.10g}" for far, city in ranked[:_NEAREST_LISTED])
        lines.append(f"nearest to {here}: {', '.join(nearest)}")
    return "\n".join(lines)


def _distance(game: TravellingSalesman, observation: Array, origin: int, target: int) -> float:
    if game.instance is None:
        return math.dist(observation[origin, [X, Y]], observation[target, [X, Y]])
    # A fixed instance's distances do not depend on the state.
    return game.rules.distance(np.zeros(1, np.int64), origin, target)


def _map(observation: Array) -> list[str]:
    """A label whose place is taken moves to the right."""
    rows: list[list[tuple[int, str]]] = [[] for _ in range(_MAP_ROWS)]
    for city, features in enumerate(observation):
        label = "." if features[VISITED] else str(city)
        label = f"[{city}]" if features[CURRENT] else f"({city})" if features[START] else label
        row = round((1 - features[Y]) * (_MAP_ROWS - 1))
        rows[row].append((round(features[X] * _MAP_COLUMNS), label))
    lines = []
    for labels in rows:
        line = "|"
        for column, label in sorted(labels):
            line = f"{line.ljust(column + 1)} {label}"
        lines.append(line)
    return [*lines, "[ ] is where you are, ( ) where you started, and a dot a visited city"]
