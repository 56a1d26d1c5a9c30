"""Pictures, the rasteriser and the window."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pygame
import pytest

from plyground import PlygroundError, make_game
from plyground.envs.adapters import display as renderer_module
from plyground.envs.adapters.display import Renderer
from plyground.envs.drawing.raster import Rasteriser, rasterise
from plyground.envs.drawing.shapes import (
    Circle,
    Label,
    Line,
    Picture,
    Polygon,
    Rectangle,
    text_picture,
)
from plyground.envs.registry import GAMES
from tests.envs.playthroughs import random_game, variants

BLACK = "#000000"


def ink(shape):
    """How much of each pixel a black shape covers, in a frame of 10 x 10 units."""
    return 1 - rasterise(Picture(Rectangle(-5, -5, 10, 10, "#ffffff"), [shape]), 200)[..., 0] / 255


@pytest.mark.parametrize(
    ("shape", "area"),
    [
        (Rectangle(-2, -1, 4, 2, BLACK), 8),
        (Rectangle(-2, -1, 4, 2, None, BLACK, 0.5), 6),
        (Rectangle(-2, -2, 4, 4, BLACK, corner_radius=1), 12 + np.pi),
        (Circle(0, 0, 3, BLACK), 9 * np.pi),
        (Circle(0, 0, 3, None, BLACK, 1), 6 * np.pi),
        (Polygon([(-3, 0), (0, -3), (3, 0), (0, 3)], BLACK), 18),
        (Line([(-1.5, -2), (1.5, 2)], BLACK, 1), 5 + np.pi / 4),
    ],
)
def test_shapes_have_their_area_and_place(shape, area):
    covered = ink(shape)
    assert covered.sum() / 400 == pytest.approx(area, rel=0.02)
    for axis in (0, 1):
        assert np.average(range(200), weights=covered.sum(axis)) == pytest.approx(99.5, abs=0.4)


def test_edges_are_smooth():
    assert len(np.unique(ink(Circle(0, 0, 3, BLACK)))) > 5


@pytest.mark.parametrize(("anchor", "side"), [("start", 1), ("middle", 0), ("end", -1)])
def test_labels_are_anchored(anchor, side):
    rows, columns = np.nonzero(ink(Label(0, 0, "HH", 2, BLACK, anchor)))
    assert rows.mean() == pytest.approx(99.5, abs=1.5)
    assert np.sign(round((columns.mean() - 99.5) / 10)) == side


def test_a_frame_does_not_depend_on_those_before_it():
    rng, rasteriser, shapes = np.random.default_rng(0), Rasteriser(200), []

    def random_shape():
        x, y, *ends = rng.uniform(-6, 6, 6).tolist()
        width, height, pen = rng.uniform(0, 1.5, 3).tolist()
        fill, stroke = (f"#{each:06x}" for each in rng.integers(1 << 24, size=2))
        points = [(x, y), (x + ends[0] / 4, y + ends[1] / 4), (x + ends[2] / 4, y + ends[3] / 4)]
        return [
            Rectangle(x, y, width, height, fill, stroke, pen / 3, pen / 2),
            Circle(x, y, width, fill, stroke, pen),
            Polygon(points, fill),
            Line(points, stroke, pen),
            Label(x, y, "jWy", 0.2 + pen, fill, rng.choice(["start", "middle", "end"])),
        ][rng.integers(5)]

    for _ in range(150):
        # A shape comes, comes twice, or changes its place in the order. Then the oldest goes.
        place, kind = rng.integers(len(shapes) + 1), rng.integers(4) if shapes else 2
        shapes.insert(
            place, shapes.pop() if kind == 0 else shapes[-1] if kind == 1 else random_shape()
        )
        shapes = shapes[-15:]
        picture = Picture(Rectangle(-5, -5, 10, 10, "#ffffff"), shapes)
        frame = rasteriser.draw(picture)
        assert np.array_equal(frame, rasterise(picture, 200))
        frame[:] = 0


@pytest.mark.parametrize("name", GAMES)
def test_frames_keep_their_size_and_follow_the_game(name):
    for game in variants(name):
        states = [state for _, state in random_game(game, 0)]
        assert len({game.picture(state).frame for state in states}) == 1
        renderer = Renderer(game, "rgb_array")
        first, again, last = map(renderer.render, [states[0], states[0], states[-1]])
        assert (first.dtype, first.shape[2], max(first.shape)) == (np.uint8, 3, 512)
        assert np.array_equal(first, again)
        assert not np.array_equal(first, last)
        for border in (last[0], last[-1], last[:, 0], last[:, -1]):
            assert (border == 255).all()
        assert Renderer(game, "ansi").render(states[-1]) == str(states[-1])


@pytest.mark.parametrize(
    ("spec", "position", "point", "colour"),
    [
        ("othello", "f5", (5.5, 4.5), "22272e"),
        ("othello", "f5", (3.5, 3.5), "fafaf7"),
        ("connect_four", "22", (1.5, 5.5), "dc3f36"),
        ("connect_four", "22", (1.5, 4.5), "f7c933"),
        ("connect_four", "22", (5.5, 5.5), "ffffff"),
        ("tic_tac_toe", "c1", (2.5, 0.5), "1f6fb5"),
        ("isolation", "b1 g7 a3", (1.5, 0.5), "4a535e"),
        ("isolation", "b1 g7 a3", (6.15, 6.15), "e0701f"),
        ("dice", "2 1 4", (0.5, 0.5), "22272e"),
        ("dice", "2 1 4", (1.5, 0.5), "ffffff"),
        ("coin_arena:width=4,height=3", "A.../..#./...B", (2.5, 1.5), "4a535e"),
    ],
)
def test_pieces_are_drawn_where_they_stand(spec, position, point, colour):
    game = make_game(spec)
    picture = game.picture(game.parse_position(position))
    image, frame = rasterise(picture), picture.frame
    scale = image.shape[1] / frame.width
    pixel = image[int((point[1] - frame.y) * scale), int((point[0] - frame.x) * scale)]
    assert pixel.tobytes().hex() == colour


def test_a_finished_tour_is_drawn_closed_and_with_y_upward():
    game = make_game("tsp", instance=[[0, 0], [4, 0], [0, 3]])
    shapes = game.picture(game.parse_position("0 2 1")).shapes
    [(origin, above, right, end)] = [shape.points for shape in shapes if isinstance(shape, Line)]
    assert origin == end
    assert np.allclose(np.subtract([above, right], origin), [(0, -0.75), (1, 0)])


def test_a_game_without_a_picture_shows_its_text():
    one, other = (rasterise(text_picture(text)) for text in ("3 sticks", "2 sticks\n" * 99))
    assert one.shape == other.shape
    assert 0 < (one < 128).sum() < (other < 128).sum()


def test_an_unknown_mode_is_refused():
    with pytest.raises(PlygroundError, match="valid choices: human, ansi, rgb_array"):
        Renderer(make_game("dice"), "svg")


@pytest.fixture
def shown(monkeypatch):
    """A renderer whose window is open, and the state in it."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(renderer_module, "RENDER_FPS", 1000)
    state = make_game("tic_tac_toe").parse_position("b2 a1")
    renderer = Renderer(state.game, "human")
    assert renderer.render(state) is None
    yield renderer, state
    renderer.close()


def on_screen(renderer):
    return pygame.surfarray.array3d(renderer._window._window.get_surface()).swapaxes(0, 1)


def test_each_copy_has_a_window_of_its_own(shown):
    renderer, state = shown
    for twin in (copy.deepcopy(renderer), pickle.loads(pickle.dumps(renderer))):
        twin.render(state.play(8))
        assert np.array_equal(on_screen(twin), rasterise(state.game.picture(state.play(8))))
        twin.close()
        twin.close()
    assert np.array_equal(on_screen(renderer), rasterise(state.game.picture(state)))


def test_the_game_goes_on_after_the_user_closes_the_window(shown):
    renderer, state = shown
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=renderer._window._window))
    for _ in range(2):
        assert renderer.render(state) is None
    with pytest.raises(pygame.error, match=r"destroyed|Invalid window"):
        on_screen(renderer)


def test_a_missing_display_is_one_clear_line(monkeypatch):
    pygame.display.quit()
    monkeypatch.setenv("SDL_VIDEODRIVER", "none_such")
    state = make_game("tic_tac_toe").initial_state()
    with pytest.raises(PlygroundError, match="cannot open a window"):
        Renderer(state.game, "human").render(state)


def test_pillow_and_pygame_load_only_when_used():
    script = """
import sys
from plyground import make_game
from plyground.envs.adapters.display import Renderer
game = make_game("tic_tac_toe")
for mode in ("ansi", "rgb_array"):
    Renderer(game, mode).render(game.initial_state())
    print("PIL" in sys.modules, "pygame" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.splitlines() == ["False False", "True False"]
