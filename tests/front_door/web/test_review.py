"""Reviewing a game that is pasted or opened, and what masters played."""

import io
import re

import pytest

import plyground
from plyground.web.app import make_app
from plyground.web.games import GameStore
from tests.agents.othello.archive.samples import wtb
from tests.front_door.web.page import (
    REVIEWED,
    click,
    expect,
    expect_status,
    moves,
    open_record,
    press,
    saved,
)
from tests.front_door.web.test_routes import ask, assert_refused

MARKUP = "<img src=x>Ann"
PGN = f"""[Event "Club night"]
[Black "{MARKUP}"]
[White "Bo"]

1. f5 d6 2. c3 d3 *

[Black "Cy"]
[White "Di"]

1. f5 a1 *
"""
# Three games open with f5 d6, one of them turned round, and one with f5 f6.
MASTERS = wtb([[37, 43, 18], [37, 43, 34], [26, 20, 45], [37, 45, 44]])


@pytest.fixture
def client(tmp_path):
    return make_app(GameStore(tmp_path)).test_client()


def paste(page, text):
    page.click("#open-review")
    page.fill("#transcript", text)
    page.keyboard.press("Enter")


def test_the_page_shows_the_losses_that_review_gives(tab):
    transcript, page = "b2 b1 a2 c2 c1 a3", tab("tic_tac_toe", ["you", "you"])
    paste(page, transcript)
    expect_status(page, "This game is unfinished.")
    expect(page.locator("#history .pending")).to_have_count(0)
    reviewed = plyground.review("tic_tac_toe", transcript).moves
    assert any(move.loss for move in reviewed)
    shown = page.eval_on_selector_all("#history button", "all => all.map(e => e.dataset.loss)")
    assert shown == [f"-{move.loss:g}" if move.loss else "" for move in reviewed]
    click(page, "#losses button:has-text('2. b1')")
    expect_status(page, "Move 2, b1, turns a draw into a loss;")
    expect(page.locator("#spots .played")).to_have_attribute("aria-label", "b1, value loss")


def test_a_matchs_opening_counts_against_nobody(tab, tmp_path):
    (path := tmp_path / "match.jsonl").write_text(
        '{"format": "plyground-games", "version": 1, "game": "tic_tac_toe", "game_version": 0, '
        '"opening_plies": 2}\n'
        '{"players": ["a", "b"], "seed": 0, "actions": [4, 1, 7], "returns": [0, 0]}\n'
    )
    page = tab("tic_tac_toe", ["you", "you"])
    open_record(page, path)
    expect(page.locator("#history button").nth(1)).to_have_attribute("data-loss", "-1")
    expect(page.locator("#losses p > b")).to_have_text(["1", "0"])
    expect(page.locator("#losses button")).to_have_text(["3. b3 -1"])
    assert plyground.review("tic_tac_toe", saved(page)).opening == 2

    # A move of your own within the opening does count.
    press(page, "Home", ".")
    click(page, "#spots [data-key=a2]")
    expect(page.locator("#losses button")).to_have_text(["2. a2 -1"])


@pytest.mark.slow
def test_the_move_before_a_proven_win_is_blamed(tab):
    page = tab("connect_four", ["you", "you"])
    paste(page, "451444")
    expect(page.locator("#losses button", has_text="4. 4")).to_contain_text("≈-1")


@pytest.mark.slow
def test_a_pasted_game_of_othello_is_reviewed_in_discs(tab):
    page, held = tab(), []
    page.route("**/api/review", lambda route: held.append(route))
    paste(page, REVIEWED.upper())
    expect(page.locator("#graph .waiting")).to_have_text("computing…")
    expect(page.locator("#review-progress")).to_have_text("0 of 60 moves…")
    page.unroute("**/api/review")
    page.reload()
    expect_status(page, "White wins.")
    expect(page.locator("#history .pending, #graph .pending")).to_have_count(0)
    assert (moves(page).count("pass"), page.inner_text("#history li:last-child i")) == (2, "60")
    expect(page.locator("p:has(#graph-title)")).to_have_text("Black's lead, in discs: -12")
    expect(page.locator("#graph text")).to_have_text(["-30", "0", "+30"])
    expect(page.locator("#history button", has_text="b7")).to_have_attribute("data-loss", "-6")
    click(page, "#losses button >> nth=0")
    expect_status(page, re.compile(r"^Move 39, b8, loses \d+ discs; a3 is best"))


@pytest.mark.slow
def test_a_file_lists_its_games_and_their_names_stay_text(tab, tmp_path):
    (tmp_path / "club.pgn").write_text(PGN)
    page = tab("dice", ["you"])
    page.click("#open-review")
    page.set_input_files("#record-file", tmp_path / "club.pgn")
    rows = page.locator("#record-games button")
    expect(rows).to_contain_text([f"{MARKUP} v BoClub night", "a1"])
    expect(rows.last).to_be_disabled()
    rows.first.click()
    expect(page.locator("#losses")).to_contain_text(MARKUP)
    assert (moves(page), page.locator("main img").count()) == (["f5", "d6", "c3", "d3"], 0)


@pytest.mark.slow
def test_a_bad_transcript_is_kept_and_its_move_named(tab):
    page = tab("othello", ["you", "you"], [37])
    paste(page, "f5d6a1")
    expect(page.locator("#record-note")).to_contain_text(re.compile("move 3.*a1"))
    assert (page.input_value("#transcript"), moves(page)) == ("f5d6a1", ["f5"])


@pytest.mark.slow
def test_an_opened_wthor_file_gives_the_masters_moves(tab, tmp_path):
    (tmp_path / "WTH_2000.wtb").write_bytes(MASTERS)
    page = tab()
    page.click("#open-review")
    page.set_input_files("#record-file", tmp_path / "WTH_2000.wtb")
    page.locator("#record-games button").last.click()
    expect_status(page, "unfinished")
    press(page, "Home", ".")
    expect(page.locator("#masters-moves tr")).to_have_text(["d675%3", "f625%1"])
    expect(page.locator("#masters-moves .played")).to_contain_text("f6")
    expect(page.locator("#spots [data-key=d6] .mark")).to_have_attribute("data-share", "75%")

    (tmp_path / "WTH_2001.wtb").write_bytes(wtb([[37, 45, 44, 29]], year=2001))
    page.set_input_files("#masters-files", sorted(tmp_path.glob("*.wtb")))
    expect(page.locator("#masters-note")).to_have_text("5 games of 2 files went on from here.")


@pytest.mark.slow
def test_serve_takes_masters_and_files_of_games(tmp_path):
    (path := tmp_path / "WTH_2000.wtb").write_bytes(MASTERS)
    client = make_app(GameStore(tmp_path, records=[path], masters=path)).test_client()
    found = ask(client, "masters", "othello", [37])
    assert [(each["move"], each["games"]) for each in found["moves"]] == [("d6", 3), ("f6", 1)]
    listed = client.get("/api/record", query_string={"name": path}).json["games"]
    assert [each["actions"] for each in listed][1] == [37, 43, 34]

    # A bad file leaves the masters as they were, and its name is no path.
    files = {"files": (io.BytesIO(MASTERS[:-9]), "../../cut.wtb")}
    assert_refused(client.put("/api/masters?game=othello", data=files), 400, "cut.wtb")
    assert ask(client, "masters", "othello", [37]) == found
    files = {"files": (io.BytesIO(MASTERS), "a.wtb")}
    assert_refused(client.put("/api/masters?game=dice", data=files), 400, "no master games")


@pytest.mark.parametrize("names", [("対局.wtb", "棋譜.wtb"), ("a.wtb", "a.wtb")])
def test_every_uploaded_file_of_masters_counts_whatever_its_name(client, names):
    contents = MASTERS, wtb([[37, 45, 44, 29]], year=2001)
    files = [(io.BytesIO(each), name) for each, name in zip(contents, names, strict=True)]
    assert client.put("/api/masters?game=othello", data={"files": files}).json["games"] == 5


@pytest.mark.slow
def test_a_game_from_a_set_position_keeps_it(client):
    board = "-" * 26 + "OO*" + "-" * 6 + "*O" + "-" * 27
    text = f"(;GM[Othello]PB[a]PW[b]TY[8]BO[8 {board} *]B[b4];)"
    [read] = client.post("/api/record?game=othello", data=text).json["games"]
    view = ask(client, "position", "othello", read["actions"], start=read["start"])
    game = plyground.make_game("othello")
    assert view["text"] == str(game.parse_position(text))


def test_mistakes_in_a_review_are_named(client):
    body = {"game": "tic_tac_toe", "seed": 0, "actions": [4]}
    for route, change, words in [
        ("review", {"actions": []}, "no move to review"),
        ("review", {"effort": 10**6}, "effort must be"),
        ("review", {"later": [1, 0]}, "later must be"),
        ("review", {"later": 3}, "later must be"),
        ("review", {"opening": -1}, "opening must be"),
        ("values", {"effort": "much"}, "effort must be"),
        ("position", {"start": ["a1"]}, "start must be text"),
        ("save", {"start": "a1", "players": ["a", "b"]}, "set position"),
    ]:
        assert_refused(client.post(f"/api/{route}", json=body | change), 400, words)
    assert_refused(client.post("/api/record?game=tic_tac_toe", data=b" "), 400, "no moves")
    assert_refused(client.put("/api/masters?game=othello"), 400, "no files")
    assert_refused(
        client.put("/api/masters?game=othello", data={"a": "b" * (16 << 20)}), 413, "over"
    )
