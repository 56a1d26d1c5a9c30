"""Values say what is proven and what is an estimate, and follow the game that shows."""

import itertools
import re

import pytest

import plyground
from tests.front_door.web.page import (
    FOUR_BY_FOUR,
    REVIEWED,
    click,
    expect,
    open_record,
    press,
    random_game,
    saved,
    stored,
)


def connect_four(tab, transcript):
    page = tab("connect_four", ["you", "you"], [int(column) - 1 for column in transcript])
    press(page, "v")
    return page


@pytest.mark.slow
def test_the_solver_names_the_only_win(tab):
    page = connect_four(tab, "116632562114")
    expect(page.locator("#values-about")).to_contain_text("Best is 4 (win)")
    expect(page.locator("#spots .value", has_text="win")).to_have_count(1)


@pytest.mark.slow
def test_the_best_win_is_the_fastest(tab):
    page = connect_four(tab, "415161")
    expect(page.locator("#values-about")).to_contain_text("Best is 3 or 7 (win)")
    expect(page.locator("#graph-value")).to_have_text("Red wins")


@pytest.mark.slow
def test_estimates_are_marked_and_the_graph_does_not_swing_with_the_mover(tab):
    page = tab("connect_four", ["you", "you"], [3] * 5)
    # The harder tries are held back.
    page.route(
        re.compile("/api/(values|review)"),
        lambda route: route.fallback() if route.request.post_data_json["effort"] == 1 else None,
    )
    press(page, "v")
    expect(page.locator("#spots .value")).to_have_text([re.compile(r"^≈[+-]?[\d.]+$")] * 7)
    expect(page.locator("#values-about")).to_contain_text(re.compile("^Best seems .* in points"))
    expect(page.locator("#solving")).to_be_visible()
    leads = [48 - height for height in heights(page, 6)]
    signs = [lead > 0 for lead in leads if lead]
    assert sum(first != second for first, second in itertools.pairwise(signs)) <= 1


def test_the_caption_names_the_winner_and_a_proven_draw(tab):
    page = tab("tic_tac_toe", ["you", "you"], [1, 4, 7])
    press(page, "v")
    caption = page.locator("p:has(#graph-title)")
    expect(caption).to_have_text("With perfect play: O wins")
    press(page, "Home")
    expect(caption).to_have_text("With perfect play: draw")
    expect(page.locator("#values-about")).to_contain_text("Every value is exact")


@pytest.mark.slow
def test_a_proven_draw_at_othello_is_no_estimate_of_0(tab):
    actions = next(
        played.moves
        for seed in range(300)
        if (played := random_game("othello", seed)).returns()[0] == 0
    )
    page = tab("othello", ["you", "you"], actions, step=len(actions) - 1)
    press(page, "v")
    expect(page.locator("#spots .value")).to_have_text("draw")


@pytest.mark.slow
def test_a_records_values_stay_out_of_the_next_game(tab):
    page = tab("tic_tac_toe", ["you", "you"], [0, 3, 1, 4, 2])
    open_record(page, saved(page))
    expect(page.get_by_role("switch")).to_be_checked()
    click(page, "#new")
    expect(page.locator("#seat-0")).to_have_value("you")
    expect(page.get_by_role("switch")).not_to_be_checked()


def test_a_reload_keeps_values_the_pace_and_a_pause(tab):
    page = tab("tic_tac_toe", ["you", "you"])
    press(page, "v")
    page.select_option("#pace", "2")
    page.route("**/api/move", lambda route: None)
    page.select_option("#seat-0", "random")
    click(page, "#pause")
    page.reload()
    expect(page.locator("#status")).to_have_text("Paused.")
    expect(page.get_by_role("switch")).to_be_checked()
    expect(page.locator("#pace")).to_have_value("2")
    assert stored(page, "actions") == []


def heights(page, count):
    """Of the graph's points, in pixels from its top, once it has them all."""
    line = page.locator("#graph .line").first
    expect(line).to_have_attribute("points", re.compile(rf"^(\S+ ){{{count - 1}}}\S+$"))
    return [float(each.split(",")[1]) for each in line.get_attribute("points").split()]


@pytest.mark.slow
def test_othellos_graph_ends_at_the_margin(tab):
    actions = plyground.make_game("othello").parse_moves(REVIEWED)
    *_, before, last = heights(tab("othello", ["you", "you"], actions, values=True), 63)
    assert last == pytest.approx(before)


@pytest.mark.slow
def test_the_solver_goes_on_and_replaces_an_estimate(tab):
    page = connect_four(tab, "451444")
    expect(page.locator("#values-about")).to_contain_text("Best is 2 (win)")
    expect(page.locator("#spots [data-key='4'] .value")).to_have_text("loss")
    expect(page.locator("#graph-value")).to_have_text("Red wins")


@pytest.mark.slow
def test_the_solver_replaces_simulations_too(tab):
    page = tab(FOUR_BY_FOUR, ["you", "you"], [5, 10, 6], values=True)
    expect(page.locator("#values-about")).to_contain_text("Every value is exact")
