"""How often masters played each move in a position, however they came to it."""

import os
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plyground.agents.learning.moves import Transcripts
from plyground.agents.profile import profile_of
from plyground.envs.arrays import Array, Words
from plyground.envs.board_game import BoardGame
from plyground.envs.board_rules import BoardRules
from plyground.envs.compiled.kernel import kernel
from plyground.envs.game import Game
from plyground.envs.state import State
from plyground.support.errors import PlygroundError
from plyground.support.files import user_path
from plyground.support.spec import build, load_object


class Choices(NamedTuple):
    """Moves that a symmetry of the position makes equal share one count.

    Attributes:
        games: How many games went on from the position.
        counts: By action, the most played first.
        scores: By action, its player's mean in the finished games: 1 for a win, 0 for a loss.
    """

    games: int
    counts: dict[int, int]
    scores: dict[int, float]

    def to_dict(self, game: Game) -> dict[str, Any]:
        moves = [
            {
                "action": action,
                "move": game.format_action(action),
                "games": count,
                "score": self.scores.get(action),
            }
            for action, count in self.counts.items()
        ]
        return {"games": self.games, "moves": moves}


class Masters:
    """An archive's moves, sorted by their positions' keys. `filters` are those of `load_moves`."""

    def __init__(self, game: Game, path: str | os.PathLike[str], **filters: Any) -> None:
        reader = profile_of(game).master_games
        if reader is None or not isinstance(game, BoardGame):
            raise PlygroundError(f"{game.spec} has no master games")
        games: Transcripts = build("masters", load_object(reader), filters, user_path(Path(path)))
        keys, results = np.empty_like(games.actions), np.empty(len(games.actions), np.float32)
        _fill_rows(game.rules, games.actions, games.lengths, games.returns, keys, results)
        order = keys.argsort()
        self._game, self._keys = game, keys[order]
        self._actions, self._results = games.actions.astype(np.uint8)[order], results[order]

    def at(self, state: State) -> Choices:
        game, rows_by_key = self._game, {}
        # By our action, the keys and actions that stand for it in the archive.
        images = defaultdict[int, set[tuple[int, int]]](set)
        for symmetry in range(len(game.symmetries)):
            board, ours = game.transform(
                state.observation(), np.arange(game.action_count), symmetry
            )
            key = _key(game.rules, board.ravel())
            rows = slice(self._keys.searchsorted(key), self._keys.searchsorted(key, "right"))
            rows_by_key[key] = self._actions[rows], self._results[rows]
            for theirs in np.unique(self._actions[rows]).tolist():
                images[int(ours[theirs])].add((key, theirs))
        counts, scores = Counter[int](), {}
        for action, pairs in sorted(images.items()):
            found = (rows_by_key[key][1][rows_by_key[key][0] == theirs] for key, theirs in pairs)
            results = np.concatenate(list(found))
            counts[action] = len(results)
            if not np.isnan(results).all():
                scores[action] = (1 + float(np.nanmean(results, dtype=float))) / 2
        games = sum(len(actions) for actions, _ in rows_by_key.values())
        return Choices(games, dict(counts.most_common()), scores)


@kernel
def _key(rules: BoardRules, observation: Array) -> int:
    return rules.key(rules.decode(observation))


@kernel
def _fill_rows(
    rules: BoardRules, actions: Words, lengths: Words, returns: Array, keys: Words, results: Array
) -> None:
    row = 0
    for game in range(len(lengths)):
        position = rules.start()
        for ply in range(lengths[game]):
            keys[row], results[row] = rules.key(position), returns[game, ply % 2]
            position = rules.play(position, actions[row])
            row += 1
