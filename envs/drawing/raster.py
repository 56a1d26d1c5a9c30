"""Pictures as pixels, and a game as an animated GIF."""

import functools
import io
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from plyground.envs.drawing.shapes import (
    HALF_CAPITAL_HEIGHT,
    PAPER,
    Circle,
    Label,
    Line,
    Picture,
    Point,
    Polygon,
    Rectangle,
    Shape,
)
from plyground.support.errors import check_integer

DEFAULT_SIZE = 512
# Pillow draws hard edges, so shapes are drawn this many times too large and then averaged down.
_OVERSAMPLING = 3
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


def rasterise(picture: Picture, size: int = DEFAULT_SIZE) -> NDArray[np.uint8]:
    """Shape (height, width, 3). The longer side is `size`, made even as video encoders need."""
    frame = picture.frame
    scale = check_integer("size", size, 16, 4096) / max(frame.width, frame.height)
    width, height = (2 * max(round(side * scale / 2), 1) for side in (frame.width, frame.height))
    image = Image.new("RGB", (_OVERSAMPLING * width, _OVERSAMPLING * height), frame.fill or PAPER)
    canvas = _Canvas(ImageDraw.Draw(image), (frame.x, frame.y), _OVERSAMPLING * scale)
    for shape in picture.shapes:
        canvas.paint(shape)
    return np.array(image.reduce(_OVERSAMPLING))


@functools.lru_cache(maxsize=32)
def _font(pixels: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """The font that comes with Pillow, so that a picture is the same on every machine."""
    return ImageFont.load_default(pixels)


class _Canvas:
    def __init__(self, draw: ImageDraw.ImageDraw, origin: Point, scale: float) -> None:
        self.draw, self.origin, self.scale = draw, origin, scale

    def pixels(self, points: Sequence[Point]) -> list[tuple[int, int]]:
        left, top = self.origin
        return [(round((x - left) * self.scale), round((y - top) * self.scale)) for x, y in points]

    def length(self, units: float) -> int:
        return max(round(units * self.scale), 1)

    def box(self, x: float, y: float, across: float, down: float) -> tuple[int, int, int, int]:
        """The first and last pixels within `across` and `down` of a centre."""
        near, far = self.pixels([(x - across, y - down), (x + across, y + down)])
        return *near, max(far[0] - 1, near[0]), max(far[1] - 1, near[1])

    def paint(self, shape: Shape) -> None:
        # Pillow strokes inside an edge, so a stroked shape grows by half of the stroke.
        match shape:
            case Rectangle(x, y, width, height, fill, stroke, thickness, radius):
                half_width, half_height = (width + thickness) / 2, (height + thickness) / 2
                box = self.box(x + width / 2, y + height / 2, half_width, half_height)
                corner = self.length(radius + thickness / 2) if radius else 0
                self.draw.rounded_rectangle(box, corner, fill, stroke, self.length(thickness))
            case Circle(x, y, radius, fill, stroke, thickness):
                box = self.box(x, y, radius + thickness / 2, radius + thickness / 2)
                self.draw.ellipse(box, fill, stroke, self.length(thickness))
            case Polygon(points, fill):
                self.draw.polygon(self.pixels(points), fill)
            case Line(points, stroke, thickness):
                self.draw.line(self.pixels(points), stroke, self.length(thickness))
                for x, y in points:
                    self.draw.ellipse(self.box(x, y, thickness / 2, thickness / 2), stroke)
            case Label(x, y, text, size, fill, anchor):
                [baseline] = self.pixels([(x, y + HALF_CAPITAL_HEIGHT * size)])
                self.draw.text(baseline, text, fill, _font(self.length(size)), _ANCHORS[anchor])


if TYPE_CHECKING:
    from plyground.envs.state import State

# Pillow keeps every frame in memory until it writes the file.
MOST_FRAMES = 500
# Browsers slow down a frame that is shorter than this.
_SHORTEST_MILLISECONDS = 20
_MILLISECONDS_ON_THE_END = 2000
# Marks a GIF as one that may be written over.
GIF_COMMENT = b"A game drawn by Plyground"


def animate(states: Sequence["State"], seconds: float, on_frame: Callable[[int], None]) -> bytes:
    """A frame for each state, or for evenly spaced ones of a long game. It loops."""
    frames = []
    for step in np.linspace(0, len(states) - 1, min(len(states), MOST_FRAMES)).round().astype(int):
        state = states[step]
        pixels = rasterise(state.game.picture_view(state, state.player))
        frames.append(Image.fromarray(pixels).quantize(method=Image.Quantize.MAXCOVERAGE))
        on_frame(int(step))
    durations = [max(round(1000 * seconds), _SHORTEST_MILLISECONDS)] * len(frames)
    durations[-1] += _MILLISECONDS_ON_THE_END
    file = io.BytesIO()
    frames[0].info["comment"] = GIF_COMMENT
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()
