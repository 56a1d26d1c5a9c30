"""`td`: a table of afterstate values, learnt by temporal differences."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from plyground.agents.compiled_agent import (
    GAME_OVER,
    IMPOSSIBLE_POSITION,
    NOTHING_ALLOWED,
    CompiledAgent,
    KernelPolicy,
)
from plyground.envs.arrays import Array, Bytes, Floats, Words
from plyground.envs.compiled.bits import lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.objects import Compiled
from plyground.envs.compiled.streams import (
    new_stream,
    random_fraction,
    random_gumbel,
    random_index,
)
from plyground.envs.tic_tac_toe.game import TicTacToe
from plyground.envs.tic_tac_toe.rules import BOARD, SQUARES, Marks, TicTacToeRules
from plyground.support.errors import check_number
from plyground.support.tensor_files import TensorFormat, model_file

FORMAT = TensorFormat("tic_tac_toe_td table", 1)
SHIPPED_TABLE = Path(__file__).with_name("td.safetensors")
BOARDS = 3**SQUARES

_NO_ENTRY = -1
# A bitboard read as a base-3 number.
PLACES = 3 ** np.arange(SQUARES)
_TERNARY = (np.arange(BOARD + 1)[:, None] >> np.arange(SQUARES) & 1) @ PLACES


class Afterstates(Compiled):
    """What each board is worth, from -1 to 1, to the player who has just moved.

    Attributes:
        entries: (BOARDS,) each board's index into `values`. Symmetric boards share one.
    """

    rules: TicTacToeRules
    entries: Words
    values: Floats

    @kernel(inline=True)
    def entry(self, position: Marks, action: int) -> int:
        after = self.rules.play(position, action)
        return int(self.entries[_TERNARY[after.own] + 2 * _TERNARY[after.other]])

    @kernel(inline=True)
    def best_move(self, position: Marks, allowed: int, temperature: float, stream: Words) -> int:
        """A draw from the softmax of the values; with no temperature, the first of the best."""
        best_action, best = lowest_index(allowed), -np.inf
        while allowed:
            action = lowest_index(allowed)
            allowed = without_lowest(allowed)
            value = self.values[self.entry(position, action)]
            if temperature > 0:
                value += temperature * random_gumbel(stream)
            if value > best:
                best_action, best = action, value
        return best_action

    @kernel(inline=True)
    def nudge(self, entry: int, target: float, step_size: float) -> None:
        if entry != _NO_ENTRY:
            self.values[entry] += step_size * (target - self.values[entry])


@kernel
def learn(
    table: Afterstates,
    games: int,
    self_play: bool,
    exploration: float,
    step_size: float,
    stream: Words,
) -> None:
    """Play and learn. Against the random player, the learner takes each seat in turn."""
    rules = table.rules
    for game in range(games):
        position, seat = rules.start(), 0
        # The last afterstates of the player to move and of the one who waits.
        own, other = _NO_ENTRY, _NO_ENTRY
        while not rules.is_over(position):
            legal = rules.legal(position)
            if self_play or seat == game & 1:
                action = table.best_move(position, legal, 0.0, stream)
                # The target is the best move, even when another is then tried.
                table.nudge(own, table.values[table.entry(position, action)], step_size)
                if random_fraction(stream) < exploration:
                    action = random_index(stream, legal)
                own = table.entry(position, action)
            else:
                action = random_index(stream, legal)
            position, seat, own, other = rules.play(position, action), 1 - seat, other, own
        won = 1.0 if rules.score(position) else 0.0
        table.nudge(other, won, 1.0)
        table.nudge(own, -won, step_size)


class TablePolicy(KernelPolicy):
    table: Afterstates
    temperature: float
    stream: Words

    @kernel
    def choose(self, observation: Array, mask: Bytes, seed: int) -> int:
        rules = self.table.rules
        position = rules.decode(observation)
        if not rules.is_possible(position):
            return IMPOSSIBLE_POSITION
        if rules.is_over(position):
            return GAME_OVER
        allowed = 0
        for action in range(SQUARES):
            allowed |= rules.legal(position) & (mask[action] != 0) << action
        if allowed == 0:
            return NOTHING_ALLOWED
        self.stream[0] = seed
        return self.table.best_move(position, allowed, self.temperature, self.stream)


class GreedyAgent(CompiledAgent):
    """Without a temperature, no seed changes a move."""

    def action_probabilities(self, observations: Array, action_masks: Array) -> Array:
        seeds = np.zeros(len(observations), np.int64)
        return np.eye(SQUARES)[self.act_batch(observations, action_masks, seeds)]


@functools.cache
def _symmetry_classes() -> Words:
    """The least board among each board's images."""
    boards = np.arange(BOARDS)[:, None] // PLACES % 3
    classes: Words = (boards @ PLACES[TicTacToe().symmetries].T).min(axis=1)
    classes.flags.writeable = False
    return classes


def new_table() -> Afterstates:
    return Afterstates(rules=TicTacToeRules(), entries=_symmetry_classes(), values=np.zeros(BOARDS))


def save_table(path: Path, table: Afterstates, **notes: Any) -> None:
    FORMAT.save(path, {"values": table.values[table.entries].astype(np.float32)}, **notes)


def load_table(location: str | Path) -> Afterstates:
    """Read a table's file, or the one in a run's folder. It need not be symmetric."""
    path = model_file(location)
    values = FORMAT.check_tensor(path, FORMAT.load(path)[0], "values", np.float32, (BOARDS,))
    entries = np.arange(BOARDS, dtype=np.int64)
    return Afterstates(rules=TicTacToeRules(), entries=entries, values=values.astype(float))


def table_agent(game: TicTacToe, table: Afterstates, temperature: float = 0.0) -> CompiledAgent:
    policy = TablePolicy(table=table, temperature=temperature, stream=new_stream(0))
    return (CompiledAgent if temperature > 0 else GreedyAgent)(game, policy)


def make_td(game: TicTacToe, *, path: str | None = None, temperature: float = 0.0) -> CompiledAgent:
    """Moves to the board of the highest value in a trained table, by default the shipped one."""
    table = load_table(SHIPPED_TABLE if path is None else path)
    return table_agent(game, table, check_number("temperature", temperature, 0))
