"""Pictures as SVG, and the places in them that a player points at."""

from xml.etree import ElementTree

import numpy as np
import pytest

from plyground import make_game
from plyground.envs.compiled import sources
from plyground.envs.drawing.raster import rasterise
from plyground.envs.drawing.shapes import Circle, Label, Line, Picture, Polygon, Rectangle
from plyground.envs.drawing.svg import to_svg
from plyground.envs.registry import GAMES

SVG = "{http://www.w3.org/2000/svg}"
FRAME = Rectangle(-1, -1, 10, 5, None)


def test_each_shape_is_one_element_at_one_scale():
    shapes = [
        Rectangle(0, 1, 2, 3, None, "#000001", 0.1, 0.5),
        Circle(1, 2, 0.25, "#000002"),
        Polygon([(0, 0), (1, 0), (0, 1)], "#000003"),
        Line([(0, 0), (2, 1)], "#000004", 0.2),
        Label(3, 1, "f5", 1, "#000005", "end"),
    ]
    root = ElementTree.fromstring(to_svg(Picture(FRAME, shapes)))
    assert (root.tag, root.get("viewBox")) == (f"{SVG}svg", "-100 -100 1000 500")
    written = [" ".join([each.tag.removeprefix(SVG), *each.attrib.values()]) for each in root]
    assert written == [
        "rect -100 -100 1000 500 0 #ffffff",
        "rect 0 100 200 300 50 none #000001 10",
        "circle 100 200 25 #000002",
        "polygon 0,0 100,0 0,100 #000003",
        "polyline none #000004 20 0,0 200,100",
        "text 300 135 100 #000005 end",
    ]


def test_a_label_stays_text():
    label = Label(0, 0, '</text><script>&"\x00', 1, '"><a')
    _, text = ElementTree.fromstring(to_svg(Picture(FRAME, [label])))
    assert (text.text, text.get("fill")) == ('</text><script>&" ', '"><a')


@pytest.mark.parametrize("name", GAMES)
def test_states_draw_themselves_in_jupyter(name):
    game = make_game(name)
    state = game.initial_state(0)
    root = ElementTree.fromstring(state._repr_svg_())
    assert len(root) == 1 + len(game.picture(state).shapes)


@pytest.mark.parametrize("spec", ["othello", "connect_four", "isolation:width=5"])
def test_a_piece_appears_on_the_spot_of_its_action(spec):
    game, rng = make_game(spec), np.random.default_rng(0)
    state = game.initial_state()
    for _ in range(4):
        action = int(rng.choice(state.legal_actions()))
        before = game.picture(state)
        spot, seat, frame = before.spots[action], before.seats[state.player], before.frame
        state = state.play(action)
        pixels = rasterise(game.picture(state), 200)
        # Off the centre, where Isolation draws its knight.
        place = np.array([spot.y - frame.y, spot.x + 0.3 - frame.x])
        row, column = (place * len(pixels) / frame.height).astype(int)
        assert np.abs(pixels[row, column] - np.array([*bytes.fromhex(seat.colour[1:])])).max() < 40


def test_drawing_code_is_no_part_of_a_kernels_fingerprint():
    _, imported = sources._read("plyground.envs.othello.game")
    assert "plyground.envs.othello.rules" in imported
    assert not [name for name in imported if "picture" in name or "drawing" in name]
    # So a kernel that was put there would never be cached.
    assert sources.fingerprint(["plyground.envs.othello.picture"]) is None
