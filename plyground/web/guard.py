"""Keeps other web sites away from a server that asks for no password."""

import re

from flask import Response, request
from werkzeug.exceptions import Forbidden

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
