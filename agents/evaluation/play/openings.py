"""Random openings that lead to distinct positions."""

import numpy as np

from plyground.agents.evaluation.stats.counters import Distinct
from plyground.envs.arrays import Bytes, Floats, Words
from plyground.envs.compiled.kernel import kernel
from plyground.envs.compiled.streams import combine, new_stream, random_allowed
from plyground.envs.game import Game
from plyground.envs.rules import RUNNING, Rules
from plyground.support.errors import PlygroundError

MOST_OPENINGS = 100_000
_DRAWS_AT_ONCE = 4096
# The openings have run out after this many fruitless draws for each one that was found.
_PATIENCE = 16


def draw_openings(game: Game, plies: int, count: int, seed: int) -> Words:
    """Up to `count` unfinished openings, shape (openings, plies). Fewer only if they run out.

    Asking for more gives the same ones first.
    """
    if plies == 0:
        return np.zeros((1, 0), np.int64)
    count = min(count, MOST_OPENINGS)
    stream, positions, found, fruitless = new_stream(seed), Distinct(), [], 0
    state, mask = np.zeros(game.state_size, np.int64), np.zeros(game.action_count, np.int8)
    while positions.count < count and fruitless <= _PATIENCE * (positions.count + 256):
        actions = np.zeros((_DRAWS_AT_ONCE, plies), np.int64)
        keys = np.zeros(_DRAWS_AT_ONCE, np.int64)
        drawn = _draw(game.rules, stream, actions, keys, state, mask, np.zeros(game.players))
        found.append(actions[:drawn][positions.add(keys[:drawn])])
        fruitless = 0 if len(found[-1]) else fruitless + _DRAWS_AT_ONCE
    if positions.count == 0:
        raise PlygroundError(f"opening_plies={plies} is too many: {game.spec} is over by then")
    return np.concatenate(found)[:count]


@kernel
def _draw(
    rules: Rules,
    stream: Words,
    actions: Words,
    keys: Words,
    state: Words,
    mask: Bytes,
    rewards: Floats,
) -> int:
    """Try once for each row, and return how many rows now hold an unfinished game."""
    row = 0
    for _ in range(len(actions)):
        rules.reset(state, stream)
        for ply in range(actions.shape[1]):
            if rules.status(state) == RUNNING:
                rules.mask(state, rules.player(state), mask)
                actions[row, ply] = random_allowed(stream, mask)
                rules.step(state, actions[row, ply : ply + 1], rewards, stream)
        if rules.status(state) == RUNNING:
            keys[row] = 0
            for word in state:
                keys[row] = combine(keys[row], word)
            row += 1
    return row
