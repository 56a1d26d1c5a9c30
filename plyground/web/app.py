"""The server, on the loopback address alone. Its routes are public: see docs/browser.md."""

import logging
import mimetypes
from http import HTTPStatus
from typing import Any

from flask import Flask, Response, request
from waitress.server import BaseWSGIServer, create_server
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from plyground.agents.analysis import AgentPool, make_analyser
from plyground.agents.calling import ask_in_state
from plyground.agents.evaluation.records import format_game
from plyground.envs.compiled.streams import derive_seed
from plyground.support.errors import PlygroundError, check_integer, check_text, unknown
from plyground.support.wait_notice import current_wait
from plyground.web import requests
from plyground.web.agents import agent_choices, suggestion
from plyground.web.games import GameStore
from plyground.web.requests import read_fields, read_first, read_seat
from plyground.web.view import about, describe, describe_moves, describe_value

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
            # Up to here the app refuses a body itself, with a better message.
            max_request_body_size=4 * requests.LARGEST_UPLOAD,
        )
    except OSError as error:
        raise PlygroundError(
            f"cannot listen on port {port}: {error.strerror}; choose another, or --port 0 for any"
        ) from None


def make_app(store: GameStore) -> Flask:
    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app, pool = Flask(__name__), AgentPool()
    app.config["MAX_CONTENT_LENGTH"] = requests.LARGEST_BODY
    app.before_request(requests.refuse_strangers)
    app.after_request(requests.restrict_page)
    app.register_error_handler(PlygroundError, _explain)
    app.register_error_handler(HTTPException, _explain)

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
        playthrough, fields = read_fields(store, "agent", seat=None)
        game, state = playthrough.game, playthrough.state
        choices = agent_choices(game, store.runs)
        if (choice := choices.get(check_text("agent", fields["agent"]))) is None:
            raise unknown("agent", fields["agent"], choices)
        seat = read_seat(fields["seat"], playthrough)
        seed = derive_seed(playthrough.seed, len(playthrough.moves), seat)
        with pool.lend(choice.spec, game, seed, choice.edition) as agent:
            return {"action": ask_in_state(agent, state, seat)}

    @app.post("/api/values")
    def values() -> Answer:
        playthrough, fields = read_fields(store, seat=None)
        analyser = make_analyser(playthrough, pool)
        if fields["seat"] is None:
            return {"about": analyser.graph_title, **describe_value(analyser.position())}
        seat = read_seat(fields["seat"], playthrough)
        moves = describe_moves(playthrough.state.legal_actions(seat), analyser.moves(seat))
        return {"about": analyser.about, "moves": moves}

    @app.get("/api/record")
    def served_record() -> Answer:
        return store.read(request.args.get("name"), read_first())

    @app.post("/api/record")
    def uploaded_record() -> Answer:
        request.max_content_length = requests.LARGEST_UPLOAD
        return store.read_upload(request.get_data(), read_first())

    @app.post("/api/save")
    def save() -> Response:
        given = read_fields(store, "players", forfeit=None, holders=[], rival=None)
        return Response(format_game(requests.read_played(*given)), mimetype="application/jsonl")

    return app


def _explain(error: Exception) -> tuple[Answer, int]:
    if isinstance(error, RequestEntityTooLarge):
        error.description = f"the body is over {request.max_content_length:,} bytes"
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or HTTPStatus.BAD_REQUEST
    return {"error": str(error)[:_LONGEST_ERROR]}, HTTPStatus.BAD_REQUEST
