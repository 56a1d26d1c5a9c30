"""Values say what is proven and what is an estimate, and follow the game that shows."""

import itertools
import re

import pytest

from tests.front_door.web.page import (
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
    page = connect_four(tab, "44444")
    expect(page.locator("#spots .value")).to_have_text([re.compile(r"^≈[+-]?[\d.]+$")] * 7)
    expect(page.locator("#values-about")).to_contain_text(re.compile("^Best seems .* in points"))
    line = page.locator("#graph .line")
    expect(line).to_have_attribute("points", re.compile(r"^(\S+ ){5}\S+$"))
    middle = 48
    leads = [middle - float(each.split(",")[1]) for each in line.get_attribute("points").split()]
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
    page = tab("tic_tac_toe", ["you", "you"], [4])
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
