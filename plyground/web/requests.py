"""Checking a request: where it comes from, and its fields. Each mistake is named."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from flask import Response, request
from werkzeug.exceptions import BadRequest, Forbidden, UnsupportedMediaType

from plyground.agents.analysis import Bounds
from plyground.agents.evaluation.records import RecordedGame, read_holder, read_offence
from plyground.agents.process_agent import Offence
from plyground.envs.game import Game
from plyground.envs.playthrough import Playthrough
from plyground.support.errors import PlygroundError, check_integer, check_text
from plyground.support.spec import convert_text
from plyground.web.games import GameStore
from plyground.web.view import final_returns

MOST_MOVES = 2000
LARGEST_BODY, LARGEST_UPLOAD = 64 << 10, 16 << 20


def read_fields(store: GameStore, *required: str, **optional: object) -> tuple[Playthrough, Any]:
    """The game that `game`, `seed` and `actions` describe, and all of the fields."""
    if not request.is_json:
        raise UnsupportedMediaType("the body must be JSON, sent as application/json")
    try:
        given = request.get_json(silent=True)
    except RecursionError:
        given = None
    if not isinstance(given, dict):
        raise BadRequest("the body must be a JSON object")
    optional = {"start": "", **optional}
    needed = ("game", "seed", "actions", *required)
    if missing := [name for name in needed if name not in given]:
        raise BadRequest(f"the body lacks {', '.join(missing)}")
    if strays := sorted(given.keys() - {*needed, *optional}):
        known = ", ".join([*needed, *optional])
        raise BadRequest(f"unknown field {strays[0]!r}; valid choices: {known}")
    playthrough = _replay(
        store.game(given["game"]), given["seed"], given["actions"], given.get("start")
    )
    return playthrough, optional | given


def read_first() -> int:
    """The number of the first game that is wanted from a record."""
    first = convert_text("first", request.args.get("first", "1"), int)
    return check_integer("first", first, 1, 10**9)


def read_flag(name: str, flag: object) -> bool:
    if not isinstance(flag, bool):
        raise PlygroundError(f"{name} must be true or false")
    return flag


def read_bounds(later: Any) -> Bounds:
    """JSON has no infinity, so null stands for it."""
    with _expecting("later must be the least and the most that the position is worth"):
        pairs = zip(later or (None, None), Bounds(), strict=True)
        bounds = Bounds(*(limit if each is None else float(each) for each, limit in pairs))
        if not bounds.low <= bounds.high:
            raise ValueError(later)
        return bounds


def read_seat(seat: object, playthrough: Playthrough) -> int:
    """By default the first that is to move."""
    if not (movers := playthrough.seats()):
        raise PlygroundError("the game is over, so nobody is to move")
    if seat is None:
        return movers[0]
    if (number := check_integer("seat", seat, 0, playthrough.game.players - 1)) not in movers:
        raise PlygroundError(f"seat {number} is not to move")
    return number


def read_viewers(seats: object, game: Game) -> list[int]:
    if not isinstance(seats, list):
        raise PlygroundError("viewers must be a list of seats")
    return [check_integer("a viewer", seat, 0, game.players - 1) for seat in seats]


def read_forfeit(fields: Any, game: Game) -> Offence | None:
    with _expecting("forfeit must have a seat, a fault and a reason, as in a record"):
        return None if fields is None else read_offence(fields, game.players)


def read_played(playthrough: Playthrough, fields: Any) -> RecordedGame:
    """A game to save. Its returns are worked out here, so that they always suit its moves."""
    if fields.get("start"):
        raise PlygroundError("a record cannot hold a game that starts from a set position")
    game, names, rival = playthrough.game, fields.get("players"), fields.get("rival")
    if not isinstance(names, list) or len(names) != game.players:
        raise PlygroundError(f"players must be a list of {game.players} name(s)")
    players = [check_text("a player's name", name) for name in names]
    forfeit = read_forfeit(fields.get("forfeit"), game)
    with _expecting("holders must be a list, and each must have a step, a seat and a name"):
        holders = [read_holder(each, game.players) for each in fields.get("holders", ())]
    if rival is not None:
        if game.players > 1 or not isinstance(rival, dict):
            raise PlygroundError("a rival has players and actions, and is for a game for one")
        replayed = _replay(game, playthrough.seed, rival.get("actions"))
        rival = read_played(replayed, rival | {"rival": None})
    returns = final_returns(playthrough, forfeit)
    opening = check_integer("opening", fields.get("opening", 0), 0)
    return RecordedGame(playthrough, players, returns, forfeit, holders, rival, opening)


@contextlib.contextmanager
def _expecting(form: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, OverflowError):
        raise PlygroundError(form) from None


def _replay(game: Game, seed: Any, moves: object, start: object = None) -> Playthrough:
    if not isinstance(moves, list) or len(moves) > MOST_MOVES:
        raise PlygroundError(f"actions must be a list of at most {MOST_MOVES:,} moves")
    position = game.parse_position(check_text("start", start)) if start else None
    return Playthrough(game, seed, moves, position)


# Any port will do, because a tunnel may change it.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def refuse_strangers() -> None:
    """A site that points its own name at 127.0.0.1 shows in Host; any other, in Origin."""
    host = request.headers.get("Host", "")
    if not _LOOPBACK.fullmatch(host):
        raise Forbidden("this server answers only as 127.0.0.1 or localhost")
    is_own = request.headers.get("Origin", f"http://{host}").lower() == f"http://{host.lower()}"
    # A GET from an image or a script on another site has no Origin. A link to the page is fine.
    site = request.headers.get("Sec-Fetch-Site", "none")
    if not is_own or (site not in ("same-origin", "none") and request.path != "/"):
        raise Forbidden("this server answers only its own page")


def restrict_page(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
