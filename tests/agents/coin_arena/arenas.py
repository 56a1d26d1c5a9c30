"""Arenas of every kind, and observations from games in them."""

import functools

import numpy as np

import plyground

ARENAS = [
    "coin_arena",
    "coin_arena:width=3,height=3,walls=1,lifetimes=2",
    'coin_arena:width=32,height=5,walls=40,start="4,31",max_coins=3,ticks=50',
    'coin_arena:width=8,height=13,walls=45,coin_values="5,500",max_coins=256,lifetimes=99',
]
STEPS = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]
STAY, UP, DOWN, LEFT, RIGHT = range(5)
ALL = np.ones(5, np.int8)


def cells(plane):
    return [tuple(cell) for cell in np.argwhere(plane).tolist()]


def manhattan(first, second):
    return abs(first[0] - second[0]) + abs(first[1] - second[1])


def distances(board, source):
    floor, found, waiting = set(cells(board[..., 2] == 0)), {source: 0}, [source]
    for row, column in waiting:
        for near in ((row + down, column + right) for down, right in STEPS):
            if near in floor and near not in found:
                found[near] = found[row, column] + 1
                waiting.append(near)
    return found


def steps(first, second, games, game="coin_arena", mask=ALL):
    """Each observation that the first agent and the second meet, and the rewards that follow."""
    batch = plyground.make_batch(game, num_envs=games, seed=1)
    agents = [plyground.make_agent(each, game, seed) for seed, each in enumerate((first, second))]
    step, masks = batch.reset(), np.tile([mask, ALL], (games, 1, 1))
    for _ in range(batch.game.ticks):
        seen = step.observation
        actions = [agents[seat].act_batch(seen[:, seat], masks[:, seat]) for seat in (0, 1)]
        step = batch.step(np.stack(actions, 1))
        yield seen, step.rewards


@functools.cache
def observations(game):
    seen = np.array([seen for seen, _ in steps("partition", "random", 4, game)])
    return seen.reshape(-1, *seen.shape[-3:])[::3]


def totals(first, second, games, mask=ALL):
    """Each agent's coins and their collisions, for a game of the default arena."""
    rewards = np.array([rewards for _, rewards in steps(first, second, games, mask=mask)])
    collisions = (rewards[..., 0] < 0).sum() / games
    return *(rewards.sum(axis=(0, 1)) / games + 100 * collisions), collisions


def on_map(spec, rows, **options):
    """An agent, and what A sees on a map."""
    lines = rows.split("/")
    game = plyground.make_game("coin_arena", width=len(lines[0]), height=len(lines), **options)
    return plyground.make_agent(spec, game, seed=0), game.parse_position(rows).observation(0)
