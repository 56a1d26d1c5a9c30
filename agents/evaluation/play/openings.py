"""The openings of a match: random ones that lead to distinct positions, or those of a list."""

import hashlib
import itertools
from collections.abc import Hashable
from os import PathLike
from typing import NamedTuple

import numpy as np

from plyground.agents.evaluation.play.opening_files import Opening, read_openings
from plyground.agents.profile import profile_of, shipped_games_with
from plyground.envs.arrays import Words
from plyground.envs.compiled.streams import new_stream
from plyground.envs.engine.rows import NOBODY
from plyground.envs.engine.runner import Runner
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, warn
from plyground.support.files import user_path
from plyground.support.tensor_files import TensorFormat

FORMAT, BALANCED = TensorFormat("openings", 1), "balanced"
MOST_OPENINGS = 100_000
# It fills the row of an opening that is shorter than others.
NO_MOVE = -1
_DRAWS_AT_ONCE, _DRAWS_A_ROUND = 256, 4096
# The openings have run out after this many fruitless draws for each one that was found,
# counted in whole rounds.
_PATIENCE = 16


class OpeningList(NamedTuple):
    """`moves` has shape (openings, plies)."""

    name: str
    moves: Words

    def shuffled(self, seed: int) -> Words:
        """A list is often sorted, and a short match should be a fair sample of it."""
        return self.moves[np.argsort(np.random.PCG64(seed).random_raw(len(self.moves)))]

    def summary(self) -> dict[str, object]:
        """What a record knows it by, wherever its file is kept."""
        digest = hashlib.sha256(self.moves.astype("<i8").tobytes()).hexdigest()
        return {"count": len(self.moves), "hash": digest[:16]}


def choose_openings(
    game: Game, plies: int | None, openings: str | PathLike[str] | None
) -> tuple[int, OpeningList | None]:
    """From a match's two options: the most plies that open a game, and the list if there is one."""
    if openings is None:
        return game.opening_plies if plies is None else plies, None
    if not isinstance(openings, str | PathLike):
        raise PlygroundError(f"openings is {BALANCED!r} or the path of a file, not {openings!r}")
    if plies is not None:
        raise PlygroundError("give either openings or opening_plies, not both")
    if not game.is_deterministic or game.players == 1:
        raise PlygroundError(f"{game.name} has no openings")
    moves = _balanced(game) if openings == BALANCED else _from_file(game, str(openings))
    return moves.shape[1], OpeningList(str(openings), moves)


def _balanced(game: Game) -> Words:
    if (path := profile_of(game).balanced_openings) is None:
        games = shipped_games_with(lambda other: profile_of(other).balanced_openings)
        raise PlygroundError(f"{game.spec} has no balanced openings; these games do: {games}")
    return FORMAT.check_tensor(path, FORMAT.load(path)[0], "moves", np.int8, (-1, -1)).astype(
        np.int64
    )


def _from_file(game: Game, name: str) -> Words:
    path = user_path(name)
    if not path.exists():
        raise PlygroundError(f"openings is {BALANCED!r} or a file, and {path} does not exist")
    read = list(itertools.islice(read_openings(game, path), MOST_OPENINGS + 1))
    if len(read) > MOST_OPENINGS:
        raise PlygroundError(f"{path} holds more than {MOST_OPENINGS:,} openings")
    # The same game after another order of the first moves would pass for new evidence.
    firsts: dict[Hashable, Opening] = {}
    for moves, state in read:
        firsts.setdefault(state, moves)
    if repeats := len(read) - len(listed := [*firsts.values()]):
        warn(
            f"{path}: openings that reach the position of an earlier one are left out: {repeats:,}"
        )
    if not any(listed):
        example = game.format_moves(draw_openings(game, 1, 1, 0)[0].tolist())
        raise PlygroundError(f"{path} holds no openings: each is a line of moves such as {example}")
    return np.array([*itertools.zip_longest(*listed, fillvalue=NO_MOVE)], np.int64).T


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
