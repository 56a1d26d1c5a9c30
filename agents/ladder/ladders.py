"""The stored ladders: what each rung is, and how it is rated. One file a game and version."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plyground.envs.game import Game
from plyground.envs.identity import GameId
from plyground.support.errors import PlygroundError, check_choice, check_integer

FOLDER = Path(__file__).parent
FORMAT = {"format": "plyground ladder", "format_version": 1}
# A later ladder has to be asked for by number.
_DEFAULT_VERSION = 1


@dataclass(frozen=True)
class Rung:
    """
    Attributes:
        nodes: The search's budget for a move.
        random_percent: The share of moves that are played at random instead.
        elo: Above rung 0, with its 95% `elo_interval`.
        games: How many it played against the rung below, for `score` and its 95% `interval`.
    """

    nodes: int
    random_percent: int
    elo: float = 0
    elo_interval: tuple[float, float] = (0, 0)
    games: int = 0
    score: float = 0.5
    interval: tuple[float, float] = (0, 1)


@dataclass(frozen=True)
class Ladder:
    """
    Attributes:
        weights: The evaluator's file, from the agents' folder, if it has one.
    """

    game: str
    version: int
    evaluator: str
    opening_plies: int
    rungs: tuple[Rung, ...]
    weights: str | None = None

    @property
    def evaluator_options(self) -> dict[str, str]:
        return {"weights": str(FOLDER.parent / self.weights)} if self.weights else {}

    def spec(self, rung: int) -> str:
        return f"level:n={rung},version={self.version}"


def stored_ladders() -> dict[tuple[str, int], Path]:
    """Each ladder's file, by its game's identity and its own version: `GAME-vN.json`."""
    named = ((path.stem.rpartition("-v"), path) for path in sorted(FOLDER.glob("*-v*.json")))
    return {(game, int(version)): path for (game, _, version), path in named}


def has_ladder(game: Game) -> bool:
    return (str(game.identity), _DEFAULT_VERSION) in stored_ladders()


def load_ladder(game: Game, version: int | None = None) -> Ladder:
    paths, plain = stored_ladders(), str(GameId(game.name, game.version))
    versions = [number for rated, number in paths if rated == plain]
    if not versions:
        games = ", ".join(sorted({rated for rated, _ in paths}))
        raise PlygroundError(f"{plain} has no ladder; these have one: {games}")
    if game.options:
        raise PlygroundError(
            f"the ladder is rated for {game.name} with its default options, not for {game.spec}; "
            "use alphabeta:nodes=N there"
        )
    if version is None:
        version = _DEFAULT_VERSION
    check_choice(f"version of {game.name}'s ladder", check_integer("version", version, 0), versions)
    stored = json.loads(paths[plain, version].read_bytes(), object_hook=_with_tuples)
    rungs = tuple(Rung(**rung) for rung in stored["rungs"])
    evaluator, plies = stored["evaluator"], stored["opening_plies"]
    return Ladder(plain, version, evaluator, plies, rungs, stored.get("weights"))


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(each) if isinstance(each, list) else each for key, each in fields.items()}
