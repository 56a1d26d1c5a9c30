"""Listening on the loopback address, and on no other."""

import logging

from waitress.server import BaseWSGIServer, create_server

from plyground.support.errors import PlygroundError, check_integer
from plyground.web.app import make_app
from plyground.web.games import GameStore
from plyground.web.requests import LARGEST_UPLOAD

HOST = "127.0.0.1"
THREADS = 12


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
            max_request_body_size=4 * LARGEST_UPLOAD,
        )
    except OSError as error:
        raise PlygroundError(
            f"cannot listen on port {port}: {error.strerror}; choose another, or --port 0 for any"
        ) from None
