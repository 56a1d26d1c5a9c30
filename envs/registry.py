"""The games by name and version. Importing this loads no game, and not numba."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from plyground.envs.identity import DEFAULT_VERSIONS, GameId
from plyground.support.errors import PlygroundError, unknown
from plyground.support.spec import build, load_object, load_user_object, parse_spec

if TYPE_CHECKING:
    from plyground.envs.game import Game


class Entry(NamedTuple):
    """A game's class, or "module:Class", with what its ids need to know before it is loaded."""

    source: "str | type[Game]"
    simultaneous: bool = False
    camel_case: str | None = None


REGISTERED = {
    GameId("othello", 0): Entry("plyground.envs.othello.game:Othello"),
    GameId("connect_four", 0): Entry("plyground.envs.connect_four.game:ConnectFour"),
    GameId("tic_tac_toe", 0): Entry("plyground.envs.tic_tac_toe.game:TicTacToe"),
    GameId("isolation", 0): Entry("plyground.envs.isolation.game:Isolation"),
    GameId("dice", 0): Entry("plyground.envs.dice.game:Dice"),
    GameId("coin_arena", 0): Entry("plyground.envs.coin_arena.game:CoinArena", simultaneous=True),
    GameId("tsp", 0): Entry("plyground.envs.tsp.game:TravellingSalesman", camel_case="TSP"),
}
# The names of the shipped games. `register_game` adds users' games to the table, but not here.
GAMES = tuple(dict.fromkeys(each.name for each in REGISTERED))
# A shipped game's plain name means version 0 for good, so that programs keep working.
DEFAULT_VERSIONS.update(dict.fromkeys(GAMES, 0))


# Other libraries' games. Their options say which.
_WRAPPERS = {
    GameId("openspiel", 0): Entry("plyground.envs.wrapped.open_spiel:UnmarkedOpenSpielGame"),
    GameId("openspiel", 1): Entry("plyground.envs.wrapped.open_spiel:OpenSpielGame"),
    GameId("pettingzoo", 0): Entry("plyground.envs.wrapped.petting_zoo:PettingZooGame"),
}
LIBRARIES = {each.name: each.version for each in _WRAPPERS}
DEFAULT_VERSIONS.update(LIBRARIES)
_USERS_CLASS = "python"


def make_game(game: "str | Game | type[Game]", **options: object) -> "Game":
    """The game for a name, a spec such as `isolation:width=5`, or a class. A `Game` passes.

    `python:class=module.Class` imports that class, so text from a file goes to `build_game`.
    """
    from plyground.envs.game import Game

    if isinstance(game, type) and issubclass(game, Game):
        return _construct(game.__name__, game, options)
    if isinstance(game, Game):
        if options:
            raise PlygroundError(f"a game object takes no further options: {', '.join(options)}")
        return _checked(game)
    if not isinstance(game, str):
        raise PlygroundError(f"a game is a name, a spec or a Game object, not {game!r}")
    if (identity := GameId.parse(game, DEFAULT_VERSIONS)).name != _USERS_CLASS:
        return build_game(identity, **options)
    options = {**parse_spec(game).options, **options}
    kind = import_game(str(options.pop("class", "")))
    return _construct(kind.name, kind, options)


def build_game(identity: GameId, /, **options: object) -> "Game":
    """The known game that a spec or a stored file names. It never imports a user's code."""
    name, version, _ = identity
    if name == _USERS_CLASS:
        raise PlygroundError(f"a file cannot have {identity} imported: make that game yourself")
    if not is_known(name):
        others = "openspiel:name=NAME", "pettingzoo:id=ID", "python:class=MODULE.CLASS"
        raise unknown("game", name, [*dict.fromkeys(each.name for each in REGISTERED), *others])
    entries = REGISTERED | _WRAPPERS
    if GameId(name, version) not in entries:
        known = ", ".join(str(each.version) for each in entries if each.name == name)
        raise PlygroundError(f"version {version} of {name}'s rules is not here, only {known}")
    kind = load_object(entries[GameId(name, version)].source)
    return _construct(name, kind, {**parse_spec(str(identity)).options, **options})


def is_known(name: str) -> bool:
    return name in DEFAULT_VERSIONS


def spec_means(spec: str, game: "Game") -> bool:
    """Whether a spec from a file means this game. It imports nothing."""
    (name, options), kind = parse_spec(spec), type(game)
    if name == _USERS_CLASS:
        is_class = options.pop("class", "").rpartition(".")[2] == kind.__name__
        return is_class and _construct(game.name, kind, options) == game
    identity = GameId.parse(spec, DEFAULT_VERSIONS)
    return identity.name == game.name and build_game(identity) == game


def import_game(reference: str) -> "type[Game]":
    """A user's class. From now on this process knows its name, which is what files store."""
    if "." not in reference.strip("."):
        raise PlygroundError("python needs the option class=module.Class")
    return add_game(load_user_object(reference), reference)


def add_game(kind: object, label: str) -> "type[Game]":
    """It replaces a user's earlier class of the same name and version."""
    from plyground.envs.game import Game

    if not (isinstance(kind, type) and issubclass(kind, Game)):
        raise PlygroundError(f"{label} must be a subclass of Game, such as a plyground.PythonGame")
    name = _check_name(getattr(kind, "name", None))
    REGISTERED[GameId(name, kind.version)] = Entry(kind, kind.simultaneous)
    DEFAULT_VERSIONS[name] = kind.version
    return kind


def _check_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise PlygroundError(f"a game's name is lower-case letters, digits and _, not {name!r}")
    if name in (*GAMES, *LIBRARIES, _USERS_CLASS):
        raise PlygroundError(f"the name {name!r} belongs to another game")
    return name


def _checked(game: "Game") -> "Game":
    game.check_declarations()
    # Under a shipped game's name, it would get that game's profile, weights and records.
    if not game.compiled and game.name not in LIBRARIES:
        _check_name(game.name)
    return game


def _construct(name: str, kind: "type[Game]", options: Mapping[str, object]) -> "Game":
    return _checked(build(name, kind, options, known=kind.option_parameters()))
