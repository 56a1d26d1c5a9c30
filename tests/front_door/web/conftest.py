import random

import pytest

from tests.front_door.web.browser import CHROMIUM, address_of, chromium, serving, window


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="package")
def crowded_map(folder):
    """The spec of 52 cities at a long path. Half of them crowd the middle, as Berlin's do."""
    path = folder / ("a_folder_with_a_very_long_name_" * 4) / "crowded52.csv"
    path.parent.mkdir()
    rng = random.Random(0)
    outer = [(rng.uniform(0, 1700), rng.uniform(0, 1100)) for _ in range(27)]
    inner = [(800 + 20 * (at % 5), 550 + 20 * (at // 5)) for at in range(25)]
    path.write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in outer + inner))
    return f"tsp:instance={path}"


@pytest.fixture(scope="package")
def address(folder, crowded_map):
    games = [crowded_map, "coin_arena:ticks=6", "coin_arena:ticks=6,players=3,reward=team,sight=2"]
    games += [
        "tic_tac_toe:rows=15,columns=15,connect=5",
        "tic_tac_toe:rows=4,columns=4,connect=4",
        "connect_four:connect=3",
        "python:class=examples.kalah.Kalah",
        "python:class=tests.front_door.web.faulty.Faulty",
    ]
    with serving(*(f"--game={each}" for each in games), cwd=folder) as served:
        yield served


@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        pytest.skip("no Chromium: install it, or name it in PLYGROUND_CHROMIUM")
    with chromium() as launched:
        yield launched


@pytest.fixture
def phone():
    return {"width": 390, "height": 720}


@pytest.fixture
def tab(browser, address, request):
    """Opens a game by an address that holds only the needed fields, by default at its last move."""

    def open_tab(game=None, seats=(), actions=(), **more):
        fields = {"game": game, "seats": list(seats), "seed": 0, "actions": list(actions)}
        fields |= {"step": len(actions), **more}
        page = context.new_page()
        page.goto(address_of(address, **fields) if game else address)
        page.locator("#picture > *").first.wait_for()
        page.select_option("#pace", "0.4")
        return page

    # A test that asks for the fixture `phone` gets a touch screen.
    options = {"has_touch": True, "is_mobile": True} if "phone" in request.fixturenames else {}
    with window(browser, address, 1100, 760, **options) as context:
        yield open_tab
