"""The coin arena's options and notation."""

import re
from collections.abc import Sequence

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.coin_arena import rules as layout
from plyground.envs.coin_arena.picture import Intent, draw
from plyground.envs.coin_arena.rules import CoinArenaRules
from plyground.envs.drawing.shapes import Picture
from plyground.envs.game import Game, forfeit_by_rules
from plyground.envs.state import State
from plyground.support.errors import (
    PlygroundError,
    check_integer,
    check_list,
    check_number,
    check_text,
)

MAX_SIDE, MAX_COINS = 32, 256
_MAX_TICKS, _MAX_VALUE = 1_000_000, 10_000
_ACTIONS = ("stay", "up", "down", "left", "right")
_PLAYER_MARKS, _BOTH, _WALL, _EMPTY, _CLAIMED = "AB", "@", "#", ".", ":"


class CoinArena(Game):
    """Both players choose one of stay, up, down, left and right in every tick.

    Args:
        width: Columns, from 3 to 32.
        height: Rows, from 3 to 32.
        walls: How many times an interior cell is drawn to be a wall, from 0 to 1,024.
        ticks: The length of a game, up to a million.
        start: The row and column where both players start, on the border.
        coin_values: A coin's value is drawn from these, each from 1 to 10,000.
        lifetimes: The number of ticks in which a coin can be taken is drawn from these.
        max_coins: A new coin is discarded if this many are on the board. From 1 to 256.
        collision_penalty: What each player loses for a tick on the same cell, 0 or more.
    """

    name = "coin_arena"
    players = 2
    chance = True
    perfect_information = True
    simultaneous = True
    allows_every_action = True
    notation_help = "Type stay, up, down, left or right, or its first letter; several to a line."

    rules: CoinArenaRules
    action_count = len(_ACTIONS)
    observation_dtype = np.float32

    def __init__(
        self,
        *,
        width: int = 11,
        height: int = 11,
        walls: int = 11,
        ticks: int = 120,
        start: Sequence[int] = (0, 0),
        coin_values: Sequence[int] = (1, 2, 3, 4, 5, 6, 7, 8, 9),
        lifetimes: Sequence[int] = (10, 20, 30, 40),
        max_coins: int = 11,
        collision_penalty: float = 100.0,
    ) -> None:
        self.width = check_integer("width", width, 3, MAX_SIDE)
        self.height = check_integer("height", height, 3, MAX_SIDE)
        self.walls = check_integer("walls", walls, 0, MAX_SIDE**2)
        self.ticks = self.endless_after = check_integer("ticks", ticks, 1, _MAX_TICKS)
        self.most_steps = self.ticks
        self.start = self._check_start(start)
        self.coin_values = _check_integers("coin_values", coin_values, 1, _MAX_VALUE)
        self.lifetimes = _check_integers("lifetimes", lifetimes, 1, _MAX_TICKS)
        self.max_coins = check_integer("max_coins", max_coins, 1, MAX_COINS)
        self.collision_penalty = check_number("collision_penalty", collision_penalty, 0, 1e9)

        self.state_size = layout.state_size(self.height, self.max_coins)
        self.observation_shape = (self.height, self.width, layout.PLANES)
        self.observation_high = max(self.coin_values) * self.max_coins
        self.rules = CoinArenaRules(
            width=self.width,
            height=self.height,
            walls=self.walls,
            ticks=self.ticks,
            start_row=self.start[0],
            start_column=self.start[1],
            coin_values=np.array(self.coin_values, np.int64),
            lifetimes=np.array(self.lifetimes, np.int64),
            max_coins=self.max_coins,
            collision_penalty=self.collision_penalty,
        )

    def _check_start(self, start: object) -> tuple[int, ...]:
        cell = _check_integers("start", start, 0, MAX_SIDE - 1)
        inside = len(cell) == 2 and cell[0] < self.height and cell[1] < self.width
        if not inside or (0 < cell[0] < self.height - 1 and 0 < cell[1] < self.width - 1):
            raise PlygroundError(f"start must be a row and a column on the border, not {cell}")
        return cell

    @property
    def symmetries(self) -> Words:
        """Only the identity. It tells a network that the planes come last, on any board."""
        return np.arange(self.height * self.width)[None]

    def forfeit_rewards(self, words: Words, offender: int) -> Sequence[float]:
        return forfeit_by_rules(self, words, offender)

    def format_action(self, action: int) -> str:
        return _ACTIONS[action]

    def parse_position(self, text: str) -> State:
        """A map for the first tick, marked as `format_state` does, with `/` or a line for each row.

        Its coins, a digit each, have the longest lifetime.
        """
        lines = re.split(r"[/\n]", check_text("a position", text).upper())
        rows = ["".join(line.split()) for line in lines if line.strip()]
        if [len(row) for row in rows] != [self.width] * self.height:
            raise PlygroundError(f"a map of {self.spec} has {self.height} rows of {self.width}")
        marks = "".join(rows)
        if stray := re.search(f"[^{_PLAYER_MARKS}{_BOTH}{_WALL}{_EMPTY}1-9]", marks):
            raise PlygroundError(f"a map is made of A, B, @, #, . and 1-9, not {stray[0]!r}")
        words = np.zeros(self.state_size, np.int64)
        self._place_players(marks, words)
        self._place_coins(marks, words)
        for row, line in enumerate(rows):
            words[layout.WALLS + row] = sum((mark == _WALL) << at for at, mark in enumerate(line))
        self.rules.mark_reachable(words)
        return State.from_words(self, words)

    def _place_players(self, marks: str, words: Words) -> None:
        for player, own_mark in enumerate(_PLAYER_MARKS):
            cells = [cell for cell, mark in enumerate(marks) if mark in (own_mark, _BOTH)]
            if len(cells) != 1:
                raise PlygroundError("a map needs one A and one B, or one @ for both players")
            places = [layout.PLAYER_ROWS + player, layout.PLAYER_COLUMNS + player]
            words[places] = divmod(cells[0], self.width)

    def _place_coins(self, marks: str, words: Words) -> None:
        expiry = max(self.lifetimes)
        coins = [(cell, int(mark), expiry) for cell, mark in enumerate(marks) if mark.isdigit()]
        if len(coins) > self.max_coins:
            raise PlygroundError(f"the map has {len(coins)} coins; max_coins is {self.max_coins}")
        if strays := {value for _, value, _ in coins} - set(self.coin_values):
            raise PlygroundError(f"the map has a coin of {min(strays)}, not among coin_values")
        words[layout.COIN_COUNT] = len(coins)
        words[self.rules.coins_at() :][: layout.COIN_WORDS * len(coins)] = np.ravel(coins)

    def format_state(self, state: State, intent: Intent | None = None) -> str:
        return f"{self.format_map(state.observation(0), intent)}\n{self._caption(state, intent)}"

    def format_map(self, board: Array, intent: Intent | None = None) -> str:
        """A is the observer, B the other, @ both, # a wall, a digit coins, and + more than 9."""
        coins = np.minimum(board[..., layout.COIN_PLANE], 10).astype(int)
        marks = np.array(list(f"{_EMPTY}123456789+"))[coins]
        if intent is not None:
            marks[intent.region & (coins == 0)] = _CLAIMED
        first, second = board[..., layout.OWN_PLANE] == 1, board[..., layout.OTHER_PLANE] == 1
        marks[board[..., layout.WALL_PLANE] == 1] = _WALL
        marks[first], marks[second], marks[first & second] = *_PLAYER_MARKS, _BOTH
        return "\n".join(map(" ".join, marks))

    def format_observation(self, observation: Array, seat: int) -> str:
        return f"{self.format_map(observation)}\nyou are A"

    def usual_moves(self) -> int:
        return self.ticks

    def picture(self, state: State, intent: Intent | None = None, player: int = 0) -> Picture:
        return draw(state, self._caption(state, intent), intent, player)

    def _caption(self, state: State, intent: Intent | None) -> str:
        clock = f"tick {state.words[layout.TICK]} of {self.ticks}"
        return clock if intent is None else f"{clock}, target {intent.target or 'none'}"


def _check_integers(name: str, given: object, low: int, high: int) -> tuple[int, ...]:
    items = check_list(name, given)
    return tuple(check_integer(f"each of {name}", item, low, high) for item in items)
