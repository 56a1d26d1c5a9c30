"""The routes of the last release, asked of a real `plyground serve`. Answers may gain keys."""

import json
import re
import subprocess
import sys
from http.client import HTTPConnection

import pytest

import plyground

GAME = {"game": "tic_tac_toe", "seed": 1, "actions": [0, 3, 1, 4]}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    plyground.match("tic_tac_toe", "random", "random", games=2, workers=1, record=runs / "a.jsonl")
    command = [sys.executable, "-m", "plyground", "serve", "--port", "0", "--runs", runs]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:

        def request(route, body=None, status=200):
            connection = HTTPConnection("127.0.0.1", port)
            text = json.dumps(body) if isinstance(body, dict) else body
            headers = {"Content-Type": "application/json"}
            connection.request("GET" if body is None else "POST", route, text, headers)
            response = connection.getresponse()
            answer = response.read()
            connection.close()
            assert response.status == status
            is_json = response.getheader("Content-Type") == "application/json"
            return json.loads(answer) if is_json else answer.decode()

        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
            yield request
        finally:
            server.kill()


def test_page_and_status(ask):
    assert ask(re.search(r"static/[\w./]+", ask("/"))[0].replace("static", "/static"))
    assert "waiting" in ask("/api/status")


def test_menu(ask):
    menu = ask("/api/menu?game=tic_tac_toe")
    assert {"othello", "connect_four", "tic_tac_toe", "dice"} <= set(menu["games"])
    assert all({"id", "label", "group"} <= agent.keys() for agent in menu["agents"])
    assert {"random", "best", menu["suggested"]} <= {agent["id"] for agent in menu["agents"]}


def test_position(ask):
    position = ask("/api/position", GAME)
    assert {"svg", "text"} <= position.keys()
    assert (position["movers"], position["returns"]) == ([0], [0, 0])
    assert [move["action"] for move in position["legal"]] == [2, 5, 6, 7, 8]
    assert all(move["name"] for move in position["legal"])
    assert [step[0]["seat"] for step in position["history"]] == [0, 1, 0, 1]
    assert ask("/api/position", GAME | {"actions": [0, 0]}, status=400)["error"]


def test_move_and_values(ask):
    assert ask("/api/move", GAME | {"agent": "best"})["action"] == 2
    assert {"about", "value", "text"} <= ask("/api/values", GAME).keys()
    moves = ask("/api/values", GAME | {"seat": 0})["moves"]
    assert max(moves, key=lambda move: move["value"])["action"] == 2
    assert all(move["text"] for move in moves)


def test_records(ask):
    offered = ask(f"/api/record?name={ask('/api/menu')['records'][0]}&first=2")
    assert (offered["game"], offered["more"], len(offered["games"])) == ("tic_tac_toe", False, 1)
    [saved] = ask("/api/record", ask("/api/save", GAME | {"players": ["a", "b"]}))["games"]
    expected = {"number": 1, "players": ["a", "b"], "returns": [0, 0], "forfeit": None, "seed": 1}
    assert {key: saved[key] for key in expected} == expected
    assert saved["actions"] == GAME["actions"]
