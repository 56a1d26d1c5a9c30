"""No agent keeps a person waiting for long, and no search outlasts its request."""

import pytest

from plyground.web import moves as asking
from plyground.web.app import make_app
from plyground.web.games import GameStore
from tests.front_door.web.browser import PATIENCE
from tests.front_door.web.faulty import Faulty
from tests.front_door.web.page import GOMOKU, await_moves, click, expect, expect_status, moves
from tests.front_door.web.test_routes import ask, assert_refused

PONDERER = "ponderer:time=9999"


def await_searches(page, folder, count):
    for _ in range(PATIENCE // 50):
        if len(list(folder.glob("thinking-*"))) == count:
            return
        page.wait_for_timeout(50)
    raise AssertionError(f"{len(list(folder.glob('thinking-*')))} searches run, not {count}")


def test_an_abandoned_request_stops_its_search(tab, folder):
    page = tab("faulty", ["you", PONDERER], [0])
    for leave in ["#pause", "#pause", "#new"]:
        await_searches(page, folder, 1)
        click(page, leave)
        await_searches(page, folder, 0)
        if leave == "#pause":
            click(page, "#pause")


@pytest.mark.slow
def test_minimax_answers_at_gomoku_after_many_pauses(tab):
    # X threatens five.
    page = tab(GOMOKU, ["you", "minimax"], [112, 111, 113, 0, 114, 2, 115])
    for _ in range(12):
        click(page, "#pause")
    await_moves(page, 8)
    expect_status(page, "minimax played l8, short of time.")


@pytest.mark.slow
def test_an_agent_without_a_clock_gives_up(tmp_path, monkeypatch):
    monkeypatch.setattr(asking, "WITHOUT_A_CLOCK", 0.01)
    client = make_app(GameStore(tmp_path)).test_client()
    body = {"game": "connect_four", "seed": 0, "actions": [], "agent": "perfect"}
    assert_refused(client.post("/api/move", json=body), 400, "perfect found no move in 0.01 s")


def test_a_rival_makes_many_moves_at_once(tmp_path):
    client, actions = make_app(GameStore(tmp_path)).test_client(), [3]
    while len(actions) < 20:
        actions += ask(client, "move", "tsp", actions, agent="random", rest=True)["actions"]
    assert sorted(actions) == list(range(20))
    body = {"game": "othello", "seed": 0, "actions": [], "agent": "random"}
    assert_refused(client.post("/api/move", json=body | {"rest": True}), 400, "a game for one")
    assert_refused(client.post("/api/move", json=body | {"rest": 1}), 400, "true or false")


class OpenFaulty(Faulty):
    name, perfect_information = "open_faulty", True


@pytest.mark.slow
def test_a_games_exception_in_a_search_is_named(tmp_path):
    client = make_app(GameStore(tmp_path, [OpenFaulty()])).test_client()
    body = {"game": "open_faulty", "seed": 0, "actions": [0]}
    for route, fields in [("move", {"agent": "mcts"}), ("values", {}), ("review", {})]:
        assert_refused(client.post(f"/api/{route}", json=body | fields), 500, "of faulty.py")


def test_a_games_exception_is_named_and_the_game_goes_on(tab):
    page = tab("faulty", ["you", "you"], [0])
    page.click("#buttons [data-key='2']")
    page.locator("#error").wait_for()
    expect(page.locator("#error")).to_contain_text("ZeroDivisionError: division by zero (in play")
    assert "of faulty.py" in page.inner_text("#error")
    click(page, "#buttons [data-key='1']")
    assert len(moves(page)) == 2
