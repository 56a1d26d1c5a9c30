"""No slip of a key or of the mouse loses a game, or plays a move."""

import random
import re

import pytest

import plyground
from plyground.envs.playthrough import Playthrough
from plyground.envs.registry import GAMES
from tests.front_door.web.page import (
    await_moves,
    click,
    expect,
    expect_status,
    moves,
    open_record,
    press,
    random_game,
    saved,
    settle,
    stored,
)

ARENA, WON = "coin_arena:ticks=6", [0, 3, 1, 4, 2]
# Milliseconds: several ticks or moves at the fast pace.
A_WHILE = 500


def assert_comes_back(page, replace):
    """By Back, and by the visible control."""

    def shown():
        return [stored(page, key) for key in ("game", "seed", "actions", "seats")]

    before, names = shown(), moves(page)
    for come_back in (page.go_back, page.get_by_role("button", name="Back to it").click):
        game = page.evaluate("history.state")
        replace()
        settle(page)
        assert page.evaluate("history.state") != game
        come_back()
        expect(page.locator("#seat-0")).to_have_value(before[-1][0])
        expect(page.locator("#history button > :last-child")).to_have_text(names)
        settle(page)
        assert shown() == before


def test_a_game_comes_back_after_a_slip_onto_n(tab):
    page = tab("tic_tac_toe", ["you", "random"], WON)
    assert_comes_back(page, lambda: page.keyboard.press("n"))


@pytest.mark.slow
def test_a_replaced_game_comes_back(tab):
    page = tab("tic_tac_toe", ["you", "random"], WON)
    record = saved(page)
    for name in ("New game", "Tic-tac-toe", "Dice"):
        assert_comes_back(page, page.get_by_role("button", name=name, exact=True).click)
    assert_comes_back(page, lambda: open_record(page, record))
    record.write_text(record.read_text().replace("human", "Ann"))
    open_record(page, record)
    assert_comes_back(page, page.locator("#swap").click)


@pytest.mark.slow
def test_a_game_comes_back_after_watching_its_rival(tab):
    page = tab("dice", ["you"], [0, 0, 7], rival="random")
    page.locator("#watch-rival").wait_for()
    assert_comes_back(page, page.locator("#watch-rival").click)


@pytest.mark.parametrize("slip", ["#spots button", "#undo"])
def test_a_move_or_undo_in_a_review_starts_a_side_line(tab, slip):
    actions = random_game("othello").moves
    page = tab("othello", ["you", "you"], actions, step=20)
    expect_status(page, f"move 20 of {len(actions) - actions.count(64)}")
    click(page, slip)
    assert len(moves(page)) == (19 if slip == "#undo" else 21)
    expect(page.locator("#way-back")).to_contain_text("A side line")
    page.reload()
    click(page, "#return")
    assert stored(page, "actions") == actions
    press(page, "h")
    expect(page.locator("#kept-games button")).to_have_count(1 if slip == "#undo" else 2)


def test_a_key_held_through_the_last_tick_replays_nothing(tab):
    page = tab(ARENA, ["you", "random"])
    page.keyboard.down("ArrowLeft")
    await_moves(page, 6)
    ending = moves(page), page.inner_text("#status")
    for _ in range(8):
        # Without an `up`, each of these is a repeat.
        page.keyboard.down("ArrowLeft")
        page.wait_for_timeout(40)
        assert stored(page, "step") == 6
    assert (moves(page), page.inner_text("#status")) == ending


@pytest.mark.slow
@pytest.mark.parametrize(("keys", "step"), [(["ArrowLeft"] * 2, 4), (["Home", "ArrowRight"], 1)])
def test_arrows_step_through_a_finished_arena(tab, keys, step):
    actions = random_game(ARENA).moves
    page = tab(ARENA, ["you", "random"], actions)
    press(page, *keys)
    expect_status(page, f"move {step} of 6")
    assert stored(page, "actions") == actions


@pytest.mark.slow
def test_the_arena_waits_behind_a_dialog(tab):
    page = tab("coin_arena", ["you", "random"])
    press(page, "ArrowDown")
    await_moves(page, 1)
    press(page, "?")
    before = stored(page, "actions")
    page.wait_for_timeout(A_WHILE)
    assert stored(page, "actions") == before


@pytest.mark.slow
@pytest.mark.parametrize("button", ["Connect Four", "New game"])
def test_enter_after_digits_presses_no_earlier_button(tab, button):
    page = tab("connect_four", ["you", "you"])
    page.get_by_role("button", name=button, exact=True).click()
    settle(page)
    page.select_option("#seat-1", "you")
    settle(page)
    press(page, "4", "4", "Enter")
    page.wait_for_timeout(100)
    assert moves(page) == ["4", "4"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "seats", "key"),
    [("dice", ["you"], "roll"), ("connect_four", ["you", "you"], "4"), ("map", ["you"], "39")],
)
def test_a_double_click_plays_once(tab, crowded_map, game, seats, key):
    page = tab(crowded_map if game == "map" else game, seats)
    box = page.locator(f"main [data-key='{key}']").bounding_box()
    for count in (1, 2):
        # A hand slips a little, here onto the next city.
        page.mouse.move(box["x"] + box["width"] / 2 + 6 * (count - 1), box["y"] + box["height"] / 2)
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        await_moves(page, 1)
        settle(page)
    assert len(stored(page, "actions")) == 1


@pytest.mark.slow
def test_arrows_in_your_seats_list_let_nobody_move_until_enter(tab):
    page = tab("tic_tac_toe", ["you", "you"])
    page.focus("#seat-0")
    press(page, "ArrowDown")
    page.wait_for_timeout(A_WHILE)
    assert (stored(page, "seats"), moves(page)) == (["you", "you"], [])
    press(page, "Enter")
    await_moves(page, 1)


KEYS = [*"nupvh,.1234wasd?+-", "Enter", "Space", "Escape", "Home", "End", "Tab"]
KEYS += [f"Arrow{way}" for way in ("Left", "Left", "Right", "Up", "Down")]
_TARGETS = """() => [...document.querySelectorAll(
    document.querySelector("dialog[open]") ? "dialog[open] button:not(#browse)"
        : "button:not(#browse-masters), #step, #values, #graph, #board")]
    .filter((each) => each.checkVisibility() && !each.disabled)
    .map((each) => [each.closest("[id]").id, each.getBoundingClientRect()])
    .filter(([, box]) => box.top > 0 && box.bottom < innerHeight)"""
_FACTS = """() => {
    const fields = new URLSearchParams(location.hash.slice(1));
    return [
        ...["game", "seed", "actions", "step"].map((key) => JSON.parse(fields.get(key))),
        document.getElementById("board").ariaBusy,
        document.getElementById("status").innerText,
        [...document.querySelectorAll("#history button")].map((each) => each.title),
        document.getElementById("rival")?.value,
    ];
}"""

# Never off the site. A game that is opening may cancel the journey.
_TRAVEL = """(way) => (way < 0 ? navigation.canGoBack : navigation.canGoForward)
    && new Promise((done) => {
        addEventListener("popstate", () => done(), { once: true });
        setTimeout(done, 2000);
        history.go(way);
    })"""


def slip_at_random(page, rng):
    kind = rng.choices(["click", "key", "seat", "travel", "reload"], [45, 40, 8, 6, 1])[0]
    if kind == "click":
        targets = page.evaluate(_TARGETS)
        # A group first, or the squares would get nearly every click.
        group = rng.choice(sorted({name for name, _ in targets}))
        box = rng.choice([box for name, box in targets if name == group])
        x, y = (box["x"] + rng.random() * box["width"], box["y"] + rng.random() * box["height"])
        page.mouse.click(x, y, click_count=rng.choice([1, 1, 1, 2]))
    elif kind == "key":
        key = rng.choice(KEYS)
        for _ in range(rng.choice([1, 1, 1, 4])):
            page.keyboard.down(key)
        page.keyboard.up(key)
    elif kind == "seat" and not page.locator("dialog[open]").count():
        seat = page.locator("#seats select").nth(rng.randrange(2))
        seat.select_option(**rng.choice([{"index": 0}, {"value": "random"}]))
    elif kind == "travel":
        page.evaluate(_TRAVEL, rng.choice([-1, -1, 1]))
    elif kind == "reload":
        page.reload()
        page.locator("#picture > *").first.wait_for()


def finished_game(page):
    """The moves, the result and the players, if the page shows the end of a finished game."""
    game, seed, actions, step, is_busy, status, players, rival = page.evaluate(_FACTS)
    if game.partition(":")[0] not in GAMES:
        return None
    if is_busy == "true" or step < len(actions) or status.endswith("…"):
        return None
    if Playthrough(plyground.make_game(game), seed, actions).state.is_over:
        return game, seed, str(actions), status, tuple(players), rival
    return None


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", GAMES)
def test_random_clicks_and_keys_lose_and_change_no_finished_game(tab, name, seed):
    played = random_game(ARENA if name == "coin_arena" else name)
    rng = random.Random(f"{name} {seed}")
    seats = ["you", "random"][: played.game.players]
    page = tab(played.game.spec, seats, played.moves, rival="random")
    seen = {finished_game(page)}
    assert None not in seen
    for _ in range(80):
        slip_at_random(page, rng)
        if rng.random() < 0.7:
            settle(page)
        seen.add(finished_game(page))

    page.reload()
    found, rows = {None}, page.locator("#kept-games button").filter(has_not_text="unfinished")
    for opened in range(100):
        click(page, "#open-kept")
        expect(page.locator("#kept-note")).to_have_text(re.compile("This tab keeps"))
        if opened == rows.count():
            break
        # The game that was shown last comes first, so the last row is always a new one.
        rows.last.click()
        settle(page)
        click(page, "#history li:last-child button")
        expect(page.locator("#status:not(.busy)")).to_be_visible()
        found.add(finished_game(page))
    assert seen <= found


@pytest.mark.slow
def test_a_turn_just_after_the_last_tick_rewinds_nothing(tab):
    page = tab(ARENA, ["you", "random"])
    page.clock.set_fixed_time(1000)
    page.keyboard.press("ArrowDown")
    await_moves(page, 6)
    press(page, "ArrowLeft", "ArrowUp", "ArrowLeft", "a")
    assert (stored(page, "step"), len(stored(page, "actions"))) == (6, 6)
    page.clock.set_fixed_time(1010)
    press(page, "ArrowLeft", "ArrowLeft")
    assert stored(page, "step") == 4
