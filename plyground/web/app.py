"""The routes. They are public: docs/browser.md describes each."""

import mimetypes
from http import HTTPStatus
from typing import Any

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from plyground.agents.evaluation.records import format_game
from plyground.envs.compiled.streams import derive_seed
from plyground.support.errors import PlygroundError, check_text, unknown
from plyground.support.wait_notice import current_wait
from plyground.web.agents import AgentPool, agent_choices, suggestion
from plyground.web.analysis import make_engine
from plyground.web.games import GameStore
from plyground.web.requests import (
    LARGEST_BODY,
    LARGEST_UPLOAD,
    read_fields,
    read_first,
    read_seat,
    refuse_strangers,
    restrict_page,
)
from plyground.web.view import describe

Answer = dict[str, Any]

_LONGEST_ERROR = 2000


def make_app(store: GameStore) -> Flask:
    # Windows' registry may call scripts plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app, pool = Flask(__name__), AgentPool()
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_BODY
    app.before_request(refuse_strangers)
    app.after_request(restrict_page)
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
        return describe(read_fields(store)[0])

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
            return {"action": int(agent.act(state.observation(seat), state.action_mask(seat)))}

    @app.post("/api/values")
    def values() -> Answer:
        playthrough, fields = read_fields(store, seat=None)
        engine = make_engine(playthrough, pool)
        if fields["seat"] is None:
            return {"about": engine.graph_title, **engine.position()._asdict()}
        seat = read_seat(fields["seat"], playthrough)
        judged = zip(playthrough.state.legal_actions(seat), engine.moves(seat), strict=True)
        moves = [{"action": action, **value._asdict()} for action, value in judged]
        return {"about": engine.about, "moves": moves}

    @app.get("/api/record")
    def offered_record() -> Answer:
        return store.read(request.args.get("name"), read_first())

    @app.post("/api/record")
    def uploaded_record() -> Answer:
        request.max_content_length = LARGEST_UPLOAD
        return store.read_upload(request.get_data(), read_first())

    @app.post("/api/save")
    def save() -> Response:
        playthrough, fields = read_fields(store, "players")
        names, count = fields["players"], playthrough.game.players
        if not isinstance(names, list) or len(names) != count:
            raise PlygroundError(f"players must be a list of {count} name(s)")
        players = [check_text("a player's name", name) for name in names]
        return Response(format_game(playthrough, players), mimetype="application/jsonl")

    return app


def _explain(error: Exception) -> tuple[Answer, int]:
    if isinstance(error, RequestEntityTooLarge):
        error.description = f"the body is over {request.max_content_length:,} bytes"
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or HTTPStatus.BAD_REQUEST
    return {"error": str(error)[:_LONGEST_ERROR]}, HTTPStatus.BAD_REQUEST
