"""The command, and what it listens on."""

import http.client
import signal
import socket
from urllib.parse import urlsplit

import pytest

from plyground.cli.main import main
from plyground.web.app import make_server
from plyground.web.games import GameStore
from tests.front_door.web.browser import start_server


def test_it_listens_on_loopback_alone(tmp_path):
    server = make_server(GameStore(tmp_path), 0)
    assert server.socket.getsockname()[0] == "127.0.0.1"
    server.task_dispatcher.shutdown()
    server.close()


def test_it_serves_until_ctrl_c_and_writes_nothing(tmp_path):
    process, address = start_server("--game", "isolation:width=5", cwd=tmp_path)
    with process:
        try:
            connection = http.client.HTTPConnection(urlsplit(address).netloc)
            connection.request("GET", "/api/menu")
            assert b'"isolation:width=5"' in connection.getresponse().read()
            connection.request("GET", "/api/menu", headers={"Host": "site.example"})
            assert connection.getresponse().status == 403
            connection.close()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert not list(tmp_path.iterdir())


def test_mistakes_get_one_line(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, words in [
            (["--port", taken.getsockname()[1]], "choose another, or --port 0"),
            (["--port", 70000], "from 0 to 65535"),
            (["--runs", tmp_path / "none"], "--runs must be a folder"),
            (["--game", "chess"], "unknown game"),
            ([tmp_path / "none.jsonl"], "cannot read the record"),
        ]:
            with pytest.raises(SystemExit, match="2"):
                main(["serve", *map(str, arguments)])
            [line] = capsys.readouterr().err.splitlines()
            assert words in line
