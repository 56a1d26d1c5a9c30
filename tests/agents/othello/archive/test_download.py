"""Every test here talks to a server of its own, on loopback."""

import http.server
import socket
import threading

import pytest

from plyground.agents.othello.archive import download, read_games
from plyground.cli.main import main
from tests.agents.othello.archive.samples import database, samples, squares_of

FILES = database((1999, 2000, 2001))


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/base/")
        self.server.asked.append(name)
        content = FILES.get(name)
        mishap = (self.server.mishaps.get(name) or [None]).pop(0)
        if isinstance(mishap, int) or content is None:
            self.send_error(mishap or 404)
        elif mishap != "hang up":
            content = b"<html>Please accept our cookies</html>" if mishap == "page" else content
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[:50] if mishap == "cut" else content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(download, "_SECONDS_BEFORE_RETRIES", (0, 0, 0))
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.mishaps = [], {}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def fetch(port, *arguments):
    main(["download", "wthor", "--url", f"http://127.0.0.1:{port}/base/", *map(str, arguments)])


def test_the_database_lands_in_the_cache_and_reads(server, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    fetch(server.server_port)
    monkeypatch.undo()
    printed = capsys.readouterr()
    assert printed.out == f"{tmp_path / 'plyground' / 'wthor'}\n"
    assert "Fetched 5 files, kept 0. Not on the server: WTH_1977.wtb, " in printed.err
    assert squares_of(read_games(printed.out.strip())) == [each.squares for each in samples()]


def test_a_second_run_fetches_what_is_damaged_or_may_have_grown(server, tmp_path):
    arguments = (server.server_port, "--folder", tmp_path, "--years", "1999-2001")
    fetch(*arguments)
    (tmp_path / "WTH_1999.wtb").write_bytes(b"cut")
    server.asked.clear()
    fetch(*arguments)
    assert set(FILES) - set(server.asked) == {"WTH_2000.wtb"}
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == FILES
    fetch(*arguments, "--refresh")
    assert "WTH_2000.wtb" in server.asked


def test_passing_trouble_is_retried(server, tmp_path):
    server.mishaps = {"WTHOR.JOU": [503, 429], "WTH_2000.wtb": ["cut", "hang up", "page"]}
    fetch(server.server_port, "--folder", tmp_path, "--years", 2000)
    assert (server.asked.count("WTHOR.JOU"), server.asked.count("WTH_2000.wtb")) == (3, 4)
    assert (tmp_path / "WTH_2000.wtb").read_bytes() == FILES["WTH_2000.wtb"]


@pytest.mark.parametrize(
    ("mishaps", "cause"),
    [
        ([500] * 4, "answered 500, in 4 tries"),
        ([403], "answered 403."),
        (["page"] * 4, "not a WTHOR"),
    ],
)
def test_lasting_trouble_keeps_what_came_and_says_what_to_do(
    server, tmp_path, capsys, mishaps, cause
):
    server.mishaps = {"WTH_2000.wtb": list(mishaps)}
    with pytest.raises(SystemExit, match="2"):
        fetch(server.server_port, "--folder", tmp_path, "--years", "1999-")
    [line] = capsys.readouterr().err.splitlines()
    assert all(part in line for part in ("WTH_2000.wtb", cause, "by hand", str(tmp_path)))
    assert server.asked.count("WTH_2000.wtb") == len(mishaps)
    assert {path.name for path in tmp_path.iterdir()} == {"WTHOR.JOU", "WTHOR.TRN", "WTH_1999.wtb"}


def test_a_server_that_is_down_gets_the_same_advice(server, tmp_path, capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(SystemExit, match="2"):
            fetch(deaf.getsockname()[1], "--folder", tmp_path)
    assert "refused, in 4 tries. Run this again to go on, or do it by" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--years", "1900", "must include one from 1977"),
        ("--years", "last", "must be years such as"),
        ("--years", "1980", "any of those years"),
        ("--url", "127.0.0.1/base", "must start with http"),
    ],
)
def test_a_mistake_gets_one_line(server, tmp_path, capsys, flag, value, cause):
    with pytest.raises(SystemExit, match="2"):
        fetch(server.server_port, "--folder", tmp_path, flag, value)
    assert cause in capsys.readouterr().err
