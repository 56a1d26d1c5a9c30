"""An opening book as it grows: values are backed up by negamax, and the likeliest lines go on.

Each search adds one move to the book: the best of a position's moves that have no value yet.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from plyground.agents.search.book import Symmetries, Tables
from plyground.envs.arrays import Array
from plyground.envs.othello.game import Othello
from plyground.envs.state import State

# All in discs. The book may give up this much of a move's value to set the other a problem.
_SOUND = 1.2
# A search is e times less likely to choose a move that seems this much worse to it.
_SEARCHS_DOUBT = 0.4
# Moves whose prospects are this near the best are equal.
_EQUAL = 0.2
# The best move that has no value yet is taken to be this much worse than the last that got one.
_USUAL_GAP = 1.0
# A loss of this much makes a move e times less likely: for the book's player, and for the other.
_DOUBTS = (0.6, 0.8)
# A line with this lead matters half as much as an even one.
_CLEAR_LEAD = 5.0
# A line stops at this lead, which covers any game that ends early, or at this many discs.
_DECIDED, _MOST_DISCS = 40.0, 40


class _Move(NamedTuple):
    action: int
    searched: float
    nodes: int
    child: bytes


@dataclass
class _Position:
    """
    Attributes:
        waiting: The moves that have no value yet, with the board that each leads to.
        values: Each of `moves`, backed up, and then a guess at the best of `waiting`, if any.
    """

    waiting: dict[int, bytes]
    moves: list[_Move] = field(default_factory=list)
    values: list[float] = field(default_factory=list)


class BookTree:
    """A position is kept under the least of its images, and so are its moves.

    Args:
        wide_plies: For this many plies, every move counts as equally likely.
    """

    def __init__(self, wide_plies: int) -> None:
        self._game, self._wide_discs = Othello(), 4 + wide_plies
        self._symmetries = Symmetries(self._game)
        self.positions: dict[bytes, _Position] = {}
        self._start = self._board(self._game.initial_state())

    def _board(self, state: State) -> bytes:
        return min(self._symmetries.images(state.observation()))

    def state(self, board: bytes) -> State:
        cells = np.unpackbits(np.frombuffer(board, np.uint8))
        return self._game.state_from_observation(cells.reshape(self._game.observation_shape))

    def waiting(self, board: bytes) -> dict[int, bytes]:
        if board in self.positions:
            return self.positions[board].waiting
        state = self.state(board)
        return {action: self._board(state.play(action)) for action in state.legal_actions()}

    def add(self, board: bytes, action: int, value: float, nodes: int) -> None:
        waiting = self.waiting(board)
        position, child = self.positions.setdefault(board, _Position({})), waiting[action]
        # As a file holds it, so that a resumed run goes on alike.
        position.moves.append(_Move(action, float(np.float16(value)), nodes, child))
        position.waiting = {other: each for other, each in waiting.items() if each != child}

    def _back_up(self) -> list[tuple[bytes, _Position]]:
        """Fill in all `values`. Returns the positions, each after all that lead to it."""
        done: dict[bytes, float] = {}

        def value_of(board: bytes) -> float:
            if board not in done:
                position = self.positions[board]
                position.values = [
                    -value_of(move.child) if move.child in self.positions else move.searched
                    for move in position.moves
                ]
                if position.waiting:
                    position.values.append(position.moves[-1].searched - _USUAL_GAP)
                done[board] = max(position.values)
            return done[board]

        if self.positions:
            value_of(self._start)
        return [(board, self.positions[board]) for board in reversed(done)]

    def most_wanted(self, count: int) -> list[bytes]:
        """The boards to search next: up to `count`, by how often a game would need each."""
        # How likely each board is with the book's player to move, and with the other.
        reach = {self._start: [1.0, 1.0]}
        wanted = {} if self.positions else {self._start: 1.0}
        for board, position in self._back_up():
            moves, discs = position.moves, _count_discs(board)
            if discs < self._wide_discs:
                shares = [1.0] * len(moves) + [float(len({*position.waiting.values()}))]
                own = other = [share / sum(shares) for share in shares]
            else:
                own, other = (_softmax(position.values, doubt) for doubt in _DOUBTS)
            for index, value in enumerate(position.values):
                ours, theirs = reach[board][0] * own[index], reach[board][1] * other[index]
                child = moves[index].child if index < len(moves) else board
                if child != board and child in self.positions:
                    before = reach.get(child, [0.0, 0.0])
                    reach[child] = [before[0] + theirs, before[1] + ours]
                elif discs < _MOST_DISCS and (child == board or abs(value) < _DECIDED):
                    need = (ours + theirs) / (1 + (value / _CLEAR_LEAD) ** 2)
                    wanted[child] = wanted.get(child, 0.0) + need
        return sorted(wanted, key=wanted.__getitem__, reverse=True)[:count]

    def tables(self) -> Tables:
        ordered, efforts = self._back_up(), dict[bytes, float]()
        ways_in = Counter(move.child for _, position in ordered for move in position.moves)
        for board, position in reversed(ordered):
            efforts[board] = sum(
                move.nodes + efforts.get(move.child, 0) / ways_in[move.child]
                for move in position.moves
            )
        prospects = _prospects(ordered)
        rows = [
            (number, *move[:3], value, prospect >= max(prospects[board]) - _EQUAL)
            for number, (board, position) in enumerate(self.positions.items())
            for move, value, prospect in zip(
                position.moves, position.values, prospects[board], strict=False
            )
        ]
        boards = np.frombuffer(b"".join(self.positions), np.uint8).reshape(-1, len(self._start))
        return Tables.of(boards, [efforts[board] for board in self.positions], rows)

    def state_dict(self) -> dict[str, Array]:
        return self.tables()._asdict()

    def load_state_dict(self, stored: Mapping[str, Any]) -> None:
        self.positions = {}
        columns = (stored[name].tolist() for name in ("parents", "actions", "searched", "nodes"))
        for parent, action, value, nodes in zip(*columns, strict=True):
            self.add(stored["boards"][parent].tobytes(), action, value, nodes)


def _prospects(ordered: list[tuple[bytes, _Position]]) -> dict[bytes, list[float]]:
    """For each of a position's `values`, what the book's player may expect against a search.

    That opponent goes by what the moves seemed to be worth before the book looked into them. So
    among sound moves, the best prospects lie where a search goes wrong.
    """
    prospects: dict[bytes, list[float]] = {}
    # For the other player, where that one is to move.
    expected: dict[bytes, float] = {}
    for board, (moves, values) in ((key, (each.moves, each.values)) for key, each in ordered[::-1]):
        ours, theirs, seeming = list(values), list(values), list(values)
        for index, move in enumerate(moves):
            seeming[index] = move.searched
            if move.child in prospects:
                ours[index], theirs[index] = -expected[move.child], -max(prospects[move.child])
        expected[board] = float(np.dot(_softmax(seeming, _SEARCHS_DOUBT), theirs))
        prospects[board] = [
            each if value >= max(values) - _SOUND else -math.inf
            for each, value in zip(ours, values, strict=True)
        ]
    return prospects


def _count_discs(board: bytes) -> int:
    return int.from_bytes(board).bit_count()


def _softmax(values: list[float], temperature: float) -> list[float]:
    best = max(values)
    weights = [math.exp((value - best) / temperature) for value in values]
    total = sum(weights)
    return [weight / total for weight in weights]
