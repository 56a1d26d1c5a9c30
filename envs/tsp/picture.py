"""The picture of a tour. A ring marks its start, and its latest city is orange."""

import math

import numpy as np

from plyground.envs.arrays import Array, Words
from plyground.envs.drawing.boards import MUTED, RULE, SEAT_COLOURS, SLATE, framed
from plyground.envs.drawing.shapes import (
    PAPER,
    Circle,
    Label,
    Line,
    Picture,
    Point,
    Rectangle,
    Shape,
    Spot,
)
from plyground.envs.tsp.instance import Instance

_MARGIN = 0.06
_MOST_NUMBERED = 30


def _on_a_circle(cities: int) -> Array:
    """Places for cities that have none of their own."""
    angles = np.linspace(0, 2 * math.pi, cities, endpoint=False)
    return np.column_stack([(np.sin(angles) + 1) / 2, (np.cos(angles) + 1) / 2])


def draw_instance(instance: Instance, tour: Words, caption: str) -> Picture:
    if instance.points is None:
        return draw(_on_a_circle(instance.cities), np.ones(2), tour, caption)
    points = instance.unit_points()
    return draw(points, points.max(axis=0), tour, caption)


def draw(points: Array, extent: Array, tour: Words, caption: str) -> Picture:
    """`points` lie in a box from (0, 0) to `extent`, at most 1 each way, with y upward."""
    width, height = (np.maximum(extent, 0.5) + 2 * _MARGIN).tolist()
    places: list[Point] = [
        (width / 2 + x, height / 2 - y) for x, y in (points - extent / 2).tolist()
    ]
    radius = min(0.012, 0.085 / math.sqrt(len(places)))
    route: list[Point] = [places[city] for city in tour]
    is_closed = len(route) == len(places)
    blue, orange = SEAT_COLOURS

    shapes: list[Shape] = [Rectangle(0, 0, width, height, None, RULE, 0.003, 0.015)]
    if len(route) > 1:
        shapes.append(Line(route + route[:1] if is_closed else route, blue, max(radius / 2, 0.002)))
    shapes += [Circle(*at, 0.85 * radius, PAPER, SLATE, 0.3 * radius) for at in places]
    shapes += [Circle(*at, radius, blue) for at in route]
    shapes += [Circle(*at, radius + 0.01, None, blue, 0.004) for at in route[:1]]
    if not is_closed:
        shapes += [Circle(*at, radius + 0.003, orange) for at in route[-1:]]
    if len(places) <= _MOST_NUMBERED:
        shapes += [
            Label(x + 0.018, y - 0.027, str(city), 0.03, MUTED, "start")
            for city, (x, y) in enumerate(places)
        ]
    spots = [Spot(*at, 3 * radius) for at in places]
    return framed(width, height, shapes, caption)._replace(spots=spots)
