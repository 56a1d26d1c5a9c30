"""The coin arena's options and notation."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.coin_arena import rules as layout
from plyground.envs.coin_arena.picture import NAMES, Intent, Scene, draw
from plyground.envs.coin_arena.rules import CoinArenaRules, GroupRules, WindowRules
from plyground.envs.drawing.shapes import Picture
from plyground.envs.game import Game, forfeit_by_rules
from plyground.envs.state import State
from plyground.support.errors import (
    PlygroundError,
    check_choice,
    check_integer,
    check_list,
    check_number,
    check_text,
)

MAX_SIDE, MAX_COINS = 32, 256
_MAX_TICKS, _MAX_VALUE = 1_000_000, 10_000
_ACTIONS = ("stay", "up", "down", "left", "right")
_SHARED, _WALL, _EMPTY, _CLAIMED = "@", "#", ".", ":"


class CoinArena(Game):
    """All players choose one of stay, up, down, left and right in every tick.

    Args:
        width: Columns, from 3 to 32.
        height: Rows, from 3 to 32.
        walls: How many times an interior cell is drawn to be a wall, from 0 to 1,024.
        ticks: The length of a game, up to a million.
        start: The row and column where the players start, on the border.
        coin_values: A coin's value is drawn from these, each from 1 to 10,000.
        lifetimes: The number of ticks in which a coin can be taken is drawn from these.
        max_coins: A new coin is discarded if this many are on the board. From 1 to 256.
        collision_penalty: What a player loses for a tick on a shared cell, 0 or more.
        players: From 2 to 8.
        reward: `own`, or `team` to pay every player the mean of all their rewards.
        sight: How many rows and columns away a player sees, from 1 to 31. By default all.
    """

    name = "coin_arena"
    chance = True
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
        players: int = 2,
        reward: str = "own",
        sight: int | None = None,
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
        self.players = check_integer("players", players, 2, len(NAMES))
        check_choice("reward", reward, ("own", "team"))
        self.reward = reward
        self.sight = None if sight is None else check_integer("sight", sight, 1, MAX_SIDE - 1)

        # An observation does not say which of several others is which.
        self.perfect_information = self.sight is None and self.players == 2
        self.state_size = layout.state_size(self.height, self.max_coins, self.players)
        self.observation_shape = (self.height, self.width, layout.PLANES)
        if self.sight is not None:
            side = 2 * self.sight + 1
            self.observation_shape = (side, side, layout.WINDOW_PLANES)
        self.observation_high = max(max(self.coin_values) * self.max_coins, self.players - 1)
        self.rules = self._make_rules()

    def _make_rules(self) -> CoinArenaRules:
        fields: dict[str, Any] = {
            "width": self.width,
            "height": self.height,
            "walls": self.walls,
            "ticks": self.ticks,
            "start_row": self.start[0],
            "start_column": self.start[1],
            "coin_values": np.array(self.coin_values, np.int64),
            "lifetimes": np.array(self.lifetimes, np.int64),
            "max_coins": self.max_coins,
            "collision_penalty": self.collision_penalty,
        }
        if (self.players, self.reward, self.sight) == (2, "own", None):
            return CoinArenaRules(**fields)
        fields |= {"players": self.players, "team": self.reward == "team"}
        if self.sight is None:
            return GroupRules(**fields)
        return WindowRules(**fields, sight=self.sight)

    def _check_start(self, start: object) -> tuple[int, ...]:
        cell = _check_integers("start", start, 0, MAX_SIDE - 1)
        inside = len(cell) == 2 and cell[0] < self.height and cell[1] < self.width
        if not inside or (0 < cell[0] < self.height - 1 and 0 < cell[1] < self.width - 1):
            raise PlygroundError(f"start must be a row and a column on the border, not {cell}")
        return cell

    @property
    def symmetries(self) -> Words:
        """Only the identity. It tells a network that the planes come last, on any board."""
        return np.arange(math.prod(self.observation_shape[:2]))[None]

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
        names = NAMES[: self.players]
        if stray := re.search(f"[^{names}{_SHARED}{_WALL}{_EMPTY}1-9]", marks):
            raise PlygroundError(
                f"a map is made of {', '.join(names)}, @, #, . and 1-9, not {stray[0]!r}"
            )
        words = np.zeros(self.state_size, np.int64)
        self._place_players(marks, words)
        self._place_coins(marks, words)
        for row, line in enumerate(rows):
            words[layout.WALLS + row] = sum((mark == _WALL) << at for at, mark in enumerate(line))
        self.rules.mark_reachable(words)
        return State.from_words(self, words)

    def _place_players(self, marks: str, words: Words) -> None:
        names = NAMES[: self.players]
        unnamed = sum(name not in marks for name in names)
        is_twice = any(marks.count(name) > 1 for name in names)
        if is_twice or unnamed == 1 or marks.count(_SHARED) != (unnamed > 0):
            each = " and ".join(f"one {name}" for name in names)
            raise PlygroundError(f"a map needs {each}, or one @ for two or more of them")
        for player, name in enumerate(names):
            cell = marks.index(name if name in marks else _SHARED)
            words[self.rules.place_at(player) :][: layout.PLACE_WORDS] = divmod(cell, self.width)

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
        scene = self._scene(state)
        marks = _marks(scene.walls, scene.coins)
        if intent is not None:
            marks[intent.region & (scene.coins == 0)] = _CLAIMED
        lines = []
        for place, seats in scene.groups().items():
            names = [NAMES[seat] for seat in seats]
            marks[place] = _SHARED if len(seats) > 1 else names[0]
            if 1 < len(seats) < self.players:
                lines.append(f"{_SHARED} at {place} is {', '.join(names)}")
        return "\n".join([*map(" ".join, marks), *lines, self._caption(state, intent)])

    def format_observation(self, observation: Array, seat: int) -> str:
        marks = _marks(observation[..., layout.WALL_PLANE], observation[..., layout.COIN_PLANE])
        own, others = observation[..., layout.OWN_PLANE], observation[..., layout.OTHER_PLANE]
        marks[own > 0], marks[others > 0], marks[own + others > 1] = *NAMES[:2], _SHARED
        legend = "you are A" if self.players == 2 else "you are A, and B is any other player"
        return "\n".join([*map(" ".join, marks), legend])

    def format_view(self, state: State, seat: int) -> str:
        """A person who sees the whole board may as well know who is who."""
        return self.format_state(state) if self.sight is None else super().format_view(state, seat)

    def usual_moves(self) -> int:
        return self.ticks

    def picture(self, state: State, intent: Intent | None = None, player: int = 0) -> Picture:
        return draw(self._scene(state), self._caption(state, intent), intent, player)

    def picture_view(self, state: State, seat: int) -> Picture:
        scene = self._scene(state)
        seen = scene if self.sight is None else scene.seen_by(seat, self.sight)
        return draw(seen, self._caption(state, None), player=seat)

    def _scene(self, state: State) -> Scene:
        words, shape = state.words, (self.height, self.width)
        walls = words[layout.WALLS :][: self.height, None] >> np.arange(self.width) & 1
        coins = words[self.rules.coins_at() :][: layout.COIN_WORDS * words[layout.COIN_COUNT]]
        cells, values, _ = coins.reshape(-1, layout.COIN_WORDS).T
        totals = np.bincount(cells, values, math.prod(shape)).reshape(shape)
        starts = map(self.rules.place_at, range(self.players))
        places = [(int(words[at + layout.ROW]), int(words[at + layout.COLUMN])) for at in starts]
        return Scene(walls, totals, places, np.ones(shape, np.bool_))

    def _caption(self, state: State, intent: Intent | None) -> str:
        clock = f"tick {state.words[layout.TICK]} of {self.ticks}"
        return clock if intent is None else f"{clock}, target {intent.target or 'none'}"


def _marks(walls: Array, coins: Array) -> Array:
    """# is a wall, a digit coins, and + more than 9."""
    marks = np.array(list(f"{_EMPTY}123456789+"))[np.minimum(coins, 10).astype(int)]
    return np.where(walls == 1, _WALL, marks)


def _check_integers(name: str, given: object, low: int, high: int) -> tuple[int, ...]:
    items = check_list(name, given)
    return tuple(check_integer(f"each of {name}", item, low, high) for item in items)
