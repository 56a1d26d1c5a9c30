"""Pictures as pixels, and a game as an animated GIF."""

import functools
import io
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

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
# In large pixels: how far Pillow may stray from a shape, and what one more patch costs.
_MARGIN, _PIXELS_A_PATCH = 3, 8000

# The left, top, right and bottom of some large pixels, without the last row and column.
Box = tuple[int, int, int, int]


def rasterise(picture: Picture, size: int = DEFAULT_SIZE) -> NDArray[np.uint8]:
    """Shape (height, width, 3). The longer side is `size`, made even as video encoders need."""
    return Rasteriser(size).draw(picture)


class _Drawn(NamedTuple):
    frame: Rectangle
    shapes: list[Shape]
    boxes: dict[Shape, Box]
    image: Image.Image


class Rasteriser:
    """`rasterise` for one picture after another. It draws only where each differs from the last."""

    def __init__(self, size: int = DEFAULT_SIZE) -> None:
        self._size = check_integer("size", size, 16, 4096)
        self._last: _Drawn | None = None

    def draw(self, picture: Picture) -> NDArray[np.uint8]:
        frame, shapes = picture.frame, list(_pieces(picture.shapes))
        canvas = _Canvas(frame, self._size)
        # Taken, so that a picture which fails halfway leaves nothing behind.
        last, self._last = self._last, None
        known = last.boxes if last and last.frame == frame else {}
        boxes = {shape: known.get(shape) or canvas.bounds(shape) for shape in shapes}
        if last and known and (patches := _changes(last, shapes, boxes)) is not None:
            image = last.image
            for shape in itertools.compress(shapes, _touch([*map(boxes.get, shapes)], patches)):
                canvas.paint(shape)
            for patch in patches:
                corner = patch[0] // _OVERSAMPLING, patch[1] // _OVERSAMPLING
                image.paste(canvas.image.reduce(_OVERSAMPLING, patch), corner)
        else:
            for shape in shapes:
                canvas.paint(shape)
            image = canvas.image.reduce(_OVERSAMPLING)
        self._last = _Drawn(frame, shapes, boxes, image)
        return np.array(image)


def _pieces(shapes: Sequence[Shape]) -> Iterator[Shape]:
    """The shapes in a form that has a hash, and with each line cut into its segments."""
    for shape in shapes:
        if isinstance(shape, Line):
            points = [(x, y) for x, y in shape.points]
            for ends in itertools.pairwise(points * 2 if len(points) == 1 else points):
                yield Line(ends, shape.stroke, shape.stroke_width)
        elif isinstance(shape, Polygon):
            yield Polygon(tuple((x, y) for x, y in shape.points), shape.fill)
        else:
            yield shape


def _changes(last: _Drawn, shapes: list[Shape], boxes: dict[Shape, Box]) -> list[Box] | None:
    """Where shapes have come or gone. None if it is better, or needed, to draw everything."""
    if [*filter(boxes.get, last.shapes)] != [*filter(last.boxes.get, shapes)]:
        return None
    changed = {boxes.get(shape) or last.boxes[shape] for shape in set(last.boxes) ^ set(boxes)}
    areas = {box: (box[2] - box[0]) * (box[3] - box[1]) for box in changed}
    whole = last.image.width * last.image.height * _OVERSAMPLING**2
    is_small = sum(areas.values()) + _PIXELS_A_PATCH * len(areas) < whole
    return [box for box, area in areas.items() if area] if is_small else None


def _touch(boxes: list[Any], patches: list[Box]) -> list[bool]:
    """For each box, whether it meets a patch."""
    sides = np.fromiter(itertools.chain(*boxes, *patches), np.int32).reshape(-1, 4).T
    one, other = sides[:, : len(boxes), None], sides[:, len(boxes) :]
    meets = (one[0] < other[2]) & (other[0] < one[2]) & (one[1] < other[3]) & (other[1] < one[3])
    return list(meets.any(axis=1).tolist())


@functools.lru_cache(maxsize=32)
def _font(pixels: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """The font that comes with Pillow, so that a picture is the same on every machine."""
    return ImageFont.load_default(pixels)


@functools.lru_cache(maxsize=256)
def _lettering(text: str, pixels: int, anchor: str) -> tuple[int, int, Image.Image]:
    """A text as a mask, after the place of its corner from the anchor."""
    style: Any = {"font": _font(pixels), "anchor": _ANCHORS[anchor]}
    ruler = ImageDraw.Draw(Image.new("L", (0, 0)))
    left, top, right, bottom = map(int, ruler.textbbox((0, 0), text, **style))
    mask = Image.new("L", (right - left, bottom - top))
    ImageDraw.Draw(mask).text((-left, -top), text, 255, **style)
    return left, top, mask


class _Canvas:
    def __init__(self, frame: Rectangle, size: int) -> None:
        sides = frame.width, frame.height
        scale = size / max(sides)
        width, height = (2 * _OVERSAMPLING * max(round(side * scale / 2), 1) for side in sides)
        self.image = Image.new("RGB", (width, height), frame.fill or PAPER)
        self.draw = ImageDraw.Draw(self.image)
        self.origin, self.scale = (frame.x, frame.y), _OVERSAMPLING * scale

    def pixels(self, points: Sequence[Point]) -> list[tuple[int, int]]:
        left, top = self.origin
        return [(round((x - left) * self.scale), round((y - top) * self.scale)) for x, y in points]

    def length(self, units: float) -> int:
        return max(round(units * self.scale), 1)

    def box(self, x: float, y: float, across: float, down: float) -> tuple[int, int, int, int]:
        """The first and last pixels within `across` and `down` of a centre."""
        (left, top), scale = self.origin, self.scale
        near_x, near_y = round((x - across - left) * scale), round((y - down - top) * scale)
        far_x, far_y = round((x + across - left) * scale), round((y + down - top) * scale)
        return near_x, near_y, max(far_x - 1, near_x), max(far_y - 1, near_y)

    def outline(self, shape: Rectangle | Circle) -> tuple[int, int, int, int]:
        """Pillow strokes inside an edge, so a stroked shape grows by half of the stroke."""
        if isinstance(shape, Circle):
            reach = shape.radius + shape.stroke_width / 2
            return self.box(shape.x, shape.y, reach, reach)
        x, y, width, height, _, _, thickness, _ = shape
        across, down = (width + thickness) / 2, (height + thickness) / 2
        return self.box(x + width / 2, y + height / 2, across, down)

    def lettering(self, label: Label) -> tuple[int, int, Image.Image]:
        [(x, y)] = self.pixels([(label.x, label.y + HALF_CAPITAL_HEIGHT * label.size)])
        left, top, mask = _lettering(label.text, self.length(label.size), label.anchor)
        return x + left, y + top, mask

    def bounds(self, shape: Shape) -> Box:
        """All of the image that a shape may paint, out to the edges of the small pixels."""
        margin = _MARGIN
        if isinstance(shape, Label):
            left, top, mask = self.lettering(shape)
            right, bottom = left + mask.width, top + mask.height
        elif isinstance(shape, Line | Polygon):
            across, down = zip(*self.pixels(shape.points), strict=True)
            left, top, right, bottom = min(across), min(down), max(across), max(down)
            margin += self.length(shape.stroke_width) // 2 if isinstance(shape, Line) else 0
        else:
            left, top, right, bottom = self.outline(shape)
        width, height = self.image.size
        far = margin + _OVERSAMPLING
        return (
            _snap(left - margin, width),
            _snap(top - margin, height),
            _snap(right + far, width),
            _snap(bottom + far, height),
        )

    def paint(self, shape: Shape) -> None:
        match shape:
            case Rectangle(_, _, _, _, fill, stroke, thickness, radius):
                box = self.outline(shape)
                corner = self.length(radius + thickness / 2) if radius else 0
                if fill and 2 * corner + 2 < min(box[2] - box[0], box[3] - box[1]):
                    self._fill(box, corner, fill)
                    fill = None
                if fill or stroke:
                    self.draw.rounded_rectangle(box, corner, fill, stroke, self.length(thickness))
            case Circle(_, _, _, fill, stroke, thickness):
                self.draw.ellipse(self.outline(shape), fill, stroke, self.length(thickness))
            case Polygon(points, fill):
                self.draw.polygon(self.pixels(points), fill)
            case Line(points, stroke, thickness):
                self.draw.line(self.pixels(points), stroke, self.length(thickness))
                for x, y in points:
                    self.draw.ellipse(self.box(x, y, thickness / 2, thickness / 2), stroke)
            case Label():
                left, top, mask = self.lettering(shape)
                self.draw.bitmap((left, top), mask, shape.fill)

    def _fill(self, box: tuple[int, int, int, int], corner: int, colour: str) -> None:
        """The inside of a rounded rectangle, five times as fast as Pillow fills one."""
        left, top, right, bottom = box
        self.image.paste(colour, (left, top + corner, right + 1, bottom + 1 - corner))
        if corner:
            for y in (top, bottom + 1 - corner):
                self.image.paste(colour, (left + corner, y, right + 1 - corner, y + corner))
            size = 2 * corner
            for x, y in itertools.product((left, right - size), (top, bottom - size)):
                self.draw.ellipse((x, y, x + size, y + size), colour)


def _snap(place: int, limit: int) -> int:
    return min(max(place - place % _OVERSAMPLING, 0), limit)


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
    frames, rasteriser = [], Rasteriser()
    for step in np.linspace(0, len(states) - 1, min(len(states), MOST_FRAMES)).round().astype(int):
        state = states[step]
        pixels = rasteriser.draw(state.game.picture_view(state, state.player))
        frames.append(Image.fromarray(pixels).quantize(method=Image.Quantize.MAXCOVERAGE))
        on_frame(int(step))
    durations = [max(round(1000 * seconds), _SHORTEST_MILLISECONDS)] * len(frames)
    durations[-1] += _MILLISECONDS_ON_THE_END
    file = io.BytesIO()
    frames[0].info["comment"] = GIF_COMMENT
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()
