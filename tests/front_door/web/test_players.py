"""Who played, and how the game ended, are facts that the page keeps."""

import json

import pytest

import plyground
from plyground.agents.evaluation.records import load_game, save_game
from plyground.envs.playthrough import Playthrough
from tests.front_door.web.page import (
    await_moves,
    click,
    expect,
    expect_status,
    list_record,
    moves,
    open_record,
    press,
    random_game,
    saved,
    settle,
)


@pytest.mark.slow
def test_a_change_of_seats_after_the_end_changes_no_result(tab):
    lost = next(
        game for seed in range(9) if (game := random_game("othello", seed)).returns()[0] < 0
    )
    page = tab("othello", ["you", "random"], lost.moves)
    click(page, "#swap")
    expect(page.locator("#status")).to_have_text("random wins.")
    page.select_option("#seat-1", "level:n=10")
    page.reload()
    expect(page.locator("#status")).to_have_text("random wins.")
    assert load_game(saved(page)).players == ["human", "random"]


def test_a_seat_that_changed_hands_names_both_holders(tab):
    page = tab("tic_tac_toe", ["you", "random"], [0, 3, 1, 4])
    page.select_option("#seat-1", "you")
    settle(page)
    click(page, "[data-key=a3]")
    click(page, "[data-key=c2]")
    verdict = "O wins. O: random, then You."
    expect(page.locator("#status")).to_have_text(verdict)
    players = page.eval_on_selector_all("#history button", "all => all.map(each => each.title)")
    assert players == ["You", "random", "You", "random", "You", "You"]
    record = saved(page)
    assert load_game(record).players == ["human", "random, then human"]
    open_record(page, record)
    press(page, "End")
    expect(page.locator("#status")).to_have_text(verdict)
    assert load_game(saved(page)).line() == load_game(record).line()


@pytest.mark.slow
def test_undo_takes_back_a_move_that_you_made(tab):
    page = tab("tic_tac_toe", ["you", "random"], [0, 3, 1, 4])
    page.select_option("#seat-1", "you")
    settle(page)
    press(page, "u")
    expect(page.locator("#history li")).to_have_count(2)


def test_records_lists_an_unfinished_game_as_such(tab, tmp_path):
    unfinished = Playthrough(plyground.make_game("tic_tac_toe"), 0, [4])
    save_game(tmp_path / "a.jsonl", unfinished, ["a", "b"])
    expect(list_record(tab(), tmp_path / "a.jsonl").locator("b")).to_have_text("unfinished")


@pytest.mark.slow
@pytest.mark.parametrize("game", ["tic_tac_toe", "coin_arena:ticks=6"])
def test_a_forfeit_has_a_winner_and_is_saved_as_it_was(tab, tmp_path, game):
    path, agents = tmp_path / "a.jsonl", {"quitter": plyground.Agent(), "stayer": "random"}
    plyground.tournament(game, agents, games=2, workers=1, record=path)
    page = tab()
    open_record(page, path)
    press(page, "End")
    expect_status(page, "stayer wins. quitter forfeits: ")
    assert load_game(saved(page)).line() == load_game(path).line()


@pytest.mark.slow
@pytest.mark.parametrize("game", ["dice", "tsp"])
def test_a_saved_game_for_one_keeps_its_rival(tab, game):
    page = tab(game, ["you"], random_game(game).moves, rival="random")
    page.locator("#watch-rival").wait_for()
    totals = page.locator(".total").all_text_contents()
    record = saved(page)
    line = json.loads(record.read_text().splitlines()[1])["rival"]
    earned = Playthrough(plyground.make_game(game), 0, line["actions"]).returns()
    assert (line["players"], line["returns"]) == (["random"], earned)
    assert abs(float(totals[1])) == pytest.approx(abs(earned[0]), abs=0.005)

    other = tab(game, ["you"], rival="best")
    open_record(other, record)
    press(other, "v", "End")
    expect(other.locator("#rival")).to_have_value("random")
    expect(other.locator(".total")).to_have_text(totals)


def test_an_address_of_a_record_from_the_release_opens(tab):
    forfeit = {"seat": 1, "fault": "timeout", "reason": "too slow"}
    page = tab("tic_tac_toe", ["recorded"] * 2, [4], names=["a", "b"], forfeit=forfeit, rival="")
    await_moves(page, 1)
    assert moves(page) == ["b2"]
    expect(page.locator("#status")).to_have_text("a wins. b forfeits: too slow")
