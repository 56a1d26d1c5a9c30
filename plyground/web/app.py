"""The server, on the loopback address alone. Its routes are public: see docs/browser.md."""

import logging
import mimetypes
import traceback
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any

from flask import Flask, Response, current_app, request
from waitress.server import BaseWSGIServer, create_server
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from plyground.agents.analysis import AgentPool, make_analyser
from plyground.agents.evaluation.records import format_game
from plyground.support.errors import PlygroundError, check_integer, check_text, unknown
from plyground.support.threads import Stop, Stopped
from plyground.support.wait_notice import current_wait
from plyground.web import requests
from plyground.web.agents import agent_choices, suggestion
from plyground.web.games import GameStore
from plyground.web.moves import choose
from plyground.web.requests import read_fields, read_first, read_flag, read_seat
from plyground.web.values import review_move, value_moves, value_position
from plyground.web.view import about, describe

Answer = dict[str, Any]

HOST, THREADS = "127.0.0.1", 12
_LONGEST_ERROR = 2000


def make_server(store: GameStore, port: int) -> BaseWSGIServer:
    """Bound, but not yet running. Port 0 is any free one."""
    check_integer("--port", port, 0, 65535)
    # Requests that queue while a kernel compiles are no news.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        return create_server(
            make_app(store),
            host=HOST,
            port=port,
            threads=THREADS,
            # Only a server that goes on reading notices that a client has left.
            channel_request_lookahead=1,
            # Up to here the app refuses a body itself, with a better message.
            max_request_body_size=4 * requests.LARGEST_UPLOAD,
        )
    except OSError as error:
        raise PlygroundError(
            f"cannot listen on port {port}: {error.strerror}; choose another, or --port 0 for any"
        ) from None


class _Abandoned(Stop):
    def __init__(self, has_left: Callable[[], bool]) -> None:
        super().__init__()
        self._has_left = has_left

    def is_set(self) -> bool:
        return self._has_left()


class _App(Flask):
    def dispatch_request(self) -> Any:
        """A request whose client has left stops its search."""
        has_left = request.environ.get("waitress.client_disconnected", lambda: False)
        try:
            return _Abandoned(has_left).run(super().dispatch_request)
        except Stopped:
            return {"error": "the request was abandoned"}, HTTPStatus.REQUEST_TIMEOUT


def make_app(store: GameStore) -> Flask:
    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app, pool = _App(__name__), AgentPool()
    app.config["MAX_CONTENT_LENGTH"] = requests.LARGEST_BODY
    app.before_request(requests.refuse_strangers)
    app.after_request(requests.restrict_page)
    app.register_error_handler(PlygroundError, _explain)
    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(Exception, _explain_crash)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/status")
    def status() -> Answer:
        return {"waiting": current_wait()}

    @app.get("/api/menu")
    def menu() -> Answer:
        listed: Answer = {"games": store.specs(), "records": list(store.records())}
        listed["about"] = {spec: about(store.game(spec)) for spec in listed["games"]}
        if "game" in request.args:
            game = store.game(request.args["game"])
            choices = agent_choices(game, store.runs)
            listed["agents"] = [
                {"id": each.id, "label": each.label, "group": each.group}
                for each in choices.values()
            ]
            listed["suggested"] = suggestion(game, choices)
        return listed

    @app.post("/api/position")
    def position() -> Answer:
        playthrough, fields = read_fields(store, forfeit=None, viewers=[])
        forfeit = requests.read_forfeit(fields["forfeit"], playthrough.game)
        viewers = requests.read_viewers(fields["viewers"], playthrough.game)
        return describe(playthrough, forfeit, viewers)

    @app.post("/api/move")
    def move() -> Answer:
        playthrough, fields = read_fields(store, "agent", seat=None, rest=False)
        choices = agent_choices(playthrough.game, store.runs)
        if (choice := choices.get(check_text("agent", fields["agent"]))) is None:
            raise unknown("agent", fields["agent"], choices)
        seat = read_seat(fields["seat"], playthrough)
        return choose(choice, playthrough, seat, pool, read_flag("rest", fields["rest"]))

    @app.post("/api/values")
    def values() -> Answer:
        playthrough, fields = read_fields(store, seat=None, effort=1)
        analyser = make_analyser(playthrough, pool, fields["effort"])
        if fields["seat"] is None:
            return value_position(analyser)
        return value_moves(analyser, read_seat(fields["seat"], playthrough))

    @app.post("/api/review")
    def review() -> Answer:
        playthrough, fields = read_fields(store, effort=1, later=None, opening=0)
        effort = make_analyser(playthrough, pool, fields["effort"]).effort
        later = requests.read_bounds(fields["later"])
        opening = check_integer("opening", fields["opening"], 0)
        return review_move(playthrough, pool, effort, later, opening)

    @app.post("/api/masters")
    def masters() -> Answer:
        return store.ask_masters(read_fields(store)[0].state)

    @app.put("/api/masters")
    def uploaded_masters() -> Answer:
        request.max_content_length = requests.LARGEST_UPLOAD
        game = store.game(request.args.get("game"))
        files = request.files.getlist("files")
        store.count_masters(game, [(each.filename or "", each.read()) for each in files])
        return store.ask_masters(game.initial_state())

    @app.get("/api/record")
    def served_record() -> Answer:
        return store.read(request.args.get("name"), read_first())

    @app.post("/api/record")
    def uploaded_record() -> Answer:
        request.max_content_length = requests.LARGEST_UPLOAD
        game = store.game(request.args["game"]) if "game" in request.args else None
        name = Path(request.args.get("name", "")).name or "the file"
        return store.read_upload(Path(name), request.get_data(), game, read_first())

    @app.post("/api/save")
    def save() -> Response:
        given = read_fields(store, "players", forfeit=None, holders=[], rival=None, opening=0)
        return Response(format_game(requests.read_played(*given)), mimetype="application/jsonl")

    return app


def _explain(error: Exception) -> tuple[Answer, int]:
    if isinstance(error, RequestEntityTooLarge):
        error.description = f"the body is over {request.max_content_length:,} bytes"
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or HTTPStatus.BAD_REQUEST
    return {"error": str(error)[:_LONGEST_ERROR]}, HTTPStatus.BAD_REQUEST


def _explain_crash(error: Exception) -> tuple[Answer, int]:
    """Most likely a user's game, so the page names the line, and the terminal has the rest."""
    current_app.log_exception((type(error), error, error.__traceback__))  # type: ignore[arg-type]
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{place.name}, at line {place.lineno} of {Path(place.filename).name}"
    what = " ".join(f"{type(error).__name__}: {error}".removesuffix(": ").split())
    line = f"{what} (in {where})"
    return {"error": line[:_LONGEST_ERROR]}, HTTPStatus.INTERNAL_SERVER_ERROR
