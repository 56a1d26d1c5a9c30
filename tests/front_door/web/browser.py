"""A real server, and a headless Chromium whose requests Playwright carries to it."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from urllib.parse import urlencode

from tests.manual import python_environment

CHROMIUM = os.environ.get("PLYGROUND_CHROMIUM") or next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
# Milliseconds. A cold cache compiles while the page waits.
PATIENCE = 180_000
SEARCHES = re.compile("/api/(move|values|review)$")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    # Not even 127.0.0.1: before Chromium resolves anything, it tests a route to a public address.
    "--host-resolver-rules=MAP * ^NOTFOUND",
]


def address_of(server, **session):
    """Where the page shows this game."""
    return f"{server}#{urlencode({key: json.dumps(value) for key, value in session.items()})}"


def start_server(*arguments, cwd):
    """The process of `plyground serve`, and its address."""
    process = subprocess.Popen(
        [sys.executable, "-m", "plyground", "serve", "--port", "0", *map(str, arguments)],
        cwd=cwd,
        env=python_environment(),
        stdout=subprocess.PIPE,
        text=True,
        # A shell's background job inherits an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    return process, re.search(r"http://\S+", process.stdout.readline())[0]


@contextlib.contextmanager
def serving(*arguments, cwd):
    process, address = start_server(*arguments, cwd=cwd)
    with process:
        try:
            yield address
        finally:
            process.kill()


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        browser.carriers = playwright.request
        yield browser
        browser.close()


@contextlib.contextmanager
def window(browser, server, width, height, **options):
    """A context for tabs, none of which may throw or ask for anything but the server."""
    from playwright.sync_api import Error

    context = browser.new_context(viewport={"width": width, "height": height}, **options)
    faults, carriers = [], {}

    def relay(route):
        if not route.request.url.startswith(server):
            faults.append(route.request.url)
            route.abort()
        elif SEARCHES.search(route.request.url):
            carry(route)
        else:
            route.fulfill(response=route.fetch(timeout=PATIENCE))

    def carry(route):
        """On a connection of its own, which closes if the page gives up, as Chromium's would."""
        carrier = carriers[route.request] = browser.carriers.new_context()
        with contextlib.suppress(Error):
            if route.request.failure is None:
                route.fulfill(response=carrier.fetch(route.request, timeout=PATIENCE))
        hang_up(route.request)

    def hang_up(request):
        if carrier := carriers.pop(request, None):
            carrier.dispose()

    context.set_default_timeout(PATIENCE)
    context.route("**/*", relay)
    context.on("requestfailed", hang_up)
    context.on("weberror", lambda error: faults.append(error.error))
    yield context
    context.unroute_all(behavior="ignoreErrors")
    context.close()
    for request in list(carriers):
        hang_up(request)
    assert not faults
