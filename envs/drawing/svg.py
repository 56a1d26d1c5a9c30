"""Turning a picture into SVG."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, tostring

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
from plyground.support.console import printable

# Browsers round tiny fonts, so the longer side is always this many units.
_SIDE = 1000
_PIXELS = 360


def to_svg(picture: Picture) -> str:
    """A document that stands alone. Its first element is the background."""
    frame = picture.frame
    scale = _SIDE / max(frame.width, frame.height)
    root = _element(
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        viewBox=" ".join(_number(scale * length) for length in frame[:4]),
        width=scale * frame.width * _PIXELS / _SIDE,
        height=scale * frame.height * _PIXELS / _SIDE,
        font_family="system-ui, sans-serif",
        stroke_linecap="round",
        stroke_linejoin="round",
    )
    background = frame._replace(fill=frame.fill or PAPER)
    root.extend(_draw(shape, scale) for shape in (background, *picture.shapes))
    return tostring(root, "unicode")


def _draw(shape: Shape, scale: float) -> Element:
    match shape:
        case Rectangle(x, y, width, height, fill, stroke, thickness, radius):
            box = {"x": x, "y": y, "width": width, "height": height, "rx": radius}
            return _painted("rect", box, scale, fill, stroke, thickness)
        case Circle(x, y, radius, fill, stroke, thickness):
            disc = {"cx": x, "cy": y, "r": radius}
            return _painted("circle", disc, scale, fill, stroke, thickness)
        case Polygon(points, fill):
            return _element("polygon", points=_points(points, scale), fill=fill)
        case Line(points, stroke, thickness):
            line = _painted("polyline", {}, scale, None, stroke, thickness)
            line.set("points", _points(points, scale))
            return line
        case Label(x, y, text, size, fill, anchor):
            place = {"x": x, "y": y + HALF_CAPITAL_HEIGHT * size, "font_size": size}
            label = _painted("text", place, scale, fill)
            label.set("text-anchor", anchor)
            label.text = printable(text)
            return label


def _painted(
    tag: str,
    lengths: dict[str, float],
    scale: float,
    fill: str | None,
    stroke: str | None = None,
    thickness: float = 0.0,
) -> Element:
    scaled = {name: scale * length for name, length in lengths.items()}
    outline: dict[str, str | float] = {}
    if stroke:
        outline = {"stroke": stroke, "stroke_width": scale * thickness}
    return _element(tag, **scaled, fill=fill or "none", **outline)


def _element(tag: str, **attributes: str | float) -> Element:
    written = {
        name.replace("_", "-"): value if isinstance(value, str) else _number(value)
        for name, value in attributes.items()
    }
    return Element(tag, written)


def _points(points: Sequence[Point], scale: float) -> str:
    return " ".join(f"{_number(scale * x)},{_number(scale * y)}" for x, y in points)


def _number(value: float) -> str:
    return f"{round(value, 1):g}"
