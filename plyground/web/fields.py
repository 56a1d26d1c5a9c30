"""Reading a request's fields. Each mistake raises an error that names it."""

from typing import Any

from flask import request
from werkzeug.exceptions import BadRequest, UnsupportedMediaType

from plyground.agents.evaluation.playthrough import Playthrough
from plyground.envs.errors import PlygroundError, check_integer
from plyground.envs.spec import convert_text
from plyground.web.shelf import Shelf

MOST_MOVES = 2000
LARGEST_BODY, LARGEST_UPLOAD = 64 << 10, 16 << 20


def read_fields(shelf: Shelf, *required: str, **optional: object) -> tuple[Playthrough, Any]:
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
    return _replay(shelf, given), optional | given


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


def _replay(shelf: Shelf, given: dict[str, Any]) -> Playthrough:
    moves = given["actions"]
    if not isinstance(moves, list) or len(moves) > MOST_MOVES:
        raise PlygroundError(f"actions must be a list of at most {MOST_MOVES:,} moves")
    return Playthrough(shelf.game(given["game"]), given["seed"], moves)
