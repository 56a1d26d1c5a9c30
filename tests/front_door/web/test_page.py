"""Plain play, in headless Chromium against `plyground serve`."""

import json
import re

import pytest

import plyground
from plyground.agents.evaluation.records import load_game
from plyground.envs.registry import GAMES
from plyground.web.app import make_app
from plyground.web.games import GameStore
from tests.conftest import ROOT
from tests.front_door.web.page import await_moves, expect, moves, saved, stored

MARKUP = "<b>bold</b>"


def point_at(page, game, x, y):
    """Click at a point of the picture, found from the SVG and not from the page's buttons."""
    frame = game.picture(game.initial_state(0)).frame
    box = page.evaluate("document.querySelector('#picture svg').getBoundingClientRect()")
    scale = box["width"] / frame.width
    page.mouse.click(box["x"] + scale * (x - frame.x), box["y"] + scale * (y - frame.y))


def othello_with_passes(tmp_path):
    """A seed and a game in which both pass, if black takes its first move against `random`."""
    game, client = plyground.make_game("othello"), make_app(GameStore(tmp_path)).test_client()
    for seed in range(100):
        state, actions = game.initial_state(), []
        while not state.is_over:
            body = {"game": "othello", "seed": seed, "actions": actions, "agent": "random"}
            reply = client.post("/api/move", json=body).json["action"] if state.player else None
            actions.append(state.legal_actions()[0] if reply is None else reply)
            state = state.play(actions[-1])
        if 64 in actions[::2] and 64 in actions[1::2]:
            return seed, actions
    raise AssertionError("no such game")


def test_a_whole_game_of_othello_with_passes(tab, tmp_path):
    game, (seed, actions) = plyground.make_game("othello"), othello_with_passes(tmp_path)
    page, state = tab("othello", ["you", "random"], seed=seed), game.initial_state()
    for number, action in enumerate(actions):
        if state.player == 0:
            if number:
                await_moves(page, number)
            legal = [game.format_action(each) for each in state.legal_actions()]
            shown = page.evaluate(
                "[...document.querySelectorAll('#game [data-key]')].map((each) => each.dataset.key)"
            )
            assert shown == legal
            assert page.get_attribute("#picture", "aria-label") == str(state)
            if number and actions[number - 1] == 64:
                expect(page.locator("#status")).to_have_text("random passed. Your move.")
            if action == 64:
                expect(page.locator("#status")).to_contain_text("You have to pass.")
                page.get_by_role("button", name="Pass", exact=True).click()
            else:
                point_at(page, game, action % 8 + 0.5, action // 8 + 0.5)
        state = state.play(action)
    black, white = state.observation(0).sum(axis=(0, 1))
    verdict = "You win!" if black > white else "random wins." if white > black else "A draw."
    expect(page.locator("#status")).to_have_text(verdict)
    expect(page.locator("#picture text").last).to_contain_text(f"Black {black}, White {white}")
    assert moves(page) == [game.format_action(action) for action in actions]

    record = load_game(saved(page))
    assert (record.players, record.playthrough.moves) == (["human", "random"], actions)


def test_bad_moves_and_bad_requests_leave_the_game_intact(tab):
    page = tab("othello", ["you", "you"], actions=[37], step=1)
    point_at(page, plyground.make_game("othello"), 0.5, 0.5)
    page.fill("#typed-move", MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("#error")).to_have_text(f"“{MARKUP}” is not legal here. Try f4, d6, f6.")
    send = """(body) => fetch("api/position", {
        method: "POST", body, headers: {"Content-Type": "application/json"},
    }).then(async (response) => [response.status, (await response.json()).error])"""
    illegal = json.dumps({"game": "othello", "seed": 0, "actions": [37, 0]})
    assert page.evaluate(send, illegal) == [400, "move 2: a1 is illegal; legal: f4 d6 f6"]
    assert page.evaluate(send, "{") == [400, "the body must be a JSON object"]
    page.fill("#typed-move", " D6")
    page.keyboard.press("Enter")
    await_moves(page, 2)
    assert moves(page) == ["f5", "d6"]
    expect(page.locator("#error")).to_be_hidden()


def test_two_tabs_and_a_reload_keep_their_own_games(tab):
    first, second = (tab("connect_four", ["you", "random"], seed=3) for _ in range(2))
    for turn in (1, 2):
        for page, column in [(first, "1"), (second, "7")]:
            page.keyboard.press(column)
        for page in (first, second):
            await_moves(page, 2 * turn)
    kept = moves(first)
    assert (kept[::2], moves(second)[::2]) == (["1", "1"], ["7", "7"])
    second.click("#undo")
    expect(second.locator("#history li")).to_have_count(2)
    second.get_by_role("button", name="Dice").click()
    expect(second).to_have_title("Dice · Plyground")
    first.reload()
    await_moves(first, 4)
    assert moves(first) == kept


def test_the_keyboard_alone_plays_and_sees_values(tab):
    page = tab("tic_tac_toe", ["you", "you"])
    page.keyboard.press("v")
    expect(page.locator("#spots .value")).to_have_text(["draw"] * 9)
    for key in ("ArrowUp", "ArrowUp", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    await_moves(page, 1)
    # Only the centre holds against a corner.
    expect(page.locator("#spots .best")).to_have_attribute("aria-label", "b2, value draw")
    expect(page.locator("#spots button:focus")).to_have_count(1)
    page.keyboard.press("Space")
    await_moves(page, 2)
    assert moves(page) == ["a1", "b1"]
    marker, square = (page.locator(each).bounding_box() for each in ("#last-move", "[data-key=b2]"))
    assert marker["x"] + marker["width"] / 2 == pytest.approx(
        square["x"] + square["width"] / 2, abs=1
    )
    assert marker["y"] < square["y"]
    page.keyboard.press("u")
    expect(page.locator("#history li")).to_have_count(1)


def test_dice_are_held_and_a_rival_gets_the_same_ones(tab):
    page = tab("dice", ["you"], seed=5, rival="value_iteration")
    page.keyboard.press("3")
    expect(page.get_by_label("Hold die 3")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="Roll 2 dice").click()
    await_moves(page, 1)
    page.get_by_role("button", name="Stop and score").click()
    expect(page.locator("#status")).to_contain_text("Finished")
    assert moves(page) == ["rrh", "hhh"]
    page.click("#watch-rival")
    expect(page.locator("#seat-0")).to_have_value("recorded")
    expect(page.locator("#status")).to_contain_text("Finished")
    assert (stored(page, "seed"), moves(page)[-1]) == (5, "hhh")


@pytest.mark.slow
def test_a_click_among_cities_takes_the_nearest(tab):
    page, game = tab("tsp", ["you"]), plyground.make_game("tsp")
    circles = page.locator("#picture circle")
    boxes = [circles.nth(city).bounding_box() for city in range(game.cities)]
    for number, box in enumerate(boxes, start=1):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        await_moves(page, number)
    assert moves(page) == [str(city) for city in range(game.cities)]
    expect(page.locator("#status")).to_contain_text("Finished, with a length of")


@pytest.mark.slow
def test_a_third_player_steers_through_what_it_can_see(tab):
    spec = "coin_arena:ticks=6,players=3,reward=team,sight=2"
    page = tab(spec, ["planner", "greedy", "you"])
    expect(page.locator("#picture rect[fill='#b4bac2']")).to_have_count(11 * 11 - 3 * 3)
    point_at(page, plyground.make_game(spec), 0.5, 2.5)
    expect(page.locator("#status")).to_contain_text(" each.", timeout=60_000)
    assert [move.split(" / ")[2] for move in moves(page)] == ["down"] * 2 + ["stay"] * 4


def test_the_arena_runs_by_itself_until_it_is_paused(tab):
    page = tab("coin_arena", ["you", "greedy"])
    assert moves(page) == []
    page.keyboard.press("ArrowDown")
    await_moves(page, 3)
    # Along the left edge, where no wall stands.
    point_at(page, plyground.make_game("coin_arena"), 0.5, 4.5)
    expect(page.locator("#history li", has_text="down /")).to_have_count(4)
    # A press that lasts over a tick still counts.
    page.hover("[data-key=up]")
    page.mouse.down()
    await_moves(page, len(moves(page)) + 1)
    page.mouse.up()
    expect(page.locator("#history li", has_text="up /")).to_have_count(1)
    await_moves(page, len(moves(page)) + 1)
    page.keyboard.press("p")
    expect(page.locator("#pause")).to_have_text("Play")
    own = [move.partition(" /")[0] for move in moves(page)]
    assert own[:3] == ["down", "stay", "stay"]
    assert (own.count("down"), set(own), own[-1]) == (4, {"down", "stay", "up"}, "stay")
    page.wait_for_timeout(400)
    assert len(moves(page)) == len(own)


def test_a_record_is_stepped_through_with_a_graph(tab, folder):
    record = folder / "runs" / "games.jsonl"
    plyground.match("tic_tac_toe", "random", "random", games=2, seed=0, record=record)
    record.write_text(record.read_text().replace('"players": ["random', f'"players": ["{MARKUP}'))
    states = load_game(record, 2).playthrough.states
    page = tab()
    page.click("#open-records")
    page.select_option("#record-names", "runs/games.jsonl")
    expect(page.locator("#record-games button")).to_have_count(2)
    page.set_input_files("#record-file", ROOT / "LICENSE")
    expect(page.locator("#record-note")).to_contain_text("LICENSE")
    page.set_input_files("#record-file", record)
    page.locator("#record-games button", has_text=MARKUP).last.click()
    expect(page.locator("#seat-0 option:checked")).to_contain_text(MARKUP)
    expect(page.locator("#picture")).to_have_attribute("aria-label", str(states[-1]))
    page.keyboard.press("Home")
    for state in states:
        expect(page.locator("#picture")).to_have_attribute("aria-label", str(state))
        page.keyboard.press("ArrowRight")
    whole_line = re.compile(rf"^(\S+ ?){{{len(states)}}}$")
    expect(page.locator("#graph .line")).to_have_attribute("points", whole_line)
    page.locator("#graph").click(position={"x": 3, "y": 40})
    expect(page.locator("#picture")).to_have_attribute("aria-label", str(states[0]))
    expect(page.locator("#graph-value")).to_have_text("draw")


def test_it_says_what_it_waits_for_and_outlasts_the_server(tab):
    page, held = tab("tic_tac_toe", ["you", "random"]), []
    page.route("**/api/move", lambda route: held.append(route))
    page.click("[data-key=b2]")
    expect(page.locator("#status.busy")).to_have_text("random is thinking…")
    page.route(
        re.compile("/api/status"), lambda route: route.fulfill(json={"waiting": "compiling"})
    )
    expect(page.locator("#status")).to_have_text("Compiling…")
    held[0].abort()
    expect(page.locator("#error")).to_contain_text("The server does not answer")
    page.unroute_all()
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#status")).to_contain_text("Your move.")
    assert len(moves(page)) == 2


@pytest.mark.parametrize("damage", [{"actions": [0], "step": 1}, {"step": 9}, {"names": 3}])
def test_a_damaged_address_gives_a_new_game_and_the_reason(tab, damage):
    page = tab("othello", ["you", "you"], **damage)
    expect(page.locator("#error")).to_contain_text("Cannot open the game in the address")
    expect(page.locator("#spots button")).to_have_count(4)


@pytest.mark.slow
def test_every_game_fits_a_phone_and_has_a_dark_look(tab):
    page = tab()
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme="dark")
    for index, name in enumerate(GAMES):
        page.locator("#games button").nth(index).click()
        expect(page.locator("#board")).to_have_attribute("data-game", name)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        expect(page.locator("#picture rect").first).to_have_css("fill", "none")
        expect(page.locator("#picture text").last).to_have_css("fill", "rgb(232, 235, 238)")


def test_the_colours_that_the_page_replaces_are_still_in_the_pictures():
    styles = "".join(
        path.read_text()
        for path in [*ROOT.glob("plyground/web/*/*.css"), *ROOT.glob("envs/*/*.css")]
    )
    sources = [*ROOT.glob("envs/*/picture.py"), *ROOT.glob("envs/drawing/*.py")]
    drawn = "".join(path.read_text() for path in sources)
    replaced = re.findall(r'\[(?:fill|stroke)=("#\w+")\]', styles)
    assert replaced
    assert [colour for colour in replaced if colour not in drawn] == []
