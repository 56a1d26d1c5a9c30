"""What the two-player board games share: transcripts, symmetries and perft."""

import math
from typing import ClassVar

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.board_rules import PASS, BoardRules, GridRules, Position
from plyground.envs.compiled.bits import count_bits, lowest_index, without_lowest
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.envs.state import State, check_state
from plyground.support.errors import PlygroundError, check_integer


class GridGame(Game):
    """Two players take turns on a grid, which is observed as (rows, columns, planes).

    It pays +1, 0 or -1 at its end, and nothing before.
    """

    players = 2
    zero_sum = True
    perfect_information = True
    pays_at_end = True
    max_return = 1

    rules: GridRules

    @property
    def symmetries(self) -> Words:
        """Shape (symmetries, squares): where each square goes. The first row is the identity."""
        rows, columns = self.observation_shape[:2]
        grid = np.arange(rows * columns).reshape(rows, columns)
        images = [grid, grid[::-1], grid[:, ::-1], grid[::-1, ::-1]]
        if rows == columns:
            images += [image.T for image in images]
        return np.array([image.ravel() for image in images])

    def usual_moves(self) -> int:
        return math.ceil(math.prod(self.observation_shape[:2]) / 2)

    def format_observation(self, observation: Array, seat: int) -> str:
        return str(self.state_from_observation(observation, seat))

    def state_from_observation(self, observation: Array, player: int = 0) -> State:
        """The state in which `player` is to move and sees `observation`."""
        try:
            board = np.asarray(observation)
        except ValueError:
            raise PlygroundError("a board's rows must all be of one length") from None
        if board.shape != self.observation_shape:
            raise PlygroundError(
                f"a board of {self.spec} has shape {self.observation_shape}, not {board.shape}"
            )
        seat = check_integer("player", player, 0, 1)
        words = np.zeros(self.state_size, np.int64)
        cells = (board == 1).astype(np.int8).reshape(-1)
        possible = self.rules.set_board(words, cells, seat)
        state = State.from_words(self, words)
        if not possible or not np.array_equal(state.observation(), board):
            raise PlygroundError(f"that board cannot arise in {self.spec}")
        return state

    def score(self, state: State) -> int:
        """A finished game's result for `state.player`: above 0 for a win, more for a better one."""
        words = check_state(self, state).words
        if not state.is_over:
            raise PlygroundError("only a finished game has a score")
        return 0 if state.is_truncated else self.rules.final_score(words)


class BoardGame(GridGame):
    """A grid game with `BoardRules`: a position of a few words, which the fastest searches need."""

    # Othello's published perft figures count a game that ends early as one leaf.
    perft_counts_finished: ClassVar[bool] = False

    rules: BoardRules

    @property
    def pass_action(self) -> int | None:
        return PASS if self.action_count > PASS else None

    def perft(self, depth: int, state: State | None = None) -> int:
        """The number of move sequences of exactly `depth` plies."""
        words = check_state(self, state or self.initial_state()).words
        depth = check_integer("depth", depth, 1, 128)
        return _perft_from(self.rules, words, depth, self.perft_counts_finished)


def check_line(connect: object, rows: int, columns: int) -> int:
    """The length of a winning line, if one fits on the board."""
    if max(rows, columns) < 2:
        raise PlygroundError("a board needs at least 2 rows or 2 columns")
    name = f"connect, on a board of {rows} x {columns},"
    return check_integer(name, connect, 2, max(rows, columns))


@kernel
def _perft_from(rules: BoardRules, state: Words, depth: int, count_finished: bool) -> int:
    return _perft(rules, rules.position(state), depth, count_finished)


@kernel(inline=True)
def _count_moves(rules: BoardRules, position: Position, count_finished: bool) -> int:
    legal = rules.legal(position)
    return count_bits(legal) if legal else int(count_finished or rules.can_pass(position))


@kernel
def _perft(rules: BoardRules, position: Position, depth: int, count_finished: bool) -> int:
    if depth == 1:
        return _count_moves(rules, position, count_finished)
    legal = rules.legal(position)
    if legal == 0:
        if rules.can_pass(position):
            return _perft(rules, rules.play(position, PASS), depth - 1, count_finished)
        return int(count_finished)
    leaves = 0
    while legal:
        child = rules.play(position, lowest_index(legal))
        if depth == 2:
            leaves += _count_moves(rules, child, count_finished)
        else:
            leaves += _perft(rules, child, depth - 1, count_finished)
        legal = without_lowest(legal)
    return leaves
