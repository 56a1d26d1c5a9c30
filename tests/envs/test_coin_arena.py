"""The coin arena beside the plainest possible implementation."""

import random
from collections import Counter

import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

import plyground
from plyground import make_game
from plyground.envs.coin_arena import rules as layout
from plyground.envs.drawing.shapes import Label
from tests.envs.episodes import refused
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
        self.walls = np.array([line.split() for line in str(start).splitlines()[:-1]]) == "#"
        self.players = [game.start] * game.players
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
        for seat, at in enumerate(self.players):
            if (sharers := self.players.count(at)) > 1:
                penalty = 0 if 0 in at else self.game.collision_penalty
                rewards[seat] = rewards[seat] / sharers - penalty
        if self.game.reward == "team":
            rewards = [sum(rewards) / len(rewards)] * len(rewards)
        self.tick += 1
        self.add_coin()
        return tuple(rewards)

    def observation(self, player):
        board = np.zeros((self.game.height, self.game.width, 5), np.float32)
        for seat, at in enumerate(self.players):
            board[*at, int(seat != player)] += 1
        board[..., 2] = self.walls
        for cell, value, *_ in self.coins:
            board[*cell, 3] += value
        if sight := self.game.sight:
            (row, column), side = self.players[player], 2 * sight + 1
            board = np.pad(board, [(sight, sight), (sight, sight), (0, 2)])
            board[..., 2] = np.pad(self.walls, sight, constant_values=True)
            board = board[row : row + side, column : column + side]
            board[..., 5:] = row / (self.game.height - 1), column / (self.game.width - 1)
        board[..., 4] = (self.game.ticks - self.tick) / self.game.ticks
        return board


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"width": 3, "height": 4, "walls": 1, "collision_penalty": 2.5, "lifetimes": (1, 2, 7)},
        {"width": 32, "height": 5, "walls": 70, "start": (4, 31), "max_coins": 3, "ticks": 50},
        {"width": 7, "height": 7, "walls": 25, "coin_values": (5, 500), "max_coins": 256},
        {"players": 3, "width": 4, "height": 5, "walls": 2, "ticks": 40},
        {"players": 8, "width": 3, "height": 3, "walls": 1, "ticks": 30, "reward": "team"},
        {"reward": "team", "start": (10, 10), "ticks": 30},
        {"sight": 1, "width": 32, "height": 4, "walls": 20, "start": (3, 31), "ticks": 30},
        {"players": 5, "reward": "team", "sight": 3, "width": 5, "height": 9, "ticks": 30},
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
                assert state.rewards == pytest.approx(naive.step(actions), abs=1e-9)
            for player in range(game.players):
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


@pytest.mark.parametrize(("reward", "others"), [("own", 0), ("team", -401)])
def test_only_a_team_shares_a_forfeit(reward, others):
    game = make_game(SMALL, ticks=4, players=3, reward=reward)
    assert game.forfeit_rewards(game.initial_state(0).words, 1) == [others, -401, others]


def test_a_map_of_more_players():
    game = make_game(SMALL, players=4)
    state = game.parse_position("C../.@6/..A")
    assert str(state) == "C . .\n. @ 6\n. . A\n@ at (1, 1) is B, D\ntick 0 of 120"
    assert state.play([UP, RIGHT, STAY, RIGHT]).rewards == (-98, -98, 0, -98)
    for rows in ("ABC/.../...", "ABC/@../...", "@../@../...", "AA@/.../...", "ABC/D@./..."):
        with refused("one C and one D, or one @"):
            game.parse_position(rows)
    with refused("not 'E'"):
        game.parse_position("ABC/DE./...")


@pytest.mark.parametrize(
    "option", ["players=1", "players=9", "reward=all", "sight=0", "sight=32", "sight=1.5"]
)
def test_bad_options_are_named(option):
    with refused(option.partition("=")[0]):
        make_game(f"coin_arena:{option}")


def test_nothing_out_of_sight_is_shown():
    game = make_game("coin_arena:width=5,height=3,players=3,sight=1")
    first, second = map(game.parse_position, ["A.#../3B.7./....C", "A...9/3B.../..C#."])
    assert not game.perfect_information
    assert make_game("coin_arena:reward=team").perfect_information
    assert not make_game("coin_arena:players=3").perfect_information
    assert game.format_view(first, 0).startswith("# # #\n# A .\n# 3 B\n")
    assert game.format_view(first, 0) == game.format_view(second, 0)
    assert game.picture_view(first, 0) == game.picture_view(second, 0)
    assert game.picture_view(first, 1) != game.picture_view(second, 1)
    labels = {shape.text for shape in game.picture(first).shapes if isinstance(shape, Label)}
    assert labels >= {"A", "B", "C", "3", "7"}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "options",
    [
        "players=4,reward=team,sight=3",
        *(pytest.param(each, marks=pytest.mark.slow) for each in ("players=8", "sight=1")),
    ],
)
def test_pettingzoos_own_tests_pass(options):
    spec = f"coin_arena:ticks=12,{options}"
    api_test(plyground.make(spec), num_cycles=30)
    parallel_api_test(plyground.make_parallel(spec), num_cycles=30)
    seed_test(lambda: plyground.make(spec), num_cycles=30)
    parallel_seed_test(lambda: plyground.make_parallel(spec), num_cycles=30)


@pytest.mark.slow
@pytest.mark.parametrize("options", ["reward=team", "players=8", "players=3,sight=2"])
def test_the_larger_arenas_keep_the_contract(options):
    plyground.check_game(make_game(f"coin_arena:ticks=12,{options}"))
