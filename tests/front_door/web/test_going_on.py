"""Undo and records: the game that you go on with is the game."""

import pytest

import plyground
from plyground.agents.evaluation.records import load_game, save_game
from plyground.envs.playthrough import Playthrough
from tests.front_door.web.page import (
    REVIEWED,
    await_moves,
    click,
    expect,
    expect_status,
    list_record,
    moves,
    open_record,
    press,
    saved,
    settle,
    stored,
)

pytestmark = pytest.mark.slow


def write_record(path, actions, players, game="tic_tac_toe"):
    save_game(path, Playthrough(plyground.make_game(game), 0, actions), players)
    return path


def test_after_undo_the_game_that_goes_on_is_the_game(tab):
    page = tab("tic_tac_toe", ["you", "you"], [0, 3, 1, 4])
    press(page, "u", "u")
    click(page, "[data-key=c3]")
    assert page.inner_text("#way-back") == ""
    page.reload()
    await_moves(page, 3)
    assert page.inner_text("#way-back") == ""
    # A real side line leads back to it, and what was taken back is not lost.
    press(page, "Home")
    click(page, "[data-key=b2]")
    click(page, "#return")
    assert moves(page) == ["a1", "a2", "c3"]
    press(page, "h")
    expect(page.locator("#kept-games button", has_text="4 moves, a side line")).to_have_count(1)


def test_redo_brings_back_all_that_undo_took(tab):
    page = tab("tic_tac_toe", ["you", "random"], [0, 3, 1, 4, 2])
    press(page, "u", "u")
    assert len(moves(page)) == 2
    page.get_by_role("button", name="Redo").click()
    expect_status(page, "You win!")
    press(page, "h")
    expect(page.locator("#kept-games button")).to_have_count(1)


def test_undo_goes_past_forced_passes(tab):
    game = plyground.make_game("othello")
    actions = game.parse_moves(REVIEWED)
    assert " ".join(map(game.format_action, actions[-7:])) == "e8 g7 pass h1 pass a3 a2"
    page = tab("othello", ["random", "you"], actions[:-1])
    press(page, "u")
    assert stored(page, "actions") == actions[:-7]


def test_your_saved_game_goes_on_where_it_stopped(tab):
    page = tab("tic_tac_toe", ["you", "random"], [0, 4])
    record, other = saved(page), tab()
    open_record(other, record)
    assert other.inner_text("#status") == "This game is unfinished. Your move."
    click(other, "[data-key=c3]")
    await_moves(other, 4)
    assert load_game(saved(other)).players == ["human", "random"]


def test_a_person_who_takes_their_seat_again_is_one_player(tab, tmp_path):
    page = tab()
    open_record(page, write_record(tmp_path / "a.jsonl", [0, 3, 1, 4], ["human", "random"]))
    press(page, "End")
    page.select_option("#seat-0", "you")
    settle(page)
    click(page, "[data-key=c1]")
    assert (page.inner_text("#status"), load_game(saved(page)).players) == (
        "You win!",
        ["human", "random"],
    )


@pytest.mark.parametrize("actions", [[0, 3], [0, 3, 1, 4, 2]], ids=["unfinished", "finished"])
def test_a_click_on_the_board_of_anybodys_record_plays(tab, tmp_path, actions):
    page = tab()
    open_record(page, write_record(tmp_path / "a.jsonl", actions, ["Ann", "Bo"]))
    press(page, "Home", ".", ".")
    assert page.is_enabled("[data-key=c3]")
    click(page, "[data-key=c3]")
    click(page, "[data-key=b2]")
    assert moves(page) == ["a1", "a2", "c3", "b2"]
    assert load_game(saved(page)).players == ["Ann, then human", "Bo, then human"]
    if len(actions) > 2:
        click(page, "#return")
        assert (stored(page, "actions"), stored(page, "seats")) == (actions, ["recorded"] * 2)


def test_steering_takes_over_a_recorded_arena(tab, tmp_path):
    path = write_record(tmp_path / "a.jsonl", [[0, 0]], ["Ann", "greedy"], "coin_arena:ticks=6")
    page = tab()
    open_record(page, path)
    page.click("[data-key=down]")
    await_moves(page, 6)
    assert load_game(saved(page)).players == ["Ann, then human", "greedy"]


def test_records_reads_a_rewritten_file_again(tab, folder, tmp_path):
    (folder / "runs").mkdir(exist_ok=True)
    path, page = write_record(folder / "runs" / "again.jsonl", [0], ["old", "b"]), tab()
    rows = page.locator("#record-games")
    page.click("#open-records")
    page.select_option("#record-names", "runs/again.jsonl")
    expect(rows).to_contain_text("old v b")
    page.keyboard.press("Escape")
    write_record(path, [4], ["new", "b"])
    page.click("#open-records")
    expect(rows).to_contain_text("new v b")
    page.keyboard.press("Escape")

    # A browser refuses to read a chosen file once it has changed.
    expect(list_record(page, write_record(tmp_path / "a.jsonl", [0], ["own", "b"]))).to_have_count(
        1
    )
    page.keyboard.press("Escape")
    write_record(tmp_path / "a.jsonl", [0, 1], ["other", "b"])
    page.click("#open-records")
    expect(page.locator("#record-note")).to_have_text(
        "a.jsonl has changed, or is gone. Open it again."
    )
    expect(rows).to_be_empty()
