"""Replaying recorded moves, in which a pass may be left out."""

from typing import NamedTuple

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.board_rules import PASS
from plyground.envs.compiled.kernel import kernel
from plyground.envs.othello.bitboards import final_score, flips, moves

MOST_MOVES = 60
# Fills a game's row after its last move. Any other value above `PASS` is off the board.
NO_MOVE = 255
START = (1 << 28 | 1 << 35, 1 << 27 | 1 << 36, 0)


class _Board(NamedTuple):
    own: int
    other: int
    seat: int


@kernel(inline=True)
def _after_any_pass(board: _Board) -> _Board:
    if moves(board.own, board.other):
        return board
    return _Board(board.other, board.own, 1 - board.seat)


@kernel(inline=True)
def _play(board: _Board, square: int) -> _Board:
    flipped = flips(board.own, board.other, square)
    return _Board(board.other ^ flipped, board.own | flipped | 1 << square, 1 - board.seat)


@kernel
def follow(own: int, other: int, seat: int, actions: Array) -> tuple[int, int, int, int]:
    """Play `actions` for as long as they are legal: their number, and the position reached."""
    board, played = _Board(own, other, seat), 0
    for recorded in actions:
        action = int(np.int64(recorded))
        ready = _after_any_pass(board)
        if action == PASS and ready.seat != board.seat:
            board = ready
        elif action < PASS and moves(ready.own, ready.other) >> action & 1:
            board = _play(ready, action)
        else:
            break
        played += 1
    return played, board.own, board.other, board.seat


@kernel
def batch_values(games: Array, legal_moves: Words, scores: Array) -> None:
    """Count each row's leading legal moves. A game that they end gets black's final score."""
    for game in range(len(games)):
        legal_moves[game], own, other, seat = follow(*START, games[game])
        if not moves(own, other) and not moves(other, own):
            scores[game] = (1 - 2 * seat) * final_score(own, other)


@kernel
def fill_turns(games: Array, first_ply: Words, end_ply: Words, boards: Words, seats: Array) -> None:
    """The position before each move of legal games, for the plies in each game's range."""
    row = 0
    for game in range(len(games)):
        board = _Board(*START)
        for ply in range(end_ply[game]):
            board = _after_any_pass(board)
            if ply >= first_ply[game]:
                boards[row, 0], boards[row, 1], seats[row] = board
                row += 1
            board = _play(board, int(np.int64(games[game, ply])))


def outcomes(games: Array) -> tuple[Words, Array]:
    """Each row's number of legal moves, and black's final score: NaN if the game goes on."""
    legal_moves, scores = np.empty(len(games), np.int64), np.full(len(games), np.nan, np.float32)
    batch_values(games, legal_moves, scores)
    return legal_moves, scores
