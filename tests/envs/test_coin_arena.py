"""The coin arena beside the plainest possible implementation."""

import random
from collections import Counter

import numpy as np
import pytest

from plyground import make_game
from plyground.envs.coin_arena import rules as layout
from tests.envs.playthroughs import random_game

STEPS = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]
STAY, UP, DOWN, LEFT, RIGHT = range(5)
SMALL = "coin_arena:width=3,height=3"


def drawn_coin(game, words, tick):
    """The coin of a tick, as drawn for an empty board: its cell, value and lifetime."""
    words = words.copy()
    words[[layout.TICK, layout.COIN_COUNT]] = tick, 0
    game.rules.add_coin(words)
    cell, value, expiry = words[game.rules.coins_at() :][: layout.COIN_WORDS].tolist()
    return divmod(cell, game.width), value, expiry - tick


class NaiveArena:
    """It is told the walls and the seed's coins at the start, and never looks again."""

    def __init__(self, game, start):
        self.game, self.tick, self.coins = game, 0, []
        self.walls = start.observation()[..., 2]
        self.players = [game.start, game.start]
        self.schedule = [drawn_coin(game, start.words, tick) for tick in range(game.ticks)]
        self.add_coin()

    def add_coin(self):
        if self.tick < self.game.ticks and len(self.coins) < self.game.max_coins:
            self.coins.append((*self.schedule[self.tick], self.tick))

    def moved(self, cell, action):
        row, column = cell[0] + STEPS[action][0], cell[1] + STEPS[action][1]
        inside = 0 <= row < self.game.height and 0 <= column < self.game.width
        return (row, column) if inside and not self.walls[row, column] else cell

    def reachable(self):
        cells, waiting = set(), [self.game.start]
        while waiting:
            if (cell := waiting.pop()) not in cells:
                cells.add(cell)
                waiting += [self.moved(cell, action) for action in range(5)]
        return cells

    def step(self, actions):
        self.players = list(map(self.moved, self.players, actions))
        self.coins = [coin for coin in self.coins if self.tick - coin[3] < coin[2]]
        rewards = [sum(coin[1] for coin in self.coins if coin[0] == at) for at in self.players]
        self.coins = [coin for coin in self.coins if coin[0] not in self.players]
        if self.players[0] == self.players[1]:
            penalty = 0 if 0 in self.players[0] else self.game.collision_penalty
            rewards = [reward / 2 - penalty for reward in rewards]
        self.tick += 1
        self.add_coin()
        return tuple(rewards)

    def observation(self, player):
        board = np.zeros((self.game.height, self.game.width, 5), np.float32)
        board[*self.players[player], 0] = board[*self.players[1 - player], 1] = 1
        board[..., 2] = self.walls
        for cell, value, *_ in self.coins:
            board[*cell, 3] += value
        board[..., 4] = (self.game.ticks - self.tick) / self.game.ticks
        return board


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"width": 3, "height": 4, "walls": 1, "collision_penalty": 2.5, "lifetimes": (1, 2, 7)},
        {"width": 32, "height": 5, "walls": 70, "start": (4, 31), "max_coins": 3, "ticks": 50},
        {"width": 7, "height": 7, "walls": 25, "coin_values": (5, 500), "max_coins": 256},
    ],
)
def test_random_games_agree_with_naive_rules(options):
    game = make_game("coin_arena", **options)
    for seed in range(8):
        for actions, state in random_game(game, seed):
            if actions is None:
                naive = NaiveArena(game, state)
                assert {cell for cell, *_ in naive.schedule} <= naive.reachable()
                assert 1 <= naive.walls[1:-1, 1:-1].sum() == naive.walls.sum() <= game.walls
            else:
                assert state.rewards == naive.step(actions)
            for player in (0, 1):
                assert np.array_equal(state.observation(player), naive.observation(player))
        assert (naive.tick, state.is_truncated) == (game.ticks, False)


def test_coins_are_uniform_over_reachable_cells_values_and_lifetimes():
    game, draws = make_game("coin_arena:width=6,height=6,walls=14"), 9000
    arenas = ((start, NaiveArena(game, start)) for start in map(game.initial_state, range(99)))
    # An arena with a cell that is walled in.
    start, naive = next(
        each for each in arenas if len(each[1].reachable()) + each[1].walls.sum() < 36
    )
    coins = [drawn_coin(game, start.words, tick) for tick in range(draws)]
    choices = (naive.reachable(), game.coin_values, game.lifetimes)
    for drawn, allowed in zip(zip(*coins, strict=True), choices, strict=True):
        counts, mean = Counter(drawn), draws / len(allowed)
        assert counts.keys() == set(allowed)
        assert all(abs(count - mean) < 4.5 * mean**0.5 for count in counts.values())


def test_walls_fall_on_every_interior_cell():
    game = make_game("coin_arena:width=6,height=4")
    walls = sum(game.initial_state(seed).observation()[..., 2] for seed in range(20))
    assert np.array_equal(walls > 0, np.pad(np.ones((2, 4)), 1))


@pytest.mark.parametrize(
    ("rows", "actions", "rewards"),
    [
        ("A5B/.../...", (RIGHT, LEFT), (2.5, 2.5)),
        ("A../4../B..", (DOWN, UP), (2, 2)),
        (".A./.6B/...", (DOWN, LEFT), (-97, -97)),
        (".../.AB/...", (RIGHT, LEFT), (0, 0)),
        (".../.../..@", (DOWN, RIGHT), (-100, -100)),
        ("a 3 .\r\n. # b\r\n. . 9\r\n", (RIGHT, LEFT), (3, 0)),
    ],
)
def test_splits_and_collisions(rows, actions, rewards):
    assert make_game(SMALL).parse_position(rows).play(actions).rewards == rewards


def test_a_given_map_is_shown_back_and_takes_its_coins_from_the_seed():
    game = make_game(SMALL)
    start = game.parse_position("A.3/.#./..B")
    assert str(start) == "A . 3\n. # .\n. . B\ntick 0 of 120"
    assert start.play([STAY, STAY], seed=1) == start.play([STAY, STAY], seed=1)
    assert len({str(start.play([STAY, STAY], seed)) for seed in range(10)}) > 5


def test_swapping_the_seats_swaps_the_rewards():
    game, rng = make_game("coin_arena:width=4,height=4"), random.Random(0)
    state = swapped = game.initial_state(0)
    while not state.is_over:
        actions = rng.choices(range(5), k=2)
        state, swapped = state.play(actions), swapped.play(actions[::-1])
        assert state.rewards == swapped.rewards[::-1]


def test_a_forfeit_pays_less_than_colliding_to_the_end():
    game = make_game(f"{SMALL},ticks=4")
    state = game.parse_position(".../.@./...").play([STAY, STAY])
    other, offender = game.forfeit_rewards(state.words, 1)
    assert offender < -300
    assert other == 0
