"""Remakes the picture in docs/browser.md."""

import io
import tempfile

from PIL import Image

import plyground
from tests.conftest import ROOT
from tests.front_door.web.browser import address_of, chromium, serving, window

SEATS, MOVES, SHOWN = ["you", "level:n=5"], 44, 30


def main():
    game = plyground.make_game("othello")
    agents = [plyground.make_agent(spec, game, seed=1) for spec in ("level:n=6", SEATS[1])]
    state, actions = game.initial_state(), []
    while len(actions) < MOVES:
        actions.append(agents[state.player].act(state.observation(), state.action_mask()))
        state = state.play(actions[-1])
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(cwd=folder) as url,
        chromium() as browser,
        window(browser, url, 1160, 770) as context,
    ):
        page = context.new_page()
        page.goto(address_of(url, game="othello", seats=SEATS, actions=actions, step=SHOWN))
        page.wait_for_selector("#spots button")
        page.keyboard.press("v")
        page.wait_for_function(
            f"() => document.querySelector('#graph .line')?.points.length > {MOVES}"
        )
        picture = Image.open(io.BytesIO(page.screenshot()))
    picture.save(ROOT / "docs" / "browser.png", optimize=True)


if __name__ == "__main__":
    main()
