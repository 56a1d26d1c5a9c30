"""Random games, played through the game's public interface, and files that hold them."""

import functools
import random
import struct
from typing import NamedTuple

import numpy as np

from plyground import make_game
from plyground.agents.othello.archive.games import games_from_moves
from plyground.agents.othello.archive.replay import NO_MOVE

GAME = make_game("othello")
PLAYERS = ["???", "Müller Zoé", "Thor (quin)", "Ito Ken"]
PASS = 64


class Sample(NamedTuple):
    actions: list
    states: list

    @property
    def squares(self):
        return [action for action in self.actions if action != PASS]

    @property
    def words(self):
        return [GAME.format_action(square) for square in self.squares]

    @property
    def score(self):
        board = self.states[-1].observation(0)
        black, white = int(board[..., 0].sum()), int(board[..., 1].sum())
        return 0 if black == white else 64 - 2 * white if black > white else 2 * black - 64


def play(rng):
    actions, states = [], [GAME.initial_state()]
    while not states[-1].is_over:
        actions.append(int(rng.choice(states[-1].legal_actions())))
        states.append(states[-1].play(actions[-1]))
    return Sample(actions, states)


@functools.cache
def samples(count=12):
    rng = random.Random(0)
    return [play(rng) for _ in range(count)]


def sample_games():
    rows = [sample.squares + [NO_MOVE] * (60 - len(sample.squares)) for sample in samples()]
    return games_from_moves(np.array(rows))


def bitboards(state):
    planes = state.observation().reshape(64, 2).T
    return [int(np.packbits(plane, bitorder="little").view("<i8")[0]) for plane in planes]


def header(games=0, names=0, year=0, size=8, puzzles=0, depth=24):
    return struct.pack("<4BIHH4B", 20, 21, 1, 1, games, names, year, size, puzzles, depth, 0)


def wtb(games, year=2000, **fields):
    """Game n is between players 1 and 2 + n % 2, with a theoretical score of n black discs."""
    records = [
        struct.pack("<3H2B60s", 1, 1, 2 + number % 2, 40, number % 65, _codes(squares))
        for number, squares in enumerate(games)
    ]
    return header(len(games), year=year, **fields) + b"".join(records)


def _codes(squares):
    return bytes(10 * (square // 8 + 1) + square % 8 + 1 for square in squares)


def name_files():
    def pack(names, size):
        fields = (name.encode("latin-1").ljust(size, b"\0") for name in names)
        return header(names=len(names), size=0, depth=0) + b"".join(fields)

    return {"WTHOR.JOU": pack(PLAYERS, 20), "WTHOR.TRN": pack(["?", "Open de Genève"], 26)}


def database(years=(2000, 2001)):
    """Names of files, and their bytes: the samples, dealt out over the years."""
    games = [sample.squares for sample in samples()]
    share = len(games) // len(years)
    return name_files() | {
        f"WTH_{year}.wtb": wtb(games[index * share :][:share], year)
        for index, year in enumerate(years)
    }


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def squares_of(games):
    return [row[:length].tolist() for row, length in zip(games.moves, games.lengths, strict=True)]
