"""Reading and working the page, for the tests that play it."""

import json
import random
from urllib.parse import parse_qsl, urlsplit

import pytest

import plyground
from plyground.envs.playthrough import Playthrough
from tests.front_door.web.browser import PATIENCE

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
expect.set_options(timeout=PATIENCE)

KALAH = "python:class=examples.kalah.Kalah"
GOMOKU = "tic_tac_toe:rows=15,columns=15,connect=5"
FOUR_BY_FOUR = "tic_tac_toe:rows=4,columns=4,connect=4"
# A game of Othello. White has to pass twice near its end, and wins by 12.
REVIEWED = (
    "f5d6c3d3c4f4c5b5b4b3e2c6b6e6c2f3e3a6f7f6d7c7g3c8g4f8e7d2c1e1"
    "a5a4g6h6g5f1d1b1b8a8b7a7b2h4h5a1h3h2g8h8h7g2f2g1d8e8g7h1a3a2"
)


def random_game(spec, seed=0):
    """A whole game, with the chance that seed 0 gives."""
    played, rng = Playthrough(plyground.make_game(spec), 0), random.Random(seed)
    while seats := played.seats():
        actions = [rng.choice(played.state.legal_actions(seat)) for seat in seats]
        played.play(actions if played.game.simultaneous else actions[0])
    return played


def stored(page, key):
    return json.loads(dict(parse_qsl(urlsplit(page.evaluate("location.href")).fragment))[key])


def moves(page):
    return page.locator("#history button > :last-child").all_text_contents()


def await_moves(page, count):
    page.locator(f"#history li:nth-child({count})").wait_for(state="attached")


def settle(page):
    """Wait until the page shows the answer to the last key or click."""
    page.locator("#board:not([aria-busy=true])").wait_for()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def click(page, selector):
    page.click(selector)
    settle(page)


def expect_status(page, text):
    expect(page.locator("#status")).to_contain_text(text)


def saved(page):
    """The path of the record that Save downloads."""
    with page.expect_download() as download:
        page.click("#save")
    return download.value.path()


def list_record(page, path):
    """The rows of a file's games in Records."""
    page.click("#open-records")
    with page.expect_response("**/api/record?*first=1*"):
        page.set_input_files("#record-file", path)
    expect(page.locator("#record-note")).not_to_have_text("Reading…")
    return page.locator("#record-games button")


def open_record(page, path):
    shown = page.evaluate("history.state")
    list_record(page, path).first.click()
    page.wait_for_function("shown => history.state !== shown", arg=shown)
    settle(page)
