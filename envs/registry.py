"""The games by name and version. Importing this loads no game, and not numba."""

from typing import TYPE_CHECKING, NamedTuple

from plyground.envs.identity import DEFAULT_VERSIONS, GameId
from plyground.support.errors import PlygroundError, unknown
from plyground.support.spec import build, load_object, parse_spec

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


def make_game(game: "str | Game | type[Game]", **options: object) -> "Game":
    """The game for a name, a spec such as `isolation:width=5`, or a class. A `Game` passes."""
    from plyground.envs.game import Game

    if isinstance(game, type) and issubclass(game, Game):
        return build(game.__name__, game, options)
    if isinstance(game, Game):
        if options:
            raise PlygroundError(f"a game object takes no further options: {', '.join(options)}")
        return game
    if not isinstance(game, str):
        raise PlygroundError(f"a game is a name, a spec or a Game object, not {game!r}")
    return build_game(GameId.parse(game, DEFAULT_VERSIONS), **options)


def build_game(identity: GameId, /, **options: object) -> "Game":
    """The registered game that a spec or a stored file names."""
    name, version, _ = identity
    if name not in DEFAULT_VERSIONS:
        raise unknown("game", name, DEFAULT_VERSIONS)
    if GameId(name, version) not in REGISTERED:
        known = ", ".join(str(each.version) for each in REGISTERED if each.name == name)
        raise PlygroundError(f"version {version} of {name}'s rules is not here, only {known}")
    source = REGISTERED[GameId(name, version)].source
    written = parse_spec(str(identity)).options
    built: Game = build(name, load_object(source), {**written, **options})
    return built
