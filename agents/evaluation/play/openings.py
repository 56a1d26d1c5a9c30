"""Random openings that lead to distinct positions."""

from collections.abc import Hashable

import numpy as np

from plyground.envs.arrays import Words
from plyground.envs.compiled.streams import new_stream
from plyground.envs.engine.rows import NOBODY
from plyground.envs.engine.runner import Runner
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError

MOST_OPENINGS = 100_000
_DRAWS_AT_ONCE, _DRAWS_A_ROUND = 256, 4096
# The openings have run out after this many fruitless draws for each one that was found,
# counted in whole rounds.
_PATIENCE = 16


def draw_openings(game: Game, plies: int, count: int, seed: int) -> Words:
    """Up to `count` unfinished openings, shape (openings, plies). Fewer only if they run out.

    Asking for more gives the same ones first.
    """
    if plies == 0:
        return np.zeros((1, 0), np.int64)
    count = min(count, MOST_OPENINGS)
    # In plain Python, hundreds of draws would take longer than a short match.
    at_once = _DRAWS_AT_ONCE if game.compiled else _DRAWS_AT_ONCE // 16
    runner = Runner(game, at_once, workers=1, records_openings=True)
    runner.games.draws[0], start = new_stream(seed), runner.make_start(None, plies, is_trial=True)
    seen: set[Hashable] = set()
    found, drawn, fruitful = [], 0, 0
    while len(seen) < count:
        if drawn % _DRAWS_A_ROUND == 0 and drawn - fruitful > _PATIENCE * (len(seen) + 256):
            break
        runner.begin(runner.rows, start)
        keys, new = runner.games.keys(), []
        for row in np.flatnonzero(runner.games.turns != NOBODY).tolist():
            if keys[row] not in seen:
                seen.add(keys[row])
                new.append(row)
        found.append(start.openings[new, :, 1])
        drawn += at_once
        fruitful = drawn + -drawn % _DRAWS_A_ROUND if new else fruitful
    if not seen:
        raise PlygroundError(f"opening_plies={plies} is too many: {game.spec} is over by then")
    return np.concatenate(found, dtype=np.int64)[:count]
