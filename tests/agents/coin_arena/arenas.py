"""Arenas of every kind, and observations from games in them."""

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


def observations(game, games=4):
    """Both sides of games in which `partition` meets `random`."""
    batch = plyground.make_batch(game, num_envs=games, seed=1)
    agents = [plyground.make_agent(spec, game, seed=0) for spec in ("partition", "random")]
    step, seen = batch.reset(), []
    for _ in range(batch.game.ticks):
        seen.extend(step.observation.reshape(-1, *batch.game.observation_shape))
        views = zip(agents, step.observation.swapaxes(0, 1), strict=True)
        step = batch.step(np.stack([a.act_batch(view, [ALL] * games) for a, view in views], 1))
    return np.array(seen)[::3]


def on_map(spec, rows, **options):
    """An agent, and what A sees on a map."""
    lines = rows.split("/")
    game = plyground.make_game("coin_arena", width=len(lines[0]), height=len(lines), **options)
    return plyground.make_agent(spec, game, seed=0), game.parse_position(rows).observation(0)
