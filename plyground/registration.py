"""The ids in Gymnasium's and PettingZoo's registries. Registering loads no game, and not numba."""

import re
from typing import TYPE_CHECKING, TypeVar

import gymnasium
import pettingzoo

from plyground.envs.registry import ADDED_GAMES, GAMES
from plyground.support.errors import PlygroundError

if TYPE_CHECKING:
    from plyground.envs.game import Game

GameClass = TypeVar("GameClass", bound="type[Game]")

_FACTORIES = "plyground.environments"
# What an id needs to know of a shipped game before it is loaded.
_TITLES = {"tsp": "TSP"}
_SIMULTANEOUS = {"coin_arena"}


def gymnasium_id(name: str, version: int = 0) -> str:
    return f"plyground/{_TITLES.get(name) or name.title().replace('_', '')}-v{version}"


def register_shipped_games() -> None:
    for name in GAMES:
        _register_ids(name, name, 0, name in _SIMULTANEOUS)


def register_game(game_class: GameClass) -> GameClass:
    """Let a game of your own be named in specs, and give it its ids. It serves as a decorator.

    A class of the same name that was registered earlier is replaced, as a notebook needs.
    """
    from plyground.envs.game import Game

    given: object = game_class
    if not (isinstance(given, type) and issubclass(given, Game)):
        raise PlygroundError(f"register_game takes a subclass of Game, not {given!r}")
    name = getattr(game_class, "name", None)
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise PlygroundError(f"a game's name is lower-case letters, digits and _, not {name!r}")
    taken = {gymnasium_id(other) for other in [*GAMES, *ADDED_GAMES.keys() - {name}]}
    if gymnasium_id(name) in taken:
        raise PlygroundError(f"the name {name!r} belongs to another game")
    ADDED_GAMES[name] = game_class
    # The class itself goes into the ids, so that they work in a process that never registered it.
    _register_ids(game_class, name, game_class.version, game_class.simultaneous)
    return game_class


def _register_ids(game: object, name: str, version: int, simultaneous: bool) -> None:
    single_id, multi_id = gymnasium_id(name, version), f"plyground/{name}-v{version}"
    gymnasium.registry.pop(single_id, None)
    pettingzoo.aec_registry.pop(multi_id, None)
    pettingzoo.parallel_registry.pop(multi_id, None)
    gymnasium.register(
        single_id,
        f"{_FACTORIES}:make_gymnasium",
        vector_entry_point=f"{_FACTORIES}:make_gymnasium_vector",
        kwargs={"game": game},
        # The env does both checks itself, and a wrapper would hide `action_masks`.
        order_enforce=False,
        disable_env_checker=True,
    )
    pettingzoo.register("aec", multi_id, f"{_FACTORIES}:make", kwargs={"game": game})
    if simultaneous:
        entry_point = f"{_FACTORIES}:make_parallel"
        pettingzoo.register("parallel", multi_id, entry_point, kwargs={"game": game})
