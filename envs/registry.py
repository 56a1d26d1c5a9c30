"""The games by name. Importing this loads no game, and not numba."""

from typing import TYPE_CHECKING

from plyground.support.errors import PlygroundError, unknown
from plyground.support.spec import build, load_object, parse_spec

if TYPE_CHECKING:
    from plyground.envs.game import Game

GAMES: dict[str, str] = {
    "othello": "plyground.envs.othello.game:Othello",
    "connect_four": "plyground.envs.connect_four.game:ConnectFour",
    "tic_tac_toe": "plyground.envs.tic_tac_toe.game:TicTacToe",
    "isolation": "plyground.envs.isolation.game:Isolation",
    "dice": "plyground.envs.dice.game:Dice",
    "coin_arena": "plyground.envs.coin_arena.game:CoinArena",
    "tsp": "plyground.envs.tsp.game:TravellingSalesman",
}

# Users' own games, which `register_game` adds.
ADDED_GAMES: "dict[str, type[Game]]" = {}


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
    name, written = parse_spec(game)
    if name not in GAMES and name not in ADDED_GAMES:
        raise unknown("game", name, [*GAMES, *ADDED_GAMES])
    factory = ADDED_GAMES.get(name) or load_object(GAMES[name])
    built: Game = build(name, factory, {**written, **options})
    return built
