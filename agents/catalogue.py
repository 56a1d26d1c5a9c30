"""Finding, in a table of names, the factory that suits a game."""

from collections.abc import Callable, Mapping
from typing import Any

from plyground.envs.board_game import BoardGame
from plyground.envs.game import Game
from plyground.support.errors import PlygroundError, unknown
from plyground.support.spec import load_object

ANY_GAME, BOARD_GAMES = "any game", "board games"

# name -> (a game's name, BOARD_GAMES or ANY_GAME) -> "module:factory"
Catalogue = Mapping[str, Mapping[str, str]]


def names_for(catalogue: Catalogue, game: Game) -> list[str]:
    return [name for name, factories in catalogue.items() if _reference(factories, game)]


def find_factory(kind: str, catalogue: Catalogue, name: str, game: Game) -> Callable[..., Any]:
    if name not in catalogue:
        raise unknown(kind, name, names_for(catalogue, game))
    reference = _reference(catalogue[name], game)
    if reference is None:
        choices = ", ".join(names_for(catalogue, game))
        raise PlygroundError(f"{kind} {name!r} does not suit {game.name}; valid choices: {choices}")
    factory: Callable[..., Any] = load_object(reference)
    return factory


def _reference(factories: Mapping[str, str], game: Game) -> str | None:
    kinds = [game.name, *([BOARD_GAMES] if isinstance(game, BoardGame) else []), ANY_GAME]
    return next((factories[kind] for kind in kinds if kind in factories), None)
