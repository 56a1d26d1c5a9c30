"""Checking a request: where it comes from, and its fields. Each mistake is named."""

import re
from typing import Any

from flask import Response, request
from werkzeug.exceptions import BadRequest, Forbidden, UnsupportedMediaType

from plyground.envs.playthrough import Playthrough
from plyground.support.errors import PlygroundError, check_integer
from plyground.support.spec import convert_text
from plyground.web.games import GameStore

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
    needed = ("game", "seed", "actions", *required)
    if missing := [name for name in needed if name not in given]:
        raise BadRequest(f"the body lacks {', '.join(missing)}")
    if strays := sorted(given.keys() - {*needed, *optional}):
        known = ", ".join([*needed, *optional])
        raise BadRequest(f"unknown field {strays[0]!r}; valid choices: {known}")
    return _replay(store, given), optional | given


def read_first() -> int:
    """The number of the first game that is wanted from a record."""
    first = convert_text("first", request.args.get("first", "1"), int)
    return check_integer("first", first, 1, 10**9)


def read_seat(seat: object, playthrough: Playthrough) -> int:
    """By default the first that is to move."""
    if not (movers := playthrough.seats()):
        raise PlygroundError("the game is over, so nobody is to move")
    if seat is None:
        return movers[0]
    if (number := check_integer("seat", seat, 0, playthrough.game.players - 1)) not in movers:
        raise PlygroundError(f"seat {number} is not to move")
    return number


def _replay(store: GameStore, given: dict[str, Any]) -> Playthrough:
    moves = given["actions"]
    if not isinstance(moves, list) or len(moves) > MOST_MOVES:
        raise PlygroundError(f"actions must be a list of at most {MOST_MOVES:,} moves")
    return Playthrough(store.game(given["game"]), given["seed"], moves)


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
