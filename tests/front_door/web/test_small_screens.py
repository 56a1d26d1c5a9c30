"""The page and the tournament's report on a phone, and a crowded map."""

import itertools
import math
import re

import pytest

import plyground
from plyground.agents.evaluation.records import save_game
from plyground.envs.playthrough import Playthrough
from tests.front_door.web.page import (
    GOMOKU,
    await_moves,
    click,
    expect,
    list_record,
    moves,
    press,
    random_game,
    settle,
)

UPRIGHT, SIDEWAYS = {"width": 390, "height": 720}, {"width": 844, "height": 390}
LONG = "alphabeta:depth=6,eval=nn,weights=runs/a_long_experiment/with_many_settings/number_"


def boxes(page, selector):
    return page.eval_on_selector_all(
        selector, "all => all.filter(e => e.checkVisibility()).map(e => e.getBoundingClientRect())"
    )


def assert_on_screen(page, selector, size):
    found = boxes(page, selector)
    assert found
    for box in found:
        assert 0 <= box["left"] <= box["right"] <= size["width"]
        assert 0 <= box["top"] <= box["bottom"] <= size.get("height", math.inf)


def assert_nothing_is_cut(page, selector):
    is_cut = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)"
    assert page.eval_on_selector_all(selector, is_cut) == []


@pytest.mark.slow
@pytest.mark.parametrize("size", [UPRIGHT, SIDEWAYS])
def test_the_board_and_its_buttons_share_one_screen(tab, size):
    page = tab()
    page.set_viewport_size(size)
    for index in range(page.locator("#games button").count()):
        click(page, f"#games button >> nth={index}")
        assert_on_screen(
            page, "#board, #board:not(:has(pre)) + * button, #back, #forward, #undo", size
        )
        assert_on_screen(page, "#games [aria-current=true], header .row button", size)
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
        assert boxes(page, "#board")[0]["width"] > 220


@pytest.mark.slow
@pytest.mark.parametrize("game", ["othello", "dice", "coin_arena:ticks=6", "tsp"])
def test_the_scores_the_verdict_and_the_graph_share_the_boards_screen(tab, phone, game):
    played = random_game(game)
    page = tab(game, ["you", "random"][: played.game.players], played.moves, rival="random")
    page.set_viewport_size(phone)
    press(page, "v")
    if played.game.players == 1:
        page.locator("#watch-rival").wait_for()
    page.evaluate("scrollTo(0, 0)")
    assert_on_screen(page, "#board, #graph, #undo, #rival-result", phone)
    assert boxes(page, "#board")[0]["width"] > 220
    expect(page.locator("#games [aria-current=true]")).to_be_in_viewport(ratio=0.99)
    if game != "othello":
        totals = page.locator(".total").all_text_contents()
        expect(page.locator("#scores b")).to_have_text(totals)
        assert_on_screen(page, "#scores b", phone)


def tap(page, box):
    """With a fingertip. Playwright's own tap is a point, which Chromium never moves."""
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    finger, screen = (
        {"x": x, "y": y, "radiusX": 16, "radiusY": 16},
        page.context.new_cdp_session(page),
    )
    screen.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [finger]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@pytest.mark.slow
def test_a_tap_on_a_number_plays_that_city(tab, phone, crowded_map):
    page = tab(crowded_map, ["you"])
    page.set_viewport_size(phone)
    for count in range(1, 31):
        # Or else two taps in a row would be one double tap.
        page.tap("#status")
        settle(page)
        label = page.locator("#spots :enabled > .label:visible").last
        city = label.inner_text()
        tap(page, label.bounding_box())
        await_moves(page, count)
        assert moves(page)[-1] == city


@pytest.mark.slow
def test_a_tap_on_a_taken_square_plays_no_neighbour(tab, phone):
    page = tab(GOMOKU, ["you", "you"], [112])
    page.set_viewport_size(phone)
    tap(page, page.locator("#last-move").bounding_box())
    page.tap("#status")
    settle(page)
    tap(page, page.locator("[data-key=c3]").bounding_box())
    await_moves(page, 2)
    assert moves(page) == ["h8", "c3"]


@pytest.mark.slow
def test_a_tab_names_a_file_without_its_folders(tab, crowded_map):
    page = tab(crowded_map, ["you"])
    expect(page.locator("#games [aria-current=true]")).to_have_text(
        "Salesman (instance=crowded52.csv)"
    )


@pytest.mark.slow
def test_records_shows_both_of_two_long_names(tab, tmp_path):
    played = Playthrough(plyground.make_game("tic_tac_toe"), 0)
    save_game(tmp_path / "a.jsonl", played, [LONG + "1", LONG + "2"])
    page = tab()
    page.set_viewport_size(UPRIGHT)
    expect(list_record(page, tmp_path / "a.jsonl")).to_contain_text(LONG + "2")
    assert_nothing_is_cut(page, "#record-games, #record-games span")


def overlap(first, second):
    return all(
        first[low] < second[high] and second[low] < first[high]
        for low, high in [("left", "right"), ("top", "bottom")]
    )


def test_a_zoom_parts_crowded_cities_and_numbers_them(tab, crowded_map):
    page = tab(crowded_map, ["you"])
    page.set_viewport_size(UPRIGHT)
    for _ in range(3):
        page.get_by_role("button", name="Zoom in").click()
    dots = boxes(page, "#picture circle")
    assert not any(overlap(*pair) for pair in itertools.combinations(dots, 2))
    expect(page.locator(".label:visible")).to_have_count(52)
    click(page, "[data-key='39'] .label")
    assert moves(page) == ["39"]


@pytest.mark.slow
def test_values_cover_no_city_and_a_click_on_one_plays_its_own(tab, crowded_map):
    page = tab(crowded_map, ["you"], range(22))
    press(page, "v")
    shown = page.locator("#spots .value:visible")
    shown.first.wait_for()
    dots = boxes(page, "#picture circle")[:52]
    labels = [each.evaluate("e => e.getBoundingClientRect()") for each in shown.all()]
    assert not any(overlap(label, dot) for label in labels for dot in dots)
    city = shown.last.evaluate("e => e.closest('button').dataset.key")
    page.mouse.click(labels[-1]["x"] + labels[-1]["width"] / 2, labels[-1]["y"] + 5)
    await_moves(page, 23)
    assert moves(page)[-1] == city


@pytest.mark.slow
def test_perfect_is_offered_only_where_it_can_play(tab, crowded_map):
    page = tab("tsp", ["you"])
    expect(page.locator("#rival [value=perfect]")).to_have_count(1)
    page.locator("#games button", has_text="crowded52").click()
    expect(page.locator("#spots button")).to_have_count(52)
    settle(page)
    expect(page.locator("#rival [value=perfect]")).to_have_count(0)


@pytest.mark.slow
def test_dice_says_what_a_reroll_costs(tab):
    expect(tab("dice", ["you"]).locator("#rules")).to_contain_text("A reroll costs 1.")


@pytest.fixture
def report(browser):
    """Opens a tournament's report on a phone."""
    page = browser.new_page(viewport=UPRIGHT)

    def open_report(game, agents):
        result = plyground.tournament(game, agents, games=40, workers=1)
        page.set_content(result.to_html())
        return page, result

    yield open_report
    page.close()


def test_the_report_marks_only_leaders_and_fits_a_phone(report):
    page, _ = report("tic_tac_toe", {LONG + "1": "perfect", LONG + "2": "random"})
    is_bold = "all => all.map(each => getComputedStyle(each).fontWeight === '700')"
    assert page.eval_on_selector_all(".cross td:has(small)", is_bold) == [True, False]
    expect(page.locator(".legend span")).to_have_text(
        ["far ahead", "ahead", "behind", "far behind"]
    )
    expect(page.locator(".plot span:not(:empty)")).to_have_text([LONG + "1", LONG + "2"])
    assert_on_screen(page, "circle, svg text, td", {"width": UPRIGHT["width"]})
    assert_nothing_is_cut(page, "html, section, td")
    expect(page.locator("body")).to_contain_text("The pentanomial counts these pairs")


@pytest.mark.slow
def test_the_report_shows_a_tour_as_a_length(report):
    page, result = report("tsp", ["nearest", "random"])
    text = page.text_content("body")
    assert not re.search(r"return|by seat|pentanomial|(?<!\d)-\d", text)
    assert f"{-result.standing('nearest').mean_return:.4g} (" in text
    expect(page.locator(".cross tbody tr").first.locator(".significant")).to_have_count(1)
