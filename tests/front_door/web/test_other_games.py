"""Other sizes, users' games, and their runs."""

import io
import json
import re
import sys

import numpy as np
import pytest
from PIL import Image

import plyground
from plyground.cli.main import main
from plyground.web.app import make_app
from plyground.web.games import GameStore
from tests.conftest import ROOT
from tests.front_door.web.browser import address_of, serving, window
from tests.front_door.web.page import (
    GOMOKU,
    KALAH,
    await_moves,
    click,
    expect,
    moves,
    press,
    random_game,
    settle,
)
from tests.front_door.web.test_routes import ask, assert_refused, offered

OTHERS = {
    "connect_four:rows=5,columns=9": "9",
    GOMOKU: "h8",
    "othello:size=6": "b3",
    "python:class=examples.hex.Hex,size=7": "d4",
    KALAH: "0",
}


class Secret(plyground.PythonGame):
    """Each of three names a number, which the others do not see, and earns it."""

    name, players, perfect_information = "secret", 3, False
    action_count, observation_shape = 9, (1,)

    def start(self, rng):
        return ()

    def player(self, state):
        return len(state)

    def legal_actions(self, state):
        return range(9) if len(state) < 3 else []

    def play(self, state, action, rng):
        return (*state, action), [0] * 3 if len(state) < 2 else [*state, action]

    def observe(self, state, player):
        return [len(state)]


def test_a_game_keeps_its_secrets_until_the_end(tmp_path):
    client = make_app(GameStore(tmp_path, [Secret()])).test_client()
    view = ask(client, "position", "secret", [7, 8], viewers=[0])
    assert [turn["name"] for [turn] in view["history"]] == ["7", "?"]
    assert (view["text"], view["legal"], len(view["seats"])) == ("[2.]", [], 3)
    assert ask(client, "position", "secret", [7, 8, 1], viewers=[0])["text"] == "(7, 8, 1)"
    body = {"game": "secret", "seed": 0, "actions": [], "seat": 0}
    assert_refused(client.post("/api/values", json=body), 400, "no values")
    assert offered(client, "secret") == ["random"]


def test_no_record_run_or_request_imports_a_game(tmp_path, monkeypatch):
    (tmp_path / "unasked.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "model.safetensors").touch()
    client = make_app(GameStore(tmp_path, [KALAH])).test_client()
    for spec in ("python:class=unasked.Game", "pettingzoo:id=unasked", "openspiel:name=clobber"):
        header = {"format": "plyground-games", "version": 1, "game": spec}
        (record := tmp_path / "a.jsonl").write_text(json.dumps(header))
        options = {"trainer": "alphazero", "options": {"game": spec}}
        (tmp_path / "run" / "options.json").write_text(json.dumps(options))
        assert_refused(client.get("/api/record", query_string={"name": record}), 400, "not offer")
        assert_refused(client.post("/api/record", data=record.read_bytes()), 400, "not offer")
        assert_refused(client.get("/api/menu", query_string={"game": spec}), 400, "unknown game")
        assert "run:run" not in offered(client, "kalah")
    assert "unasked" not in sys.modules


@pytest.mark.slow
def test_simulated_values_find_the_win_and_name_its_side(tmp_path):
    game = plyground.make_game("tic_tac_toe:rows=9,columns=9,connect=5")
    client = make_app(GameStore(tmp_path, [game.spec])).test_client()
    actions = game.parse_moves("a1 c5 a3 d5 a7 e5 a9 f5 i1")
    judged = ask(client, "values", game.spec, actions, seat=1)["moves"]
    best = {game.format_action(each["action"]): each["text"] for each in judged if each["best"]}
    assert best == {"b5": "win", "g5": "win"}
    assert ask(client, "values", game.spec, actions)["value"] == -1
    centre, corner = (ask(client, "values", game.spec, [move], seat=1) for move in (40, 0))
    assert not any(each["exact"] for each in centre["moves"])
    assert sum(each["value"] for each in centre["moves"]) < sum(
        each["value"] for each in corner["moves"]
    )


@pytest.mark.slow
def test_an_alphazero_run_on_a_users_game_plays(tmp_path):
    folder = tmp_path / "zero"
    main(["train", "alphazero", "--game", KALAH, "--preset", "smoke", "--run-dir", str(folder)])
    client = make_app(GameStore(tmp_path, [KALAH])).test_client()
    assert "run:zero" not in offered(client, "connect_four")
    assert ask(client, "move", "kalah", agent="run:zero")["action"] in range(6)


@pytest.mark.slow
def test_each_other_game_is_played_valued_and_finished(browser):
    with (
        serving(*(f"--game={each}" for each in OTHERS), cwd=ROOT / "examples") as url,
        window(browser, url, 390, 720) as context,
    ):
        page = context.new_page()
        for spec, first in OTHERS.items():
            played = random_game(spec)
            fields = {"game": played.game.spec, "seats": ["you", "random"], "seed": 0}
            page.goto(address_of(url, **fields))
            click(page, f"#game [data-key='{first}']")
            await_moves(page, 2)
            assert moves(page)[0] == first
            press(page, "v")
            expect(page.locator("#values-about")).to_contain_text("Best")
            expect(page.locator("#seat-1 [value=perfect]")).to_have_count(0)
            page.goto(address_of(url, **fields, actions=played.moves, step=len(played.moves)))
            settle(page)
            verdict = {1: "You win!", 0: "A draw.", -1: "random wins."}[played.returns()[0]]
            expect(page.locator("#status")).to_have_text(verdict)


@pytest.mark.slow
@pytest.mark.parametrize(("game", "length"), [(GOMOKU, 5), ("connect_four:connect=3", 3)])
def test_the_rules_give_the_winning_length(tab, game, length):
    assert f"{length} in a line wins" in tab(game, ["you", "you"]).inner_text("#rules")


def brightness(page):
    """The relative luminance of each of the board's pixels, as WCAG's contrast takes it."""
    pixels = np.array(Image.open(io.BytesIO(page.locator("#board").screenshot())).convert("RGB"))
    return (pixels / 255) ** 2.2 @ [0.2126, 0.7152, 0.0722] + 0.05


@pytest.mark.slow
@pytest.mark.parametrize("game", [GOMOKU, "tic_tac_toe", "othello", "connect_four", "isolation"])
def test_the_last_move_stands_out_in_light_and_in_dark(tab, game):
    page = tab(game, ["you", "you"], random_game(game).moves[:4])
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        press(page, ",")
        marked = brightness(page)
        page.eval_on_selector("#last-move", "mark => mark.remove()")
        contrast = np.exp(abs(np.log(marked / brightness(page))))
        assert (contrast > 2).sum() > 40, scheme


@pytest.mark.slow
def test_kalahs_last_board_shows_its_result(tab):
    for seed in range(4):
        played = random_game(KALAH, seed)
        text = tab("kalah", ["you", "you"], played.moves).inner_text("#picture")
        [stores] = [line.split() for line in text.splitlines() if re.fullmatch(r" ?\d+ +\d+", line)]
        second, first = map(int, stores)
        assert (first + second, np.sign(first - second)) == (48, played.returns()[0])
